// Uses heaps of its own, one of a DLL's, and virtual memory.
#include "site.h"

#include <heaptape/annotate.h>

enum {
    MEBIBYTE = 1 << 20
};

SITE void fill(HANDLE heap, int count, size_t size) {
    while (count-- > 0)
        held(HeapAlloc(heap, 0, size));
}

SITE void reserve_and_commit(void) {
    char *memory = held(VirtualAlloc(NULL, 64 * MEBIBYTE, MEM_RESERVE, PAGE_READWRITE));
    held(VirtualAlloc(memory + MEBIBYTE, 8 * MEBIBYTE, MEM_COMMIT, PAGE_READWRITE));
    REQUIRE(VirtualFree(memory + 2 * MEBIBYTE, 3 * MEBIBYTE, MEM_DECOMMIT));
    REQUIRE(!VirtualAlloc(memory, MEBIBYTE, MEM_RESERVE, PAGE_READWRITE));
}

SITE void release(void) {
    char *memory = held(VirtualAlloc(NULL, 16 * MEBIBYTE, MEM_COMMIT, PAGE_READWRITE));
    REQUIRE(VirtualFree(memory + MEBIBYTE, MEBIBYTE, MEM_DECOMMIT));
    REQUIRE(VirtualFree(memory, 0, MEM_RELEASE));
}

SITE void use_pool(void) {
    heaptape_tag_push("pooled");
    for (size_t number = 1; number <= 4; number++)
        heaptape_alloc("pool", (void *)number, 25);
    fill(GetProcessHeap(), 1, 77);
    heaptape_tag_pop();
    heaptape_free("pool", (void *)2);
}

int main(int count, char **arguments) {
    for (int round = 0; round < 2; round++) {
        HANDLE brief = held(HeapCreate(0, 0, 0));
        fill(brief, 100 + round, 1000);
        REQUIRE(HeapDestroy(brief));
    }
    heaptape_mark("destroyed");
    // Every other block is freed, so half of this heap is free and cannot be given back.
    HANDLE sparse = held(HeapCreate(HEAP_NO_SERIALIZE, 0, 0));
    static void *blocks[8000];
    for (int index = 0; index < 8000; index++)
        blocks[index] = held(HeapAlloc(sparse, 0, 1000));
    for (int index = 0; index < 8000; index += 2)
        HeapFree(sparse, 0, blocks[index]);
    HANDLE (*make)(void) = (HANDLE(*)(void))GetProcAddress(LoadLibraryA(arguments[1]), "make_heap");
    fill(make(), 3, 500);
    reserve_and_commit();
    release();
    use_pool();
}
