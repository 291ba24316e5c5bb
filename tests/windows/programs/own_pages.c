// Looks at its own pages as the recorder does at another's, which Wine does not allow.
#include "record/pages.h"

#include <stdio.h>
#include <string.h>
#include <windows.h>

enum {
    COMMITTED = 64 << 20,
    TOUCHED = 24 << 20
};

static const char *kind_at(const Pages *pages, const volatile void *address) {
    static const char *const names[] = {"anonymous", "heap", "stack", "file", "recorder"};
    for (size_t index = 0; index < pages->areas.count; index++)
        if (pages->areas.items[index].start <= (uintptr_t)address &&
            (uintptr_t)address < pages->areas.items[index].end)
            return names[pages->areas.items[index].kind];
    return "none";
}

int main(void) {
    static volatile int global = 1;
    char *reserved = VirtualAlloc(NULL, COMMITTED, MEM_RESERVE, PAGE_NOACCESS);
    char *block = VirtualAlloc(NULL, COMMITTED, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    memset(block, 1, TOUCHED);
    Pages pages;
    PagesCount whole = {0}, part = {0};
    PagesTotals totals;
    if (!pages_open(&pages, GetCurrentProcessId()) ||
        !pages_count(&pages, (uintptr_t)block, (uintptr_t)block + COMMITTED, &whole) ||
        !pages_count(&pages, (uintptr_t)block + 100, (uintptr_t)block + 5100, &part) ||
        !pages_totals(GetCurrentProcessId(), &totals))
        return 1;
    printf("%s %s %s %s\n", kind_at(&pages, block), kind_at(&pages, &pages),
           kind_at(&pages, &global), kind_at(&pages, reserved));
    printf("%llu %llu %llu %llu\n", whole.own, part.own, totals.anonymous, totals.files);
    pages_close(&pages);
}
