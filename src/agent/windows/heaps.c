// The hooks on ntdll's heap functions. Every allocator of the system and of both C runtimes ends in
// these. Each passes the call on unchanged, and records it.
#include "agent/windows/heaps.h"

#include "agent/windows/frames.h"
#include "agent/windows/gate.h"
#include "agent/windows/heap_walk.h"
#include "agent/windows/hooks.h"
#include "agent/windows/locals.h"
#include "agent/windows/modules.h"

#include <string.h>

enum {
    CREATOR_DEPTH = 12
};

static struct {
    void *(NTAPI *allocate)(HANDLE heap, ULONG flags, SIZE_T size);
    void *(NTAPI *reallocate)(HANDLE heap, ULONG flags, void *block, SIZE_T size);
    ULONG(NTAPI *free)(HANDLE heap, ULONG flags, void *block);
    HANDLE(NTAPI *create)
    (ULONG flags, void *base, SIZE_T reserve, SIZE_T commit, void *lock, void *parameters);
    HANDLE(NTAPI *destroy)(HANDLE heap);
} original;

void heaps_send(AgentThread *thread, uintptr_t heap, WireHeapNews news, const char *creator) {
    ring_send(&thread->ring, WIRE_SYSTEM_HEAP, &(WireHeap){heap, news, 0}, sizeof(WireHeap),
              creator, strlen(creator));
    thread->heap = heap;
}

// Returns NULL for a call that the heap makes for itself, as a reallocation may. An exception can
// skip `leave`, so a call from outside ntdll always counts.
static ALWAYS_INLINE WindowsLocal *enter(uintptr_t heap, uintptr_t caller) {
    WindowsLocal *local = locals_find();
    if (UNLIKELY(local->in_agent ||
                 (local->heap != 0 && (code_range_holds(&modules_ntdll, caller) ||
                                       code_range_holds(&modules_agent, caller)))))
        return NULL;
    gate_pass(local, heap);
    return local;
}

// Foreign code that ran meanwhile may have used a heap: an exception's handler, a heap's own commit
// routine, or the page heap's verifier.
static ALWAYS_INLINE void come_back(WindowsLocal *local, HANDLE heap) {
    if (LIKELY(local))
        local->heap = (uintptr_t)heap;
}

static ALWAYS_INLINE void leave(WindowsLocal *local) {
    if (LIKELY(local))
        local->heap = 0;
}

static ALWAYS_INLINE bool records(const WindowsLocal *local) {
    return local && session.recording && session.sample_interval != WIRE_NO_HEAP;
}

static void send_allocation(uintptr_t block, size_t size, const uintptr_t *frame) {
    AgentThread *thread = thread_enter();
    if (UNLIKELY(!thread))
        return;
    heaps_use(thread, locals_find()->heap);
    events_write_allocation(thread, WIRE_ALLOCATE, block, size, frame);
    thread_leave(thread);
}

static ALWAYS_INLINE void note_allocation(WindowsLocal *local, void *block, size_t size) {
    if (UNLIKELY(!block || !records(local)))
        return;
    DWORD last_error = locals_enter_agent(local);
    if (session.sample_interval == 0 || sampler_choose((uintptr_t)block, size))
        frames_call((uintptr_t)block, size, send_allocation);
    locals_leave_agent(local, last_error);
}

static ALWAYS_INLINE void note_short(WindowsLocal *local, WireKind kind, uintptr_t value) {
    DWORD last_error = locals_enter_agent(local);
    AgentThread *thread = thread_enter();
    if (LIKELY(thread)) {
        heaps_use(thread, local->heap);
        events_write_short(thread, kind, value);
        thread_leave(thread);
    }
    locals_leave_agent(local, last_error);
}

static ALWAYS_INLINE bool is_recorded(const WindowsLocal *local, void *block) {
    return block && records(local) &&
           (session.sample_interval == 0 || sampler_forget((uintptr_t)block));
}

