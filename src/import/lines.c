#include "import/lines.h"

#include "base/memory.h"

#include <string.h>

enum {
    READ_SIZE = 256 << 10
};

void lines_open(Lines *lines, int descriptor, uint64_t size) {
    // Only the pages that the longest line needs are ever touched.
    *lines = (Lines){.unpacker = unpack_open(descriptor, size),
                     .text = memory_resize(NULL, LINES_LONGEST, 1)};
}

void lines_close(Lines *lines) {
    unpack_close(lines->unpacker);
    free(lines->text);
}

static bool read_more(Lines *lines) {
    lines->filled -= lines->start;
    if (lines->start > 0)
        memmove(lines->text, lines->text + lines->start, lines->filled);
    lines->start = 0;
    if (lines->filled == LINES_LONGEST) {
        lines->failure = "that line is longer than 16 MiB";
        return false;
    }
    size_t size = unpack_read(lines->unpacker, lines->text + lines->filled,
                              MIN_OF(READ_SIZE, LINES_LONGEST - lines->filled));
    lines->filled += size;
    if (size > 0)
        return true;
    lines->failure = unpack_failure(lines->unpacker);
    Line rest = {lines->text, lines->text + lines->filled};
    if (!lines->failure && !line_is_over(&rest) && *rest.next != '#')
        lines->failure = "that line has no end, so the file was cut short";
    return false;
}

bool lines_next(Lines *lines, Line *line) {
    const char *end;
    while (!(end = memchr(lines->text + lines->start, '\n', lines->filled - lines->start)))
        if (!read_more(lines))
            return false;
    *line = (Line){lines->text + lines->start, end};
    lines->start = (size_t)(end + 1 - lines->text);
    while (line->end > line->next && line->end[-1] == '\r')
        line->end--;
    if (lines->number++ == 0 && line_length(line) >= 3 && !memcmp(line->next, "\xef\xbb\xbf", 3))
        line->next += 3;
    return true;
}
