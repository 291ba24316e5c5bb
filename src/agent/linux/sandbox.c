#include "agent/linux/sandbox.h"

#include "agent/linux/descriptors.h"
#include "agent/thread.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

// For when reading the time stamp counter becomes fatal.
static void stop_recording(void) {
    if (session.recording) {
        thread_report_blind_spot(WIRE_BLIND_SANDBOX);
        session_end();
    }
}

void sandbox_before_prctl(int option, uintptr_t mode, uintptr_t filter) {
    if ((option == PR_SET_TSC && (int)mode == PR_TSC_SIGSEGV) ||
        (option == PR_SET_SECCOMP && (int)mode == SECCOMP_MODE_STRICT))
        stop_recording();
    else if (option == PR_SET_SECCOMP && filter != 0)
        descriptors_expect_filter(false);
}

// libseccomp probes the kernel with calls that must fail: strict with flags, and no filter.
void sandbox_before_seccomp(uintptr_t operation, uintptr_t flags, uintptr_t filter) {
    if ((uint32_t)operation == SECCOMP_SET_MODE_STRICT && (uint32_t)flags == 0)
        stop_recording();
    else if ((uint32_t)operation == SECCOMP_SET_MODE_FILTER && filter != 0)
        descriptors_expect_filter((flags & SECCOMP_FILTER_FLAG_TSYNC) != 0);
}
