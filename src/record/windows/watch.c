// A descriptor is a process handle here, all of whose bits fit in an int. While it is open, no
// other process gets that id.
#include "record/watch.h"

#include <windows.h>

#include <psapi.h>

void watch_open(Watch *watch, uint32_t pid) {
    HANDLE process =
        pid ? OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid) : NULL;
    bool is_gone = pid && !process && GetLastError() == ERROR_INVALID_PARAMETER;
    *watch = (Watch){pid, process ? HandleToLong(process) : -1, is_gone};
    watch_poll(&watch, 1);
}

void watch_close(Watch *watch) {
    if (watch->descriptor >= 0)
        CloseHandle(LongToHandle(watch->descriptor));
    watch->descriptor = -1;
}

// A process that keeps us out counts until its id is free.
static bool is_gone(uint32_t pid) {
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, pid);
    if (!process)
        return GetLastError() == ERROR_INVALID_PARAMETER;
    bool has_ended = WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
    CloseHandle(process);
    return has_ended;
}

void watch_poll(Watch *const *watches, size_t count) {
    for (size_t index = 0; index < count; index++) {
        Watch *watch = watches[index];
        if (watch->dead || watch->pid == 0)
            continue;
        watch->dead = watch->descriptor >= 0
                          ? WaitForSingleObject(LongToHandle(watch->descriptor), 0) == WAIT_OBJECT_0
                          : is_gone(watch->pid);
    }
}

// PagefileUsage is the commit charge, which Windows also calls private bytes.
WatchSizes watch_sizes(const Watch *watch) {
    PROCESS_MEMORY_COUNTERS counters;
    if (watch->dead || watch->descriptor < 0 ||
        !GetProcessMemoryInfo(LongToHandle(watch->descriptor), &counters, sizeof counters))
        return (WatchSizes){0};
    return (WatchSizes){counters.WorkingSetSize, counters.PagefileUsage};
}
