#include "os/os.h"

#include <time.h>

static uint64_t microseconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

uint64_t os_monotonic_time(void) {
    return microseconds_of(CLOCK_MONOTONIC);
}

uint64_t os_calendar_time(void) {
    return microseconds_of(CLOCK_REALTIME);
}

void os_sleep(uint64_t microseconds) {
    nanosleep(
        &(struct timespec){(time_t)(microseconds / 1000000), (long)(microseconds % 1000000 * 1000)},
        NULL);
}

uint64_t os_thread_time(void) {
    return microseconds_of(CLOCK_THREAD_CPUTIME_ID);
}
