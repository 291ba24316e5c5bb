#include "cli/layout.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "os/os.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    OUTPUT_DESCRIPTOR = 1,
    NARROWEST = 40
};

static const char ellipsis[] = "...";

size_t layout_output_width(void) {
    size_t width = os_terminal_width(OUTPUT_DESCRIPTOR);
    const char *columns = getenv("COLUMNS");
    if (width == 0 && columns)
        width = strtoul(columns, NULL, 10);
    return width == 0 || width > LAYOUT_UNLIMITED ? LAYOUT_UNLIMITED : MAX_OF(width, NARROWEST);
}

bool layout_has_unicode(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t index = 0; index < COUNT_OF(variables); index++) {
        const char *locale = getenv(variables[index]);
        if (locale && *locale)
            return strstr(locale, "UTF-8") || strstr(locale, "utf8") || strstr(locale, "utf-8");
    }
    return os_terminal_has_unicode();
}

// East Asian scripts and emoji take two columns. A wrong guess only shifts a line a little.
static size_t character_columns(uint32_t character) {
    static const uint32_t wide[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                       {0x20000, 0x3fffd}};
    for (size_t index = 0; index < COUNT_OF(wide) && character >= wide[index][0]; index++)
        if (character <= wide[index][1])
            return 2;
    return 1;
}

// Moves past one character, and returns its columns.
static size_t step(const char **text) {
    uint32_t character;
    size_t length = text_decode(*text, &character);
    *text += MAX_OF(length, 1);
    return character_columns(character);
}

size_t layout_columns(const char *text) {
    size_t columns = 0;
    while (*text)
        columns += step(&text);
    return columns;
}

const char *layout_end_of_fit(const char *text, size_t width) {
    size_t columns = 0;
    for (const char *next = text; *next && (columns += step(&next)) <= width;)
        text = next;
    return text;
}

char *layout_fit(const char *text, size_t width) {
    char *printable = text_printable(text);
    size_t columns = layout_columns(printable);
    if (columns <= width)
        return printable;
    size_t room = width - MIN_OF(width, strlen(ellipsis));
    const char *head_end = layout_end_of_fit(printable, room / 3), *tail = printable;
    while (columns > room - room / 3)
        columns -= step(&tail);
    char *fitted =
        memory_format("%.*s%s%s", (int)(head_end - printable), printable, ellipsis, tail);
    free(printable);
    return fitted;
}

size_t layout_print(const char *text, size_t width) {
    char *fitted = layout_fit(text, width);
    fputs(fitted, stdout);
    size_t columns = layout_columns(fitted);
    free(fitted);
    return columns;
}

const char *layout_end_of_line(const char *text, size_t width) {
    const char *end = layout_end_of_fit(text, width);
    if (*end == '\0')
        return end;
    for (const char *space = end; space > text; space--)
        if (*space == ' ')
            return space;
    return end;
}

void layout_paragraph(size_t width, const char *label, const char *format, ...) {
    Error message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.message, sizeof message.message, format, arguments);
    va_end(arguments);
    char *printable = text_printable(message.message);
    size_t indent = strlen(label);
    const char *text = printable;
    do {
        const char *end = layout_end_of_line(text, layout_rest(width, indent));
        printf("%-*s%.*s\n", (int)indent, text == printable ? label : "", (int)(end - text), text);
        text = end + strspn(end, " ");
    } while (*text);
    free(printable);
}
