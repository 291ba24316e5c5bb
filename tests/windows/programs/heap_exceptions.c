// Leaves a heap's function by an exception, and has a handler use another heap in the middle of
// one.
#include "site.h"

static void *way_out[5];
static int faults;

static LONG WINAPI on_exception(EXCEPTION_POINTERS *exception) {
    if (exception->ExceptionRecord->ExceptionCode == STATUS_NO_MEMORY)
        __builtin_longjmp(way_out, 1);
    if (exception->ExceptionRecord->ExceptionCode != STATUS_GUARD_PAGE_VIOLATION)
        return EXCEPTION_CONTINUE_SEARCH;
    HeapFree(GetProcessHeap(), 0, held(HeapAlloc(GetProcessHeap(), 0, 8)));
    faults++;
    return EXCEPTION_CONTINUE_EXECUTION;
}

SITE void after_failure(void) {
    held(VirtualAlloc(NULL, 1 << 20, MEM_COMMIT, PAGE_READWRITE));
}

SITE void with_fault(HANDLE heap) {
    REQUIRE(VirtualProtect(heap, 1, PAGE_READWRITE | PAGE_GUARD, &(DWORD){0}));
    REQUIRE(HeapFree(heap, 0, held(HeapAlloc(heap, 0, 3000000))) && faults == 1);
}

int main(void) {
    AddVectoredExceptionHandler(1, on_exception);
    HANDLE small = held(HeapCreate(0, 0, 1 << 16)), other = held(HeapCreate(0, 0, 0));
    if (__builtin_setjmp(way_out) == 0) {
        HeapAlloc(small, HEAP_GENERATE_EXCEPTIONS, 1 << 18);
        return 1;
    }
    after_failure();
    with_fault(other);
}
