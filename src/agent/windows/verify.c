// Compares stacks with those of RtlCaptureStackBackTrace.
#include "agent/unwind/verify.h"

#include "agent/windows/modules.h"

enum {
    MOST_COMPARED = 512
};

// Both pass through the agent, from different places. After a stack's end, the system may go on.
static bool agrees(const Unwinder *unwinder, void *const *theirs, size_t count) {
    const UnwindFrame *ours = &unwinder->frames[unwinder->depth];
    for (size_t index = 0; index < count && theirs[index]; index++) {
        uintptr_t ip = (uintptr_t)theirs[index];
        while (ours > unwinder->frames && code_range_holds(&modules_agent, ours->ip))
            ours--;
        if (code_range_holds(&modules_agent, ip))
            continue;
        // In 32-bit code, the system skips the callers of functions without a frame pointer.
        while (sizeof ip == 4 && ours > unwinder->frames + 1 && ours->ip != ip)
            ours--;
        if (ours == unwinder->frames || ours->ip <= WIRE_FRAME_UNFINISHED)
            return ours == unwinder->frames || !modules_base_at(ip);
        if (ours--->ip != ip)
            return false;
    }
    return count == MOST_COMPARED || sizeof *theirs == 4 || ours == unwinder->frames ||
           ours->ip <= WIRE_FRAME_UNFINISHED;
}

void verify_stack(Unwinder *unwinder) {
    void *theirs[MOST_COMPARED];
    size_t count = RtlCaptureStackBackTrace(0, MOST_COMPARED, theirs, NULL);
    session.header->stacks_different += !agrees(unwinder, theirs, count);
    session.header->stacks_verified++;
}
