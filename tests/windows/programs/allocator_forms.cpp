// Each site makes three blocks of 1,000 bytes, and leaks one.
#include "site.h"

#include <objbase.h>

#define FORM(name, allocate, release)                                                              \
    extern "C" SITE void with_##name() {                                                           \
        for (int count = 0; count < 3; count++) {                                                  \
            SetLastError(1234);                                                                    \
            void *block = held(allocate);                                                          \
            if (count > 0)                                                                         \
                release;                                                                           \
            REQUIRE(GetLastError() == 1234);                                                       \
        }                                                                                          \
    }

static HANDLE process_heap;

FORM(malloc, malloc(1000), free(block))
FORM(calloc, calloc(10, 100), free(block))
FORM(new, new char[1000], delete[] static_cast<char *>(block))
FORM(heap, HeapAlloc(process_heap, HEAP_ZERO_MEMORY, 1000), HeapFree(process_heap, 0, block))
FORM(local, LocalAlloc(LMEM_FIXED, 1000), LocalFree(block))
FORM(global, GlobalAlloc(GMEM_FIXED, 1000), GlobalFree(block))
FORM(com, CoTaskMemAlloc(1000), CoTaskMemFree(block))

extern "C" SITE void resize() {
    void *block = held(HeapAlloc(process_heap, 0, 10));
    held(HeapAlloc(process_heap, 0, 20));
    REQUIRE(!HeapReAlloc(process_heap, HEAP_REALLOC_IN_PLACE_ONLY, block, 50000000));
    block = held(HeapReAlloc(process_heap, 0, block, 3000000));
    held(HeapReAlloc(process_heap, 0, block, 400));
    REQUIRE(!HeapAlloc(process_heap, 0, (SIZE_T)-4096));
}

int main() {
    process_heap = GetProcessHeap();
    with_malloc(), with_calloc(), with_new(), with_heap(), with_local(), with_global(), with_com();
    resize();
}
