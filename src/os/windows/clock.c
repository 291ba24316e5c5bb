#include "os/os.h"

#include "base/compiler.h"
#include "os/windows/handles.h"

uint64_t os_monotonic_time(void) {
    LARGE_INTEGER now, rate;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&rate);
    return (uint64_t)(now.QuadPart / rate.QuadPart * 1000000 +
                      now.QuadPart % rate.QuadPart * 1000000 / rate.QuadPart);
}

uint64_t os_calendar_time(void) {
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return handles_nanoseconds_since_1970(now) / 1000;
}

void os_sleep(uint64_t microseconds) {
    Sleep((DWORD)MIN_OF(microseconds / 1000 + (microseconds % 1000 != 0), INFINITE - 1));
}

uint64_t os_thread_time(void) {
    FILETIME created, ended, kernel, user;
    if (!GetThreadTimes(GetCurrentThread(), &created, &ended, &kernel, &user))
        return 0;
    return (handles_ticks(kernel) + handles_ticks(user)) / 10;
}
