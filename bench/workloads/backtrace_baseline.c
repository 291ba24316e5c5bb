// Linked into a Windows program with --wrap=malloc, this takes the system's backtrace of each
// allocation and throws it away: the least that a profiler built on that call must cost.
#include <windows.h>

enum {
    MOST_FRAMES = 62
};

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
void *__real_malloc(size_t size);

void *__wrap_malloc(size_t size) {
    void *frames[MOST_FRAMES];
    RtlCaptureStackBackTrace(0, MOST_FRAMES, frames, NULL);
    return __real_malloc(size);
}
// NOLINTEND(bugprone-reserved-identifier)
