// The malloc family, which the agent exports. Each passes the call on unchanged, then records it.
#include "agent/events.h"
#include "agent/linux/dynamic.h"
#include "agent/linux/hooks.h"
#include "agent/linux/modules.h"
#include "agent/linux/redirect.h"
#include "agent/linux/startup.h"

enum {
    PAGE = 4096
};

static struct {
    CallTarget malloc, free, calloc, realloc, reallocarray;
    CallTarget posix_memalign, aligned_alloc, memalign, valloc, pvalloc;
} next;

// The frame of the exported function that these are inlined into.
#define FRAME ((const uintptr_t *)__builtin_frame_address(0))
#define CALLER ((uintptr_t)__builtin_return_address(0))

static void resolve(CallTarget *target, const char *name) {
    target->function = dynamic_next(name);
    // The C library calls malloc for itself in many places, but never from its allocator.
    if (target->function != dynamic_in_libc(name))
        target->code = dynamic_extent_around(target->function);
}

void hooks_resolve_malloc(void) {
    resolve(&next.malloc, "malloc");
    resolve(&next.free, "free");
    resolve(&next.calloc, "calloc");
    resolve(&next.realloc, "realloc");
    resolve(&next.posix_memalign, "posix_memalign");
    resolve(&next.aligned_alloc, "aligned_alloc");
    resolve(&next.memalign, "memalign");
    resolve(&next.valloc, "valloc");
    resolve(&next.pvalloc, "pvalloc");
    next.reallocarray.function = dynamic_next("reallocarray");
    next.reallocarray.code = dynamic_extent_around(next.reallocarray.function);
}

// The hooks outlive a recording, so the two busiest have a short way past it, and past
// one without blocks.
static ALWAYS_INLINE bool is_idle(void) {
    if (LIKELY(session.recording))
        return session.sample_interval == WIRE_NO_HEAP;
    startup_ensure();
    return !session.recording;
}

static ALWAYS_INLINE bool is_from_loader(uintptr_t caller) {
    return code_range_holds(&startup.loader_code, caller);
}

static ALWAYS_INLINE Call enter(const CallTarget *target, uintptr_t caller) {
    startup_ensure();
    return call_enter(target, caller);
}

static ALWAYS_INLINE void *leave(Call call, void *block, size_t size, const uintptr_t *frame) {
    call_leave(call);
    if (LIKELY(block && call.counts))
        events_allocate((uintptr_t)block, size, frame);
    return block;
}

static ALWAYS_INLINE void *call_with_one(const CallTarget *target, size_t first) {
    return ((void *(*)(size_t))target->function)(first);
}

static ALWAYS_INLINE void *call_with_two(const CallTarget *target, size_t first, size_t second) {
    return ((void *(*)(size_t, size_t))target->function)(first, second);
}

// If the allocator aborts, the report of the dump finds the block in a register of this frame.
static ALWAYS_INLINE void pass_free(void *block) {
    ((void (*)(void *))next.free.function)(block);
    __asm__ volatile("" : : "b"(block));
}

static NEVER_INLINE void *malloc_fully(size_t size, const uintptr_t *frame) {
    bool idle = is_idle();
    if (UNLIKELY(is_from_loader(frame[1])))
        redirect_note_loader_call();
    if (UNLIKELY(idle))
        return call_with_one(&next.malloc, size);
    Call call = call_enter(&next.malloc, frame[1]);
    return leave(call, call_with_one(&next.malloc, size), size, frame);
}

static NEVER_INLINE void free_fully(void *block, uintptr_t caller) {
    bool idle = is_idle();
    if (UNLIKELY(is_from_loader(caller)))
        modules_note_loader_free(block);
    if (UNLIKELY(idle)) {
        ((void (*)(void *))next.free.function)(block);
        return;
    }
    Call call = call_enter(&next.free, caller);
    if (LIKELY(call.counts))
        events_free((uintptr_t)block);
    pass_free(block);
    call_leave(call);
}

// The usual calls have short ways, apart from the rest so that they save few registers.
static ALWAYS_INLINE void *pass_malloc(size_t size, const CallTarget *outer) {
    thread_local_state.inside = &next.malloc;
    void *block = call_with_one(&next.malloc, size);
    thread_local_state.inside = outer;
    return block;
}

