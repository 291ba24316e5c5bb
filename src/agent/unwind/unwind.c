#include "agent/unwind/unwind.h"

#include "agent/system.h"
#include "agent/unwind/rules.h"
#include "base/compiler.h"

#include <string.h>

enum {
    MOST_PAGES_TO_BRIDGE = 32
};

void unwinder_reset(Unwinder *unwinder) {
    unwinder->depth = 0;
    unwinder->home.top = 0;
    unwinder->restless_end = unwinder->readable_start = unwinder->readable_end = 0;
    memset(unwinder->readable_pages, 0, sizeof unwinder->readable_pages);
    unwinder->frames[0] = (UnwindFrame){.sp = UINTPTR_MAX};
}

static uintptr_t page_of(uintptr_t address) {
    return address & ~(uintptr_t)(UNWIND_PAGE - 1);
}

static bool page_readable(Unwinder *unwinder, uintptr_t page) {
    // Stacks are often a power of two apart, so the high bits must count too.
    uintptr_t number = page / UNWIND_PAGE;
    uintptr_t *known = &unwinder->readable_pages[(number + number / 509) % UNWIND_KNOWN_PAGES];
    if (page == 0 || (*known != page && !system_readable(page)))
        return false;
    *known = page;
    return true;
}

bool unwinder_read(Unwinder *unwinder, uintptr_t address, uintptr_t *value) {
    if (!page_readable(unwinder, page_of(address)) ||
        !page_readable(unwinder, page_of(address + sizeof *value - 1)))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

bool unwinder_reach(Unwinder *unwinder, uintptr_t floor, uintptr_t cfa) {
    if (cfa < floor + sizeof(uintptr_t) || cfa <= floor)
        return false;
    uintptr_t start = unwinder->readable_start, end = unwinder->readable_end + TARGET_HOME_SPACE;
    if (floor < start || floor > end || cfa > end + (uintptr_t)MOST_PAGES_TO_BRIDGE * UNWIND_PAGE)
        start = end = page_of(cfa - MIN_OF(cfa - floor, RULE_MOST_READ_BELOW));
    for (; end < cfa + TARGET_HOME_SPACE; end += UNWIND_PAGE)
        if (!page_readable(unwinder, end))
            return false;
    unwinder->readable_start = start;
    unwinder->readable_end = end - TARGET_HOME_SPACE;
    return true;
}
