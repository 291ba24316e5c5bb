#include "os/windows/wide.h"

#include "base/memory.h"

#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

enum {
    LONGEST_PLAIN_PATH = MAX_PATH - 60 // leaves room for the name of a temporary file beside it
};

wchar_t *wide_from_text(const char *text) {
    DWORD cause = GetLastError();
    int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = memory_zeroed((size_t)count + 1, sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    SetLastError(cause);
    return wide;
}

char *wide_to_text(const wchar_t *wide) {
    DWORD cause = GetLastError();
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = memory_zeroed((size_t)size + 1, 1);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    SetLastError(cause);
    return text;
}

char *wide_error_text(unsigned long code) {
    DWORD cause = GetLastError();
    wchar_t words[512];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, code, 0, words, COUNT_OF(words), NULL);
    while (length > 0 && wcschr(L". \r\n", words[length - 1]))
        words[--length] = L'\0';
    char *text = length > 0 ? wide_to_text(words) : memory_format("system error %lu", code);
    SetLastError(cause);
    return text;
}

static wchar_t *make_absolute(const char *path) {
    wchar_t *given = wide_from_text(path);
    DWORD room = GetFullPathNameW(given, 0, NULL, NULL);
    wchar_t *whole = memory_zeroed((size_t)room + 1, sizeof *whole);
    DWORD length = room > 0 ? GetFullPathNameW(given, room, whole, NULL) : 0;
    bool made = length > 0 && length < room;
    free(made ? given : whole);
    return made ? whole : given;
}

wchar_t *wide_from_path(const char *path) {
    DWORD cause = GetLastError();
    wchar_t *whole = make_absolute(path);
    size_t length = wcslen(whole);
    bool is_remote = wcsncmp(whole, L"\\\\", 2) == 0;
    if (length > LONGEST_PLAIN_PATH && !(is_remote && (whole[2] == L'?' || whole[2] == L'.'))) {
        const wchar_t *prefix = is_remote ? L"\\\\?\\UNC" : L"\\\\?\\";
        size_t added = wcslen(prefix);
        wchar_t *longer = memory_zeroed(added + length + 1, sizeof *longer);
        wmemcpy(longer, prefix, added);
        wmemcpy(longer + added, whole + is_remote, length - is_remote);
        free(whole);
        whole = longer;
    }
    SetLastError(cause);
    return whole;
}

void wide_simplify_path(char *path) {
    if (strncmp(path, "\\\\?\\", 4) != 0 && strncmp(path, "\\??\\", 4) != 0)
        return;
    if (strncmp(path + 4, "UNC\\", 4) == 0)
        memmove(path + 1, path + 7, strlen(path + 7) + 1);
    else if (path[4] && path[5] == ':')
        memmove(path, path + 4, strlen(path + 4) + 1);
}

wchar_t *wide_path_beside_program(const wchar_t *name) {
    enum {
        LONGEST_PATH = 32768
    };
    size_t size = (wcslen(name) + 1) * sizeof *name;
    wchar_t *path = memory_zeroed(1, LONGEST_PATH * sizeof *path + size);
    GetModuleFileNameW(NULL, path, LONGEST_PATH);
    wchar_t *slash = wcsrchr(path, L'\\');
    memcpy(slash ? slash + 1 : path, name, size);
    return path;
}
