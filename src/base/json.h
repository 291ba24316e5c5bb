// Writes JSON into memory.
#pragma once

#include "base/buffer.h"

// Appends a string, or null for NULL. A byte that is not valid UTF-8 becomes the text \xNN, and
// whatever could steer a terminal is escaped, so the output is safe to show as well as to parse.
void json_put_string(Buffer *buffer, const char *text);

// Zero is ready. Values nest at most 64 deep. It escapes `<` too, so the text may stand in a page.
typedef struct {
    Buffer text;
    uint64_t arrays; // a bit for each open value, the innermost lowest
    bool follows;    // another value at this depth
} Json;

// `name` is that of the member, and NULL outside an object.
void json_object(Json *json, const char *name);
void json_array(Json *json, const char *name);
// Ends the innermost object or array.
void json_end(Json *json);

void json_text(Json *json, const char *name, const char *text);
void json_number(Json *json, const char *name, uint64_t value);
void json_signed(Json *json, const char *name, int64_t value);
void json_flag(Json *json, const char *name, bool value);
// Takes a value that is JSON already.
void json_insert(Json *json, const char *name, const Buffer *value);
