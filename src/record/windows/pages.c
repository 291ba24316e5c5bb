// The resident size is the working set. A page of it is anonymous unless it can be shared.
// A descriptor is a process handle here, all of whose bits fit in an int.
#include "record/pages.h"

#include <windows.h>

#include <psapi.h>

enum {
    PAGE = 4096,
    ENTRIES_AT_ONCE = 512,
    MOST_PROBES = 128 // of that many entries each, in one view of a file
};

static HANDLE open_process(uint32_t pid) {
    return pid == GetCurrentProcessId()
               ? GetCurrentProcess()
               : OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, pid);
}

static bool count_pages(HANDLE process, uint64_t start, uint64_t end, PagesCount *count) {
    PSAPI_WORKING_SET_EX_INFORMATION entries[ENTRIES_AT_ONCE];
    while (start < end) {
        uint64_t page = start / PAGE;
        size_t wanted = (size_t)MIN_OF((end - 1) / PAGE + 1 - page, ENTRIES_AT_ONCE);
        for (size_t index = 0; index < wanted; index++)
            entries[index] = (PSAPI_WORKING_SET_EX_INFORMATION){
                .VirtualAddress = (void *)((page + index) * PAGE)};
        if (!QueryWorkingSetEx(process, entries, (DWORD)(wanted * sizeof *entries)))
            return false;
        for (size_t index = 0; index < wanted; index++) {
            PSAPI_WORKING_SET_EX_BLOCK entry = entries[index].VirtualAttributes;
            uint64_t next = MIN_OF((page + index + 1) * PAGE, end);
            // Large pages are in no working set.
            if (entry.Valid && !entry.LargePage)
                *(entry.Shared ? &count->backed : &count->own) += next - start;
            start = next;
        }
    }
    return true;
}

// Returns NULL if the system does not show this process's pages.
static HANDLE open_pages(uint32_t pid) {
    HANDLE process = open_process(pid);
    if (!process || count_pages(process, 0, 1, &(PagesCount){0}))
        return process;
    CloseHandle(process);
    return NULL;
}

// Start with a region of zeroes. Skips those that are not committed.
static bool next_region(HANDLE process, MEMORY_BASIC_INFORMATION *region) {
    while (VirtualQueryEx(process, (void *)((uintptr_t)region->BaseAddress + region->RegionSize),
                          region, sizeof *region) == sizeof *region)
        if (region->State == MEM_COMMIT)
            return true;
    return false;
}

// A view of gigabytes is only probed, at even steps.
static uint64_t count_backed(HANDLE process, const MEMORY_BASIC_INFORMATION *region) {
    const uint64_t length = ENTRIES_AT_ONCE * PAGE;
    uint64_t start = (uintptr_t)region->BaseAddress, end = start + region->RegionSize;
    uint64_t scale = region->RegionSize / (MOST_PROBES * length) + 1;
    PagesCount count = {0};
    for (; start < end; start += scale * length)
        count_pages(process, start, MIN_OF(start + length, end), &count);
    return count.backed * scale;
}

static bool is_of_file(HANDLE process, const MEMORY_BASIC_INFORMATION *region) {
    wchar_t name[MAX_PATH];
    return region->Type == MEM_IMAGE ||
           GetMappedFileNameW(process, region->BaseAddress, name, COUNT_OF(name)) > 0 ||
           GetLastError() == ERROR_INSUFFICIENT_BUFFER;
}

static bool read_counters(uint32_t pid, PROCESS_MEMORY_COUNTERS *counters) {
    HANDLE process = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    if (!process)
        return false;
    bool known = GetProcessMemoryInfo(process, counters, sizeof *counters) &&
                 WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
    CloseHandle(process);
    return known;
}

// The system keeps only the sum, so the anonymous part is what the views leave of it. Where it
// does not show pages, the private bytes are taken to be resident, as far as they can be.
bool pages_totals(uint32_t pid, PagesTotals *totals) {
    uint64_t files = 0, shared = 0;
    HANDLE process = open_pages(pid);
    for (MEMORY_BASIC_INFORMATION region = {0}; process && next_region(process, &region);) {
        uint64_t bytes = region.Type == MEM_PRIVATE ? 0 : count_backed(process, &region);
        if (bytes > 0)
            *(is_of_file(process, &region) ? &files : &shared) += bytes;
    }
    if (process)
        CloseHandle(process);
    PROCESS_MEMORY_COUNTERS counters;
    if (!read_counters(pid, &counters))
        return false;
    uint64_t resident = counters.WorkingSetSize;
    files = process ? MIN_OF(files, resident) : resident - MIN_OF(counters.PagefileUsage, resident);
    shared = MIN_OF(shared, resident - files);
    *totals = (PagesTotals){resident - files - shared, files, shared, 0};
    return true;
}

// A stack is what lies above a guard page in one allocation.
bool pages_open(Pages *pages, uint32_t pid) {
    HANDLE process = open_pages(pid);
    if (!process)
        return false;
    *pages = (Pages){.page_size = PAGE, .descriptor = HandleToLong(process)};
    const void *allocation = NULL;
    bool is_stack = false;
    for (MEMORY_BASIC_INFORMATION region = {0}; next_region(process, &region);) {
        is_stack =
            (region.Protect & PAGE_GUARD) || (is_stack && region.AllocationBase == allocation);
        allocation = region.AllocationBase;
        PagesArea area = {(uintptr_t)region.BaseAddress,
                          (uintptr_t)region.BaseAddress + region.RegionSize,
                          region.Type != MEM_PRIVATE ? PAGES_FILE
                          : is_stack                 ? PAGES_STACK
                                                     : PAGES_ANONYMOUS};
        if (region.Type != MEM_MAPPED ||
            (region.AllocationProtect & (PAGE_WRITECOPY | PAGE_EXECUTE_WRITECOPY)))
            ARRAY_PUSH(pages->areas, area);
    }
    return true;
}

void pages_close(Pages *pages) {
    CloseHandle(LongToHandle(pages->descriptor));
    free(pages->areas.items);
}

bool pages_count(const Pages *pages, uint64_t start, uint64_t end, PagesCount *count) {
    return count_pages(LongToHandle(pages->descriptor), start, end, count);
}

// What is available is free or on standby. The cache is the standby list and the system's own
// working set, so a little more is free than this says.
bool pages_of_machine(TapeMachine *machine) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    PERFORMANCE_INFORMATION performance;
    if (!GlobalMemoryStatusEx(&status) || !GetPerformanceInfo(&performance, sizeof performance))
        return false;
    machine->total = status.ullTotalPhys;
    machine->available = status.ullAvailPhys;
    machine->cached = (uint64_t)performance.SystemCache * performance.PageSize;
    machine->free = machine->available - MIN_OF(machine->cached, machine->available);
    return true;
}
