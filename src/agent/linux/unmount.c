// The collector keeps a program's files open until it has read their symbols. A script that runs a
// program and then unmounts its file system must not fail for that, so a busy one is tried again.
#include "agent/linux/dynamic.h"
#include "agent/linux/hooks.h"
#include "agent/linux/startup.h"
#include "agent/system.h"

#include <errno.h>
#include <sys/mount.h>

enum {
    NAP = 10000,     // microseconds
    FEWEST_NAPS = 5, // for the collector to notice which programs have ended
    MOST_NAPS = 500
};

static __typeof__(umount2) *next_unmount;
static int *(*error_number)(void);

void hooks_resolve_unmount(void) {
    DYNAMIC_SET(next_unmount, dynamic_next("umount2"));
    DYNAMIC_SET(error_number, dynamic_in_libc("__errno_location"));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

AGENT_EXPORT int umount2(const char *path, int flags) {
    startup_ensure();
    int before = *error_number();
    for (int naps = 0;; naps++) {
        // Read first: the files may be closed just after this attempt.
        bool recording = session_check(), closing = recording && session.header->symbolizing;
        int result = next_unmount(path, flags);
        if (result == 0 || *error_number() != EBUSY || !recording || naps == MOST_NAPS ||
            (naps >= FEWEST_NAPS && !closing))
            return result;
        *error_number() = before;
        session_ring_doorbell();
        system_wait(&session.header->state, WIRE_RECORDING, NAP);
    }
}

AGENT_EXPORT int umount(const char *path) {
    return umount2(path, 0);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
