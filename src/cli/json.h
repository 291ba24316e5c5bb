// Writes JSON values to standard output.
#pragma once

#include <stdbool.h>

static inline const char *json_boolean(bool value) {
    return value ? "true" : "false";
}

// Writes a string, or null for NULL. A byte that is not valid UTF-8 becomes the text \xNN, and
// whatever could steer a terminal is escaped, so the output is safe to show as well as to parse.
void json_print_string(const char *text);
