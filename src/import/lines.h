// The lines of a text file that may be compressed, and the fields of a line.
#pragma once

#include "base/compiler.h"
#include "import/unpack.h"

#include <stdbool.h>

enum {
    LINES_LONGEST = 16 << 20 // bytes
};

// What is left of a line. It is not terminated, and is valid until the next one is read.
typedef struct {
    const char *next, *end;
} Line;

typedef struct {
    Unpacker *unpacker;
    char *text;
    size_t start, filled;
    uint64_t number;     // of the line last returned, from 1
    const char *failure; // why the lines ended early, or NULL
} Lines;

// Borrows the descriptor of a regular file of this size.
void lines_open(Lines *lines, int descriptor, uint64_t size);
void lines_close(Lines *lines);

// Gives the next line without its LF or CRLF, or a UTF-8 byte order mark. A last line that has no
// end may have lost digits, so it is a failure, unless it is a comment.
bool lines_next(Lines *lines, Line *line);

static inline size_t line_length(const Line *line) {
    return (size_t)(line->end - line->next);
}

// Whether only blanks are left. Skips those that come first.
static inline bool line_is_over(Line *line) {
    while (line->next < line->end && (*line->next == ' ' || *line->next == '\t'))
        line->next++;
    return line->next == line->end;
}

// Takes a hexadecimal field of at most 64 bits.
static inline bool line_number(Line *line, uint64_t *number) {
    if (line_is_over(line))
        return false;
    uint64_t value = 0;
    for (; line->next < line->end && *line->next != ' ' && *line->next != '\t'; line->next++) {
        unsigned digit = (unsigned)*line->next - '0', letter = ((unsigned)*line->next | 0x20) - 'a';
        if (UNLIKELY((digit > 9 && letter > 5) || value >> 60))
            return false;
        value = value << 4 | (digit > 9 ? letter + 10 : digit);
    }
    *number = value;
    return true;
}

// Takes exactly `count` fields, which must be the last.
static inline bool line_numbers(Line *line, uint64_t *numbers, size_t count) {
    for (size_t index = 0; index < count; index++)
        if (!line_number(line, &numbers[index]))
            return false;
    return line_is_over(line);
}
