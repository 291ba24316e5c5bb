// Windows has no seccomp, so its agents never ask.
#include "record/io_outside.h"

bool io_outside_is_filtered(uint32_t pid) {
    (void)pid;
    return false;
}

// NOLINTBEGIN(readability-non-const-parameter)
WireAnswer io_outside_describe(uint32_t pid, int descriptor, WireObject *object,
                               char name[WIRE_MAX_PATH]) {
    (void)pid, (void)descriptor, (void)object, (void)name;
    return WIRE_UNANSWERED;
}
// NOLINTEND(readability-non-const-parameter)

bool io_outside_has_queues(uint32_t pid) {
    (void)pid;
    return false;
}
