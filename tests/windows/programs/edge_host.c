// Imports edge_library.c, and checks that its own import table is as the linker left it.
#include "site.h"

__declspec(dllimport) HANDLE make_heap(void);

int main(void) {
    char *base = (char *)GetModuleHandleW(NULL);
    IMAGE_NT_HEADERS *headers = (IMAGE_NT_HEADERS *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    REQUIRE(headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress <
            headers->OptionalHeader.SizeOfImage);
    return !make_heap();
}
