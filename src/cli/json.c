#include "cli/json.h"

#include "base/text.h"

#include <stdbool.h>
#include <stdio.h>

static bool is_plain_ascii(char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
}

// Returns how many bytes it took.
static size_t print_escaped(const char *text) {
    uint32_t character;
    size_t length = text_decode(text, &character);
    if (length == 0) {
        printf("\\\\x%02x", (unsigned)(uint8_t)*text);
        return 1;
    }
    if (character == '"' || character == '\\')
        printf("\\%c", *text);
    else if (character <= 0xffff)
        printf("\\u%04x", (unsigned)character);
    else
        fwrite(text, 1, length, stdout);
    return length;
}

void json_print_string(const char *text) {
    if (!text) {
        fputs("null", stdout);
        return;
    }
    putchar('"');
    while (*text) {
        size_t plain = 0;
        while (is_plain_ascii(text[plain]))
            plain++;
        fwrite(text, 1, plain, stdout);
        text += plain;
        if (*text)
            text += print_escaped(text);
    }
    putchar('"');
}
