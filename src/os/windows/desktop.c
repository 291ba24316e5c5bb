#include "os/desktop.h"

#include "os/windows/wide.h"

#include <stdlib.h>
#include <windows.h>

#include <bcrypt.h>
#include <shellapi.h>

bool os_desktop_random(void *bytes, size_t size) {
    return BCRYPT_SUCCESS(
        BCryptGenRandom(NULL, bytes, (ULONG)size, BCRYPT_USE_SYSTEM_PREFERRED_RNG));
}

bool os_desktop_open(const char *url) {
    // Loaded only now: it brings in the window system, which would slow every start.
    HMODULE shell = LoadLibraryExW(L"shell32.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    void (*found)(void) = shell ? (void (*)(void))GetProcAddress(shell, "ShellExecuteW") : NULL;
    if (!found)
        return false;
    wchar_t *wide = wide_from_text(url);
    HINSTANCE outcome =
        ((__typeof__(ShellExecuteW) *)found)(NULL, L"open", wide, NULL, NULL, SW_SHOWNORMAL);
    free(wide);
    return (INT_PTR)outcome > 32;
}

const char *os_desktop_shell(void) {
    return "windows";
}
