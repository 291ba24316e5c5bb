#include "base/text.h"

#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

size_t text_decode(const char *text, uint32_t *character) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[index] & 0x3fU);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

static bool steers_display(uint32_t character) {
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *text_printable(const char *text) {
    Buffer out = {0};
    while (*text) {
        uint32_t character;
        size_t length = text_decode(text, &character);
        if (length > 0 && !steers_display(character)) {
            buffer_put(&out, text, length);
            text += length;
        } else {
            char escape[8];
            snprintf(escape, sizeof escape, "\\x%02x", (unsigned)(uint8_t)*text++);
            buffer_put(&out, escape, 4);
        }
    }
    buffer_put(&out, "", 1);
    return (char *)out.bytes;
}

const char *text_base_name(const char *path) {
    const char *name = path;
    for (const char *next = path; *next; next++)
        if (*next == '/' || *next == '\\')
            name = next + 1;
    return name;
}

const char *text_quote_for(const char *path) {
    return strpbrk(path, " \"$&()*;<>?[]`|") ? "'" : "";
}

bool text_begins_with_any(const char *text, const char *const *prefixes, size_t count,
                          int (*compare)(const char *, const char *, size_t)) {
    for (size_t index = 0; index < count; index++)
        if (compare(text, prefixes[index], strlen(prefixes[index])) == 0)
            return true;
    return false;
}
