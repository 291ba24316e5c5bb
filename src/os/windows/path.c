#include "os/path.h"

#include "base/memory.h"
#include "os/os.h"
#include "os/windows/handles.h"
#include "os/windows/wide.h"

#include <io.h>
#include <wchar.h>

// Told by its name, since merely opening a pipe uses up a connection to it. NUL and CON become
// \\.\NUL and \\.\CON, whereas \\.\C:\ leads to files.
static bool is_device(const wchar_t *whole) {
    return wcsncmp(whole, L"\\\\.\\", 4) == 0 &&
           (!wcschr(whole + 4, L'\\') || _wcsnicmp(whole + 4, L"pipe\\", 5) == 0);
}

OsPathKind os_path_kind(const char *path) {
    wchar_t *whole = wide_from_path(path);
    OsPathKind kind = OS_PATH_STREAM;
    if (!is_device(whole)) {
        DWORD attributes = GetFileAttributesW(whole);
        kind = attributes & FILE_ATTRIBUTE_DIRECTORY ? OS_PATH_FOLDER : OS_PATH_FILE;
        if (attributes == INVALID_FILE_ATTRIBUTES) {
            handles_fail();
            kind = OS_PATH_MISSING;
        }
    } else if (wcschr(whole, L':') || _wcsnicmp(whole + 4, L"PhysicalDrive", 13) == 0) {
        kind = OS_PATH_OTHER;
    }
    free(whole);
    return kind;
}

char *os_path_resolve(const char *path) {
    enum {
        LONGEST_PATH = 32768
    };
    OsPathKind kind = os_path_kind(path);
    HANDLE file = kind == OS_PATH_FILE || kind == OS_PATH_FOLDER
                      ? handles_open(path, 0, FILE_FLAG_BACKUP_SEMANTICS)
                      : INVALID_HANDLE_VALUE;
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    wchar_t *whole = memory_zeroed(LONGEST_PATH, sizeof *whole);
    DWORD length = GetFinalPathNameByHandleW(file, whole, LONGEST_PATH, 0);
    char *text = length > 0 && length < LONGEST_PATH ? wide_to_text(whole) : NULL;
    if (text)
        wide_simplify_path(text);
    else
        handles_fail();
    free(whole);
    CloseHandle(file);
    return text;
}

bool os_path_is_under(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (folder[length - 1] == '\\' || path[length] == '\\');
}

int os_path_open_stream(const char *path) {
    return handles_to_descriptor(handles_open(path, GENERIC_WRITE, 0));
}

FILE *os_path_read(const char *path) {
    uint64_t size;
    int descriptor = os_path_kind(path) == OS_PATH_STREAM
                         ? handles_to_descriptor(handles_open(path, GENERIC_READ, 0))
                         : os_file_open(path, &size);
    FILE *file = descriptor >= 0 ? _fdopen(descriptor, "rb") : NULL;
    if (!file && descriptor >= 0)
        _close(descriptor);
    return file;
}

bool os_path_remove(const char *path) {
    wchar_t *whole = wide_from_path(path);
    bool removed = DeleteFileW(whole) || handles_fail();
    free(whole);
    return removed;
}

void os_path_list(const char *folder, void (*visit)(void *context, const char *name),
                  void *context) {
    char *pattern = memory_format("%s\\*", folder);
    wchar_t *whole = wide_from_path(pattern);
    WIN32_FIND_DATAW entry;
    HANDLE listing = FindFirstFileW(whole, &entry);
    free(whole);
    free(pattern);
    if (listing == INVALID_HANDLE_VALUE)
        return;
    do {
        char *name = wide_to_text(entry.cFileName);
        visit(context, name);
        free(name);
    } while (FindNextFileW(listing, &entry));
    FindClose(listing);
}

char *os_path_absolute(const char *path) {
    wchar_t *whole = wide_from_path(path);
    char *text = wide_to_text(whole);
    free(whole);
    wide_simplify_path(text);
    return text;
}
