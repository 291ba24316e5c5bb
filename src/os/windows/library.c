#include "os/library.h"

#include "base/memory.h"
#include "os/windows/wide.h"

#include <windows.h>

// Only from beside the program: the current folder may be anyone's.
void *os_library_load(const char *name, int version, Error *error) {
    char *file = memory_format("lib%s-%d.dll", name, version);
    wchar_t *wide = wide_from_text(file);
    HMODULE library = LoadLibraryExW(
        wide, NULL, LOAD_LIBRARY_SEARCH_APPLICATION_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
    if (!library && GetLastError() == ERROR_MOD_NOT_FOUND) {
        error_set(error, "%s is not beside heaptape.exe", file);
    } else if (!library) {
        char *words = wide_error_text(GetLastError());
        error_set(error, "%s", words);
        free(words);
    }
    free(wide);
    free(file);
    return library;
}

void *os_library_find(void *library, const char *symbol) {
    return (void *)GetProcAddress(library, symbol);
}
