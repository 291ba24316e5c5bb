#include "base/json.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_plain(char letter, bool for_page) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' &&
           !(for_page && letter == '<');
}

// Returns how many bytes it took.
static size_t put_escaped(Buffer *buffer, const char *text) {
    uint32_t character;
    size_t length = text_decode(text, &character);
    char escape[16];
    if (length == 0)
        snprintf(escape, sizeof escape, "\\\\x%02x", (unsigned)(uint8_t)*text);
    else if (character == '"' || character == '\\')
        snprintf(escape, sizeof escape, "\\%c", *text);
    else if (character <= 0xffff)
        snprintf(escape, sizeof escape, "\\u%04x", (unsigned)character);
    else
        snprintf(escape, sizeof escape, "%.4s", text);
    buffer_append(buffer, escape);
    return MAX_OF(length, 1);
}

static void put_string(Buffer *buffer, const char *text, bool for_page) {
    if (!text) {
        buffer_append(buffer, "null");
        return;
    }
    buffer_append(buffer, "\"");
    while (*text) {
        size_t plain = 0;
        while (is_plain(text[plain], for_page))
            plain++;
        buffer_put(buffer, text, plain);
        text += plain;
        if (*text)
            text += put_escaped(buffer, text);
    }
    buffer_append(buffer, "\"");
}

void json_put_string(Buffer *buffer, const char *text) {
    put_string(buffer, text, false);
}

static Buffer *start_value(Json *json, const char *name) {
    if (json->follows)
        buffer_append(&json->text, ",");
    json->follows = true;
    if (name) {
        put_string(&json->text, name, true);
        buffer_append(&json->text, ":");
    }
    return &json->text;
}

static void open_value(Json *json, const char *name, bool is_array) {
    buffer_append(start_value(json, name), is_array ? "[" : "{");
    json->arrays = json->arrays << 1 | is_array;
    json->follows = false;
}

void json_object(Json *json, const char *name) {
    open_value(json, name, false);
}

void json_array(Json *json, const char *name) {
    open_value(json, name, true);
}

void json_end(Json *json) {
    buffer_append(&json->text, json->arrays & 1 ? "]" : "}");
    json->arrays >>= 1;
    json->follows = true;
}

void json_text(Json *json, const char *name, const char *text) {
    put_string(start_value(json, name), text, true);
}

void json_number(Json *json, const char *name, uint64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value);
    buffer_append(start_value(json, name), digits);
}

void json_signed(Json *json, const char *name, int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    buffer_append(start_value(json, name), digits);
}

void json_flag(Json *json, const char *name, bool value) {
    buffer_append(start_value(json, name), value ? "true" : "false");
}

void json_insert(Json *json, const char *name, const Buffer *value) {
    buffer_put(start_value(json, name), value->bytes, value->size);
}
