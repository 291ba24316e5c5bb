#include "agent/linux/mapping_owners.h"

#include "agent/unwind/walk.h"

enum {
    MOST_LIBRARIES = 32,
    MOST_FUNCTIONS = 256,
    FRAMES_TO_SEARCH = 8
};

// Functions that map for whoever calls them. tcmalloc has its own, and the C library has sbrk.
static const char *const wrapper_names[] = {"mmap", "mmap64", "mremap", "sbrk"};

typedef struct {
    CodeRange extent; // empty if the place is vacant
    CodeRange wrappers[COUNT_OF(wrapper_names)];
} Library;

static Library libraries[MOST_LIBRARIES];
static CodeRange functions[MOST_FUNCTIONS], program;
static size_t function_count;

void mapping_owners_add_library(const DynamicImage *image, CodeRange extent, bool is_allocator) {
    Library *vacant = NULL;
    for (Library *library = libraries + MOST_LIBRARIES; library-- > libraries;) {
        // One that was in this place has been unloaded.
        if (code_range_holds(&extent, library->extent.start) ||
            code_range_holds(&library->extent, extent.start))
            library->extent = (CodeRange){0, 0};
        vacant = library->extent.size == 0 ? library : vacant;
    }
    if (!is_allocator || !vacant)
        return;
    for (size_t index = 0; index < COUNT_OF(wrapper_names); index++)
        vacant->wrappers[index] = dynamic_code(image, wrapper_names[index]);
    vacant->extent = extent;
}

void mapping_owners_add_function(CodeRange function) {
    if (function_count < MOST_FUNCTIONS)
        functions[function_count++] = function;
}

void mapping_owners_set_program(CodeRange extent) {
    program = extent;
}

static bool any_holds(const CodeRange *ranges, size_t count, uintptr_t address) {
    for (size_t index = 0; index < count; index++)
        if (code_range_holds(&ranges[index], address))
            return true;
    return false;
}

static const Library *library_at(uintptr_t address) {
    for (const Library *library = libraries; library < libraries + MOST_LIBRARIES; library++)
        if (code_range_holds(&library->extent, address))
            return library;
    return NULL;
}

// An address within each of the innermost calls, without the agent's. Returns how many.
static size_t find_callers(Unwinder *unwinder, const uintptr_t *frame,
                           uintptr_t callers[FRAMES_TO_SEARCH]) {
    StackChange change = walk_stack(unwinder, frame);
    uint32_t depth = change.added + change.kept;
    size_t count = 0;
    for (uint32_t index = 0; index < depth && count < FRAMES_TO_SEARCH; index++) {
        uintptr_t ip =
            index < change.added ? unwinder->steps[index].ip : unwinder->frames[depth - index].ip;
        if (!code_range_holds(&calls_agent_code, ip))
            callers[count++] = ip - 1;
    }
    return count;
}

bool mapping_owners_is_allocator(Unwinder *unwinder, const uintptr_t *frame) {
    const CallTarget *inside = thread_local_state.inside;
    if (inside && program.size > 0 && inside->code.start == program.start)
        return true;
    uintptr_t callers[FRAMES_TO_SEARCH];
    size_t count = find_callers(unwinder, frame, callers);
    for (size_t index = 0; index < count; index++)
        if (any_holds(functions, function_count, callers[index]))
            return true;
    for (size_t index = 0; index < count; index++) {
        const Library *library = library_at(callers[index]);
        if (!library || !any_holds(library->wrappers, COUNT_OF(wrapper_names), callers[index]))
            return library != NULL;
    }
    return false;
}
