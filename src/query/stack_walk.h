// Walks a stack outwards one call at a time, inlined calls included.
#pragma once

#include "tape/catalog.h"

// One call in a stack: a symbol of its innermost frame. {stack, 0} is where a walk starts.
typedef struct {
    uint32_t stack;
    uint32_t symbol; // counted from the frame's innermost
} StackPosition;

// What the catalog knows about a call.
typedef struct {
    const char *function, *file; // NULL if unknown
    uint32_t line;               // 0 if unknown
    const char *module;          // the base name; NULL for generated code
    uint64_t offset;
    bool inlined;
} StackCall;

typedef enum {
    STACK_WHOLE,
    STACK_CUT,
    STACK_UNFINISHED
} StackEnding;

// False once a walk has passed the outermost call.
static inline bool stack_has_call(const TapeCatalog *catalog, StackPosition position) {
    return position.stack != 0 && catalog->stacks.items[position.stack].frame >= TAPE_FIRST_FRAME;
}

static inline const TapeFrame *stack_frame(const TapeCatalog *catalog, uint32_t stack) {
    return &catalog->frames.items[catalog->stacks.items[stack].frame];
}

// These three need a position that has a call.
static inline StackPosition stack_caller(const TapeCatalog *catalog, StackPosition position) {
    if (position.symbol + 1 < stack_frame(catalog, position.stack)->symbol_count)
        return (StackPosition){position.stack, position.symbol + 1};
    return (StackPosition){catalog->stacks.items[position.stack].parent, 0};
}

// Equal for the same call in different stacks, and never zero.
static inline uint64_t stack_call_id(const TapeCatalog *catalog, StackPosition position) {
    return (uint64_t)catalog->stacks.items[position.stack].frame << 32 | position.symbol;
}

// Parts of stack_call, for loops. NULL or 0 if unknown.
static inline const char *stack_function(const TapeCatalog *catalog, StackPosition position) {
    const TapeFrame *frame = stack_frame(catalog, position.stack);
    return frame->symbol_count
               ? catalog->symbols.items[frame->first_symbol + position.symbol].function
               : NULL;
}

static inline uint32_t stack_line(const TapeCatalog *catalog, StackPosition position) {
    const TapeFrame *frame = stack_frame(catalog, position.stack);
    return frame->symbol_count ? catalog->symbols.items[frame->first_symbol + position.symbol].line
                               : 0;
}

// Whether `inner` comes before `outer` on one walk.
static inline bool stack_is_inside(StackPosition inner, StackPosition outer) {
    return inner.stack != outer.stack ? inner.stack > outer.stack : inner.symbol < outer.symbol;
}

// The outermost named call of a stack inside `caller`. It is in stack 0 if there is none.
StackPosition stack_named_callee(const TapeCatalog *catalog, uint32_t stack, StackPosition caller);

StackCall stack_call(const TapeCatalog *catalog, StackPosition position);

StackEnding stack_ending(const TapeCatalog *catalog, uint32_t stack);

// Returns `module+0xoffset`, or the bare address of generated code, as a new string.
char *stack_call_address(const StackCall *call);
