#include "query/suppressions.h"

#include "base/buffer.h"
#include "os/path.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define PREFIX "leak:"
#define BLANKS " \t\r\f\v"

enum {
    LARGEST_FILE = 16 << 20,
    READ_AT_ONCE = 64 << 10
};

// Through stdio, since the file may be a pipe. Ends the text with a NUL.
static bool read_text(const char *path, Buffer *text, Error *error) {
    FILE *file = os_path_read(path);
    if (!file)
        return error_set(error, "cannot open %s: %s.", path, strerror(errno));
    while (text->size <= LARGEST_FILE && !feof(file) && !ferror(file)) {
        uint8_t *room = buffer_reserve(text, READ_AT_ONCE);
        text->size += fread(room, 1, READ_AT_ONCE, file);
    }
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    buffer_put(text, "", 1);
    if (cause != 0)
        return error_set(error, "cannot read %s: %s.", path, strerror(cause));
    if (strlen((const char *)text->bytes) != text->size - 1)
        return error_set(error,
                         "%s is not a text file of suppressions. If it is UTF-16, save it "
                         "as UTF-8.",
                         path);
    return text->size <= LARGEST_FILE + 1 ||
           error_set(error, "%s is larger than 16 MiB, the limit for suppressions.", path);
}

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool parse(Suppressions *suppressions, char *text, const char *path, Error *error) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    for (size_t number = 1; *text; number++) {
        char *line = text;
        text += strcspn(text, "\r\n");
        if (*text) {
            bool pair = text[0] == '\r' && text[1] == '\n';
            *text = '\0';
            text += 1 + pair;
        }
        line = trim(line);
        if (!*line || *line == '#')
            continue;
        if (strncmp(line, PREFIX, strlen(PREFIX)) != 0 || !*trim(line + strlen(PREFIX)))
            return error_set(error,
                             "%s, line %zu: '%.80s' is not a suppression. Write leak:PATTERN, or "
                             "start a comment with #.",
                             path, number, line);
        ARRAY_PUSH(*suppressions, memory_copy_text(trim(line + strlen(PREFIX))));
    }
    return true;
}

bool suppressions_load(Suppressions *suppressions, const char *path, Error *error) {
    Buffer text = {0};
    size_t count = suppressions->count;
    bool sound = read_text(path, &text, error) && text.bytes &&
                 parse(suppressions, (char *)text.bytes, path, error);
    while (!sound && suppressions->count > count)
        free(suppressions->items[--suppressions->count]);
    buffer_free(&text);
    return sound;
}

void suppressions_free(Suppressions *suppressions) {
    for (size_t index = 0; index < suppressions->count; index++)
        free(suppressions->items[index]);
    free(suppressions->items);
    *suppressions = (Suppressions){0};
}

static bool matches(const char *pattern, const char *text) {
    bool anchored = *pattern == '^';
    pattern += anchored;
    for (const char *end = text + strlen(text);; pattern++, anchored = false) {
        size_t length = strcspn(pattern, "*$");
        if (length > (size_t)(end - text))
            return false;
        if (pattern[length] == '$')
            return (!anchored || end - length == text) &&
                   memcmp(end - length, pattern, length) == 0;
        while (strncmp(text, pattern, length) != 0)
            if (anchored || ++text + length > end)
                return false;
        text += length;
        pattern += length;
        if (!*pattern)
            return true;
    }
}

bool suppressions_match(const Suppressions *suppressions, const char *text) {
    for (size_t index = 0; *text && index < suppressions->count; index++)
        if (matches(suppressions->items[index], text))
            return true;
    return false;
}