static void *NTAPI on_allocate(HANDLE heap, ULONG flags, SIZE_T size) {
    WindowsLocal *local = enter((uintptr_t)heap, CALLER);
    void *block = original.allocate(heap, flags, size);
    come_back(local, heap);
    note_allocation(local, block, size);
    leave(local);
    return block;
}

static ULONG NTAPI on_free(HANDLE heap, ULONG flags, void *block) {
    WindowsLocal *local = enter((uintptr_t)heap, CALLER);
    if (LIKELY(is_recorded(local, block)))
        note_short(local, WIRE_FREE, (uintptr_t)block);
    ULONG freed = original.free(heap, flags, block);
    leave(local);
    return freed;
}

static void *NTAPI on_reallocate(HANDLE heap, ULONG flags, void *old, SIZE_T size) {
    WindowsLocal *local = enter((uintptr_t)heap, CALLER);
    bool recorded = is_recorded(local, old);
    if (recorded)
        note_short(local, WIRE_RESIZE_BEGIN, (uintptr_t)old);
    void *block = original.reallocate(heap, flags, old, size);
    come_back(local, heap);
    if (recorded && !block && session.sample_interval != 0)
        sampler_remember((uintptr_t)old);
    if (recorded)
        note_short(local, WIRE_RESIZE_END, block != NULL);
    note_allocation(local, block, size);
    leave(local);
    return block;
}

static const char *find_creator(void) {
    void *frames[CREATOR_DEPTH];
    size_t count = RtlCaptureStackBackTrace(0, CREATOR_DEPTH, frames, NULL);
    for (size_t index = 0; index < count; index++) {
        uintptr_t base = modules_base_at((uintptr_t)frames[index]);
        if (base != 0 && base != modules_agent.start && base != modules_ntdll.start &&
            !modules_is_kernel(base))
            return modules_name_at(base);
    }
    return modules_name_at(modules_ntdll.start);
}

static void note_heap(WindowsLocal *local, HANDLE heap, WireHeapNews news) {
    DWORD last_error = locals_enter_agent(local);
    AgentThread *thread = thread_enter();
    if (thread) {
        heaps_send(thread, (uintptr_t)heap, news, news == WIRE_HEAP_CREATED ? find_creator() : "");
        thread_leave(thread);
    }
    if (news == WIRE_HEAP_CREATED)
        heap_walk_new(heap);
    locals_leave_agent(local, last_error);
}

static HANDLE NTAPI on_create(ULONG flags, void *base, SIZE_T reserve, SIZE_T commit, void *lock,
                              void *parameters) {
    WindowsLocal *local = enter(HEAPS_NEW_ONE, CALLER);
    HANDLE heap = original.create(flags, base, reserve, commit, lock, parameters);
    if (local && heap && session.recording)
        note_heap(local, heap, WIRE_HEAP_CREATED);
    leave(local);
    return heap;
}

// The process's own heap cannot be destroyed.
static HANDLE NTAPI on_destroy(HANDLE heap) {
    WindowsLocal *local = enter((uintptr_t)heap, CALLER);
    if (local && heap)
        gate_await_visitor(local, (uintptr_t)heap);
    if (local && heap && session.recording && heap != GetProcessHeap())
        note_heap(local, heap, WIRE_HEAP_DESTROYED);
    HANDLE left = original.destroy(heap);
    leave(local);
    return left;
}

static SystemHook members[] = {
    {L"ntdll.dll", "RtlFreeHeap", (uintptr_t)on_free, .original = &original.free},
    {L"ntdll.dll", "RtlDestroyHeap", (uintptr_t)on_destroy, .original = &original.destroy},
    {L"ntdll.dll", "RtlReAllocateHeap", (uintptr_t)on_reallocate, .original = &original.reallocate},
    {L"ntdll.dll", "RtlCreateHeap", (uintptr_t)on_create, .original = &original.create},
    {L"ntdll.dll", "RtlAllocateHeap", (uintptr_t)on_allocate, .original = &original.allocate}};

SystemHooks heap_hooks = {members, .count = COUNT_OF(members)};
