#include "agent/unwind/guess.h"

#include "agent/system.h"
#include "agent/unwind/rules.h"

enum {
    DEEPEST_STACK = 8 << 20,
    DIRECT_CALL = 0xe8
};

// The stack reaches down from its top to a guard page.
bool guess_is_on_own_stack(Unwinder *unwinder, uintptr_t start, uintptr_t end) {
    UnwindHome *home = &unwinder->home;
    if (home->top == 0) {
        uintptr_t top = system_stack_top(), page = top / UNWIND_PAGE * UNWIND_PAGE;
        *home =
            (UnwindHome){.top = top, .known = page, .floor = page - MIN_OF(page, DEEPEST_STACK)};
    }
    while (start >= home->floor && start < home->known) {
        if (system_readable(home->known - UNWIND_PAGE))
            home->known -= UNWIND_PAGE;
        else
            home->floor = home->known;
    }
    return start >= home->known && start <= end && end <= home->top;
}

static bool has_unwind_information(Unwinder *unwinder, uintptr_t ip) {
    uint32_t rule = rules_peek(ip);
    return (rule ? rule : rules_find(unwinder, ip)) & RULE_STEPS;
}

bool guess_is_refuted(Unwinder *unwinder, uintptr_t ip) {
    uintptr_t code;
    return has_unwind_information(unwinder, ip) &&
           unwinder_read(unwinder, ip - sizeof code, &code) &&
           (uint8_t)(code >> 24) == DIRECT_CALL &&
           has_unwind_information(unwinder, ip + (uintptr_t)(int32_t)(code >> 32) + 1);
}
