// The state of one thread's unwinder.
//
// walk.h is the fast way: it follows two registers by cached rules (rules.h), and stops as soon as
// it meets a frame of the previous stack whose callers are unchanged. What those rules cannot
// express, such as a signal frame, goes to full.h, which interprets every register (cfi.h).
#pragma once

#include "agent/unwind/cfi.h"
#include "wire/records.h"

enum {
    UNWIND_PAGE = 4096,
    UNWIND_KNOWN_PAGES = 512,
    UNWIND_ROOM = WIRE_MAX_FRAMES + 2 // with a marker and a sentinel
};

// A frame that was just walked.
typedef struct {
    uintptr_t ip, sp, bp;
    uint32_t rule;
} UnwindStep;

// A frame of the previous stack.
typedef struct {
    uintptr_t ip, sp, bp;
    uint32_t checks;   // how many of the checks lead from here to the outermost frame
    uint32_t needs_bp; // whether that way depends on `bp`
} UnwindFrame;

// A word of the stack that the previous walk read.
typedef struct {
    const uintptr_t *place;
    uintptr_t value;
} UnwindCheck;

// The stack that the thread was started on.
typedef struct {
    uintptr_t top;   // 0 until it is needed
    uintptr_t known; // it reaches down at least this far
    uintptr_t floor; // and no further than this
} UnwindHome;

typedef struct {
    uint32_t depth; // of the previous stack; its outermost frame is frames[1]
    uint32_t promotions;
    uintptr_t restless_end; // see walk.h; or 0
    uintptr_t readable_start, readable_end;
    uintptr_t readable_pages[UNWIND_KNOWN_PAGES];
    UnwindHome home;
    CfiState cfi;
    // Only the pages that a thread's deepest stack needs are ever touched.
    UnwindStep steps[UNWIND_ROOM];
    UnwindFrame frames[UNWIND_ROOM];
    UnwindCheck checks[2 * UNWIND_ROOM];
} Unwinder;

// Prepares the unwinder for a new thread.
void unwinder_reset(Unwinder *unwinder);

static inline void unwinder_forget_stack(Unwinder *unwinder) {
    unwinder->depth = 0;
}

// Unwind tables can be wrong, and the top of a coroutine's stack can hold anything, so no address
// is read unchecked. A page is asked about once and then remembered.
bool unwinder_read(Unwinder *unwinder, uintptr_t address, uintptr_t *value);

// Moves the readable range so that it ends at or after `cfa`, and holds all that a cached rule can
// read below it, down to `floor` at most. Returns false if that is not readable.
bool unwinder_reach(Unwinder *unwinder, uintptr_t floor, uintptr_t cfa);