AGENT_EXPORT void *malloc(size_t size) {
    const CallTarget *outer = thread_local_state.inside;
    if (outer) // as from operator new
        return code_range_holds(&outer->code, CALLER) ? pass_malloc(size, outer)
                                                      : malloc_fully(size, FRAME);
    if (UNLIKELY(is_from_loader(CALLER)))
        return malloc_fully(size, FRAME);
    if (session.sample_interval != 0)
        return sampler_passes(size) || session.sample_interval == WIRE_NO_HEAP
                   ? pass_malloc(size, NULL)
                   : malloc_fully(size, FRAME);
    if (UNLIKELY(!session.recording))
        return malloc_fully(size, FRAME);
    void *block = pass_malloc(size, NULL);
    if (LIKELY(block))
        events_allocate((uintptr_t)block, size, FRAME);
    return block;
}

static ALWAYS_INLINE bool free_at_once(void *block) {
    // The allocator is about to read the header, which is often cold. Recording hides that wait.
    __builtin_prefetch((const void *)((uintptr_t)block - sizeof(size_t)), 1);
    if (UNLIKELY(thread_local_state.inside || !events_free_at_once((uintptr_t)block)))
        return false;
    thread_local_state.inside = &next.free;
    pass_free(block);
    thread_local_state.inside = NULL;
    return true;
}

AGENT_EXPORT void free(void *block) {
    if (UNLIKELY(!block))
        return;
    bool is_usual = !is_from_loader(CALLER);
    if (is_usual && session.sample_interval != 0 && !sampler_may_know((uintptr_t)block))
        ((void (*)(void *))next.free.function)(block);
    else if (!is_usual || session.sample_interval != 0 || !free_at_once(block))
        free_fully(block, CALLER);
}

AGENT_EXPORT void *calloc(size_t count, size_t size) {
    Call call = enter(&next.calloc, CALLER);
    return leave(call, call_with_two(&next.calloc, count, size), count * size, FRAME);
}

AGENT_EXPORT void *realloc(void *old, size_t size) {
    Call call = enter(&next.realloc, CALLER);
    AgentThread *resizer = call.counts ? events_resize_begin((uintptr_t)old) : NULL;
    void *block = ((void *(*)(void *, size_t))next.realloc.function)(old, size);
    if (resizer)
        events_resize_end(resizer, (uintptr_t)old, block || size == 0);
    return leave(call, block, size, FRAME);
}

AGENT_EXPORT void *reallocarray(void *old, size_t count, size_t size) {
    Call call = enter(&next.reallocarray, CALLER);
    size_t total;
    bool overflows = __builtin_mul_overflow(count, size, &total);
    AgentThread *resizer = call.counts ? events_resize_begin((uintptr_t)old) : NULL;
    void *block = ((void *(*)(void *, size_t, size_t))next.reallocarray.function)(old, count, size);
    if (resizer)
        events_resize_end(resizer, (uintptr_t)old, block || (total == 0 && !overflows));
    return leave(call, block, total, FRAME);
}

AGENT_EXPORT int posix_memalign(void **block, size_t alignment, size_t size) {
    Call call = enter(&next.posix_memalign, CALLER);
    int failure =
        ((int (*)(void **, size_t, size_t))next.posix_memalign.function)(block, alignment, size);
    leave(call, failure ? NULL : *block, size, FRAME);
    return failure;
}

AGENT_EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    Call call = enter(&next.aligned_alloc, CALLER);
    return leave(call, call_with_two(&next.aligned_alloc, alignment, size), size, FRAME);
}

AGENT_EXPORT void *memalign(size_t alignment, size_t size) {
    Call call = enter(&next.memalign, CALLER);
    return leave(call, call_with_two(&next.memalign, alignment, size), size, FRAME);
}

AGENT_EXPORT void *valloc(size_t size) {
    Call call = enter(&next.valloc, CALLER);
    return leave(call, call_with_one(&next.valloc, size), size, FRAME);
}

AGENT_EXPORT void *pvalloc(size_t size) {
    Call call = enter(&next.pvalloc, CALLER);
    return leave(call, call_with_one(&next.pvalloc, size), (size + PAGE - 1) / PAGE * PAGE, FRAME);
}
