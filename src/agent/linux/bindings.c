// Records calls of redirected and hooked entry points, by the description in their table.
#include "agent/events.h"
#include "agent/linux/entry_points.h"
#include "agent/linux/modules.h"
#include "agent/linux/redirect.h"
#include "agent/linux/startup.h"
#include "agent/linux/thunks.h"

#include <string.h>

enum {
    PAGE = 4096
};

extern const char thunks[];
uintptr_t bindings_call(const uintptr_t arguments[6], uint32_t number, const uintptr_t *frame);

static Binding bindings[THUNK_COUNT];
static size_t binding_count;

static uintptr_t thunk_of(const Binding *binding) {
    return (uintptr_t)(thunks + (binding - bindings) * THUNK_SIZE);
}

uintptr_t bindings_find(uintptr_t function, const char *name) {
    for (const Binding *binding = bindings; binding < bindings + binding_count; binding++)
        if (binding->target.function == function && strcmp(binding->entry->name, name) == 0)
            return thunk_of(binding);
    return 0;
}

uintptr_t bindings_add(const Binding *binding) {
    // A library that is loaded again in the same place gets its old thunks back.
    uintptr_t thunk = bindings_find(binding->target.function, binding->entry->name);
    if (thunk == 0 && binding_count == THUNK_COUNT)
        return 0;
    Binding *place = &bindings[thunk ? (thunk - (uintptr_t)thunks) / THUNK_SIZE : binding_count++];
    Binding whole = *binding;
    whole.original = binding->target.function;
    *place = whole;
    return thunk_of(place);
}

uintptr_t *bindings_original(uintptr_t thunk) {
    return &bindings[(thunk - (uintptr_t)thunks) / THUNK_SIZE].original;
}

bool calls_is_in_operator_new(uintptr_t address) {
    for (const Binding *binding = bindings; binding < bindings + binding_count; binding++)
        if (binding->entry < entry_points + entry_point_new_count &&
            binding->target.code.start == binding->target.function &&
            code_range_holds(&binding->target.code, address))
            return true;
    return false;
}

static uintptr_t call_original(const Binding *binding, const uintptr_t arguments[6]) {
    typedef uintptr_t Function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
    return ((Function *)binding->original)(arguments[0], arguments[1], arguments[2], arguments[3],
                                           arguments[4], arguments[5]);
}

// SIZE_MAX if the product overflows.
static size_t requested_size(const EntryPoint *entry, const uintptr_t arguments[6]) {
    size_t size = entry->size ? arguments[entry->size - 1] : 0;
    if (entry->count && __builtin_mul_overflow(size, arguments[entry->count - 1], &size))
        return SIZE_MAX;
    return entry->kind == ENTRY_ALLOCATE_PAGES ? (size + PAGE - 1) / PAGE * PAGE : size;
}

static bool free_visited(const void *heap, const void *area, void *block, size_t size,
                         void *context) {
    (void)heap, (void)area, (void)size, (void)context;
    if (block)
        events_free((uintptr_t)block);
    return true;
}

// Returns what events_resize_begin does, or NULL.
static AgentThread *record_before(const Binding *binding, uintptr_t old) {
    typedef bool Visit(uintptr_t heap, bool blocks, __typeof__(free_visited) *visitor, void *);
    if (binding->entry->kind == ENTRY_FREE)
        events_free(old);
    else if (binding->entry->kind != ENTRY_DESTROY_HEAP)
        return events_resize_begin(old);
    else if (binding->visit_blocks)
        ((Visit *)binding->visit_blocks)(old, true, free_visited, NULL);
    return NULL;
}

// Ends a resize, and returns the new block, if there is one.
static uintptr_t record_after(EntryKind kind, const uintptr_t arguments[6], uintptr_t old,
                              AgentThread *resizer, uintptr_t result, size_t *size) {
    bool freed = result != 0;
    switch (kind) {
    case ENTRY_FREE:
    case ENTRY_DESTROY_HEAP:
        return 0;
    case ENTRY_ALLOCATE_THROUGH:
        return (int)result == 0 ? *(const uintptr_t *)arguments[0] : 0;
    case ENTRY_COPY_STRING:
        *size = result ? strlen((const char *)result) + 1 : 0;
        return result;
    case ENTRY_RESIZE:
    case ENTRY_RESIZE_OR_FREE:
        freed |= *size == 0 || kind == ENTRY_RESIZE_OR_FREE;
        break;
    case ENTRY_RESIZE_IN_PLACE:
        freed = result >= *size;
        result = freed ? old : 0;
        break;
    default:
        break;
    }
    if (resizer)
        events_resize_end(resizer, old, freed);
    return result;
}

// The loader uses a program's own malloc in place of the agent's.
static void note_loader_call(const EntryPoint *entry, uintptr_t old) {
    if (entry->kind == ENTRY_FREE && old)
        modules_note_loader_free((const void *)old);
    else if (entry->kind == ENTRY_ALLOCATE && entry->count == 0)
        redirect_note_loader_call();
}

// After a new_handler has run, a linked operator new may get its block from an entry point, through
// code that nothing tells from the handler's. That call has counted the block.
static bool is_counted_already(const Binding *binding, Call call, uintptr_t block) {
    bool is_linked = binding->original != binding->target.function;
    bool counted = block == thread_local_state.inner_block;
    thread_local_state.inner_block = call.outer && is_linked ? block : 0;
    return counted;
}

static NEVER_INLINE uintptr_t call_fully(const Binding *binding, const uintptr_t arguments[6],
                                         const uintptr_t *frame) {
    const EntryPoint *entry = binding->entry;
    uintptr_t old = entry->block ? arguments[entry->block - 1] : 0;
    if (UNLIKELY(code_range_holds(&startup.loader_code, frame[1])))
        note_loader_call(entry, old);
    Call call = call_enter(&binding->target, frame[1]);
    thread_local_state.inner_block = 0;
    AgentThread *resizer = old && call.counts ? record_before(binding, old) : NULL;
    // A heap is itself a block, which the allocator made and now frees through its entry points.
    if (entry->kind == ENTRY_DESTROY_HEAP)
        call_leave(call);
    uintptr_t result = call_original(binding, arguments);
    call_leave(call);
    if (call.counts) {
        size_t size = requested_size(entry, arguments);
        uintptr_t block = record_after(entry->kind, arguments, old, resizer, result, &size);
        if (block && !is_counted_already(binding, call, block))
            events_allocate(block, size, frame);
    }
    return result;
}

// The short way is for what operator new mostly is.
uintptr_t bindings_call(const uintptr_t arguments[6], uint32_t number, const uintptr_t *frame) {
    const Binding *binding = &bindings[number];
    const EntryPoint *entry = binding->entry;
    if (entry->kind != ENTRY_ALLOCATE || entry->size != 1 || entry->count != 0 ||
        thread_local_state.inside || code_range_holds(&startup.loader_code, frame[1]))
        return call_fully(binding, arguments, frame);
    thread_local_state.inside = &binding->target;
    thread_local_state.inner_block = 0;
    uintptr_t block = call_original(binding, arguments);
    thread_local_state.inside = NULL;
    if (LIKELY(block && block != thread_local_state.inner_block))
        events_allocate(block, arguments[0], frame);
    return block;
}
