// Leaks one block of a telling size through each of Windows' ways to allocate, and uses the parts
// of the runtime that keep memory of their own.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <malloc.h>
#include <string>
#include <vector>
#include <windows.h>

#define SITE extern "C" __attribute__((noinline)) void

void *volatile kept;

SITE by_malloc() {
    kept = malloc(7001); // malloc is called
}

SITE by_calloc() {
    kept = calloc(7002, 1);
}

SITE by_aligned_malloc() {
    kept = _aligned_malloc(7100, 16);
}

SITE by_strdup() {
    kept = _strdup(std::string(7003, 'x').c_str());
}

SITE by_new() {
    kept = new char[7005];
}

SITE by_vector() {
    (new std::vector<char>())->resize(7006);
}

SITE by_heap_alloc() {
    kept = HeapAlloc(GetProcessHeap(), 0, 7007);
}

SITE by_local_alloc() {
    kept = LocalAlloc(LMEM_FIXED, 7008);
}

SITE by_global_alloc() {
    kept = GlobalAlloc(GMEM_FIXED, 7009);
}

SITE by_task_alloc() {
    kept = CoTaskMemAlloc(7010);
}

SITE by_basic_string() {
    kept = SysAllocStringLen(nullptr, 3600);
}

SITE by_virtual_alloc() {
    kept = VirtualAlloc(nullptr, 7 << 20, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

int main() {
    by_malloc();
    by_calloc();
    by_aligned_malloc();
    by_strdup();
    by_new();
    by_vector();
    by_heap_alloc();
    by_local_alloc();
    by_global_alloc();
    by_task_alloc();
    by_basic_string();
    by_virtual_alloc();
    time_t now = time(nullptr);
    printf("%d %f %s\n", localtime(&now)->tm_year, 1e100, strerror(2));
    _putenv("SITES=1");
    atexit([] { puts("done"); });
    return LoadLibraryW(L"version.dll") == nullptr;
}
