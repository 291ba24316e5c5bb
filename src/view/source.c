#include "view/source.h"

#include "os/os.h"
#include "os/path.h"

#include <string.h>

enum {
    LARGEST_FILE = 64 << 20,
    LONGEST_LINE = 1000,
    MOST_PARTS = 64, // of a path, that are tried
    TAB_WIDTH = 8
};

static bool is_separator(char letter) {
    return letter == '/' || letter == '\\';
}

static char *resolve_within(const ViewFolders *folders, const char *path) {
    char *real = os_path_resolve(path);
    for (size_t index = 0; real && index < folders->count; index++)
        if (os_path_is_under(real, folders->items[index]) && os_path_kind(real) == OS_PATH_FILE)
            return real;
    free(real);
    return NULL;
}

static char *resolve_in_folder(const ViewFolders *folders, const char *folder, const char *end) {
    char *path = memory_format("%s/%s", folder, end);
    for (char *letter = path + strlen(folder); *letter; letter++)
        if (*letter == '\\')
            *letter = '/';
    char *real = resolve_within(folders, path);
    free(path);
    return real;
}

static char *locate(const ViewFolders *folders, const char *path) {
    // Merely looking at \\server\share, or \??\UNC\server, would call on that server.
    bool is_remote = is_separator(path[0]) && (is_separator(path[1]) || path[1] == '?');
    char *real = is_remote ? NULL : resolve_within(folders, path);
    for (size_t part = 0; !real && *path && part < MOST_PARTS; part++) {
        for (size_t index = 1; !real && index < folders->count; index++)
            real = resolve_in_folder(folders, folders->items[index], path);
        path += strcspn(path, "/\\");
        path += strspn(path, "/\\");
    }
    return real;
}

static char *copy_line(const char *text, size_t length) {
    char *line = memory_zeroed(LONGEST_LINE + TAB_WIDTH + 1, 1);
    length -= length > 0 && text[length - 1] == '\r';
    for (size_t index = 0, used = 0; index < length && used < LONGEST_LINE; index++) {
        if (text[index] != '\t') {
            line[used++] = text[index];
            continue;
        }
        do
            line[used++] = ' ';
        while (used % TAB_WIDTH != 0);
    }
    return line;
}

// Returns a new string, or NULL.
static char *read_text(const char *path) {
    uint64_t size;
    int descriptor = os_file_open(path, &size);
    if (descriptor < 0)
        return NULL;
    char *text = size <= LARGEST_FILE ? memory_zeroed((size_t)size + 1, 1) : NULL;
    bool is_text = text && os_file_read(descriptor, 0, text, (size_t)size) && strlen(text) == size;
    os_file_close(descriptor);
    if (is_text)
        return text;
    free(text);
    return NULL;
}

bool source_read(const ViewFolders *folders, const char *path, uint32_t first, size_t count,
                 SourceLines *lines, Error *error) {
    char *real = folders->count ? locate(folders, path) : NULL;
    if (!real)
        return error_set(error, "The file is not under the folder in which the viewer was started. "
                                "Name its folder with --source DIR.");
    char *text = read_text(real);
    free(real);
    if (!text)
        return error_set(error, "The file is unreadable, not text, or larger than %d MiB.",
                         LARGEST_FILE >> 20);
    const char *next = text;
    for (uint64_t number = 1; *next && number < first + (uint64_t)count; number++) {
        size_t length = strcspn(next, "\n");
        if (number >= first)
            ARRAY_PUSH(*lines, copy_line(next, length));
        next += length + (next[length] == '\n');
    }
    free(text);
    return true;
}
