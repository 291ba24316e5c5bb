// rewrite_plugin SOURCE COPY: again and again, writes the copy with nobody else let in, loads it,
// calls it and unloads it. As a DLL, it is that plugin.
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#ifdef PLUGIN
__declspec(dllexport) void *plugin_keep(void) {
    return malloc(3003);
}
#else
int main(int count, char **arguments) {
    static char bytes[1 << 20];
    FILE *source = count == 3 ? fopen(arguments[1], "rb") : NULL;
    DWORD size = source ? (DWORD)fread(bytes, 1, sizeof bytes, source) : 0;
    for (int round = 0; round < 50; round++) {
        HANDLE copy = CreateFileA(arguments[2], GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL);
        if (!WriteFile(copy, bytes, size, &(DWORD){0}, NULL) || !CloseHandle(copy))
            return 1;
        HMODULE plugin = LoadLibraryA(arguments[2]);
        if (!plugin || !GetProcAddress(plugin, "plugin_keep")() || !FreeLibrary(plugin))
            return 2;
        copy = CreateFileA(arguments[2], GENERIC_WRITE, 0, NULL, TRUNCATE_EXISTING, 0, NULL);
        if (copy == INVALID_HANDLE_VALUE || !CloseHandle(copy) || !DeleteFileA(arguments[2]))
            return 3;
    }
}
#endif
