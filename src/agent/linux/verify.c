// Compares stacks with those of libgcc, which the launcher preloads in this mode.
#include "agent/unwind/verify.h"

#include "agent/linux/dynamic.h"
#include "agent/unwind/rules.h"

#include <unwind.h>

typedef struct {
    const UnwindFrame *next, *sentinel;
    bool different;
    uintptr_t last;
} Comparison;

static __typeof__(_Unwind_Backtrace) *backtrace;
static __typeof__(_Unwind_GetIPInfo) *get_address;

// Both unwinders pass through the agent, from different places.
static void skip_agent_frames(Comparison *comparison) {
    while (comparison->next > comparison->sentinel &&
           code_range_holds(&calls_agent_code, comparison->next->ip))
        comparison->next--;
}

static _Unwind_Reason_Code compare_frame(struct _Unwind_Context *context, void *argument) {
    Comparison *comparison = argument;
    int interrupted = 0;
    uintptr_t ip = get_address(context, &interrupted);
    if (ip == 0 || code_range_holds(&calls_agent_code, ip))
        return _URC_NO_REASON;
    skip_agent_frames(comparison);
    if (comparison->next->ip == WIRE_FRAME_CUT)
        return _URC_END_OF_STACK;
    comparison->different = comparison->next->ip != ip + (interrupted != 0);
    if (comparison->different)
        return _URC_END_OF_STACK;
    comparison->last = ip;
    comparison->next--;
    return _URC_NO_REASON;
}

void verify_stack(Unwinder *unwinder) {
    if (!backtrace) {
        DYNAMIC_SET(get_address, dynamic_next("_Unwind_GetIPInfo"));
        DYNAMIC_SET(backtrace, dynamic_next("_Unwind_Backtrace"));
    }
    if (!backtrace || !get_address)
        return;
    Comparison comparison = {&unwinder->frames[unwinder->depth], unwinder->frames, false, 0};
    backtrace(compare_frame, &comparison);
    skip_agent_frames(&comparison);
    uint32_t rule = rules_find(unwinder, comparison.last);
    // Only a marker may be left over, or the callers of generated code, where libgcc stops.
    session.header->stacks_different +=
        comparison.different || (comparison.next->ip > WIRE_FRAME_UNFINISHED &&
                                 rule != RULE_GENERATED && rule != RULE_UNFINISHED);
    session.header->stacks_verified++;
}
