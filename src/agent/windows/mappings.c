// A commit replaces that part of its reservation, and a decommit is a reservation again.
#include "agent/windows/mappings.h"

#include "agent/windows/frames.h"
#include "agent/windows/heaps.h"
#include "agent/windows/hooks.h"
#include "agent/windows/locals.h"
#include "agent/windows/modules.h"
#include "agent/windows/native.h"

enum {
    // With MEM_RELEASE, these leave the addresses reserved. Older headers lack them.
    COALESCE_PLACEHOLDERS = 1,
    PRESERVE_PLACEHOLDER = 2
};

static struct {
    NTSTATUS(NTAPI *allocate_extended)
    (HANDLE process, void **address, SIZE_T *size, ULONG type, ULONG protection, void *parameters,
     ULONG count);
    NTSTATUS(NTAPI *free)(HANDLE process, void **address, SIZE_T *size, ULONG type);
} original;

typedef struct {
    uintptr_t address, heap;
    bool committed;
} Change;

// Without a frame, the mapping has no stack.
static void send_mapping(uintptr_t argument, size_t size, const uintptr_t *frame) {
    const Change *change = (const Change *)argument;
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    WireMapping mapping = {.kind =
                               (change->heap ? WIRE_MAPPED_HEAP_RESERVED : WIRE_MAPPED_RESERVED) +
                               change->committed};
    if (change->heap)
        heaps_use(thread, change->heap);
    ring_send(&thread->ring, WIRE_MAPPING, &mapping, sizeof mapping, "", 0);
    if (frame)
        events_write_allocation(thread, WIRE_MAP, change->address, size, frame);
    else
        events_write_stackless(thread, WIRE_MAP, change->address, size);
    thread_leave(thread);
}

static bool query(uintptr_t address, const void *reservation, MEMORY_BASIC_INFORMATION *part) {
    return VirtualQuery((const void *)address, part, sizeof *part) && part->State != MEM_FREE &&
           (!reservation || part->AllocationBase == reservation);
}

CodeRange mappings_describe(uintptr_t heap, uintptr_t address) {
    MEMORY_BASIC_INFORMATION part;
    if (!query(address, NULL, &part))
        return (CodeRange){0};
    CodeRange whole = {(uintptr_t)part.AllocationBase, 0};
    for (; query(whole.start + whole.size, (const void *)whole.start, &part);
         whole.size += part.RegionSize)
        send_mapping((uintptr_t) &
                         (Change){whole.start + whole.size, heap, part.State == MEM_COMMIT},
                     part.RegionSize, NULL);
    return whole;
}

// A new heap's memory is described once it has a handle. An exception may have left a heap behind
// the agent's back, which a call of VirtualAlloc or VirtualFree shows: ntdll uses neither.
static WindowsLocal *enter(HANDLE process, uintptr_t caller) {
    if (!session.recording || !session.record_mappings)
        return NULL;
    WindowsLocal *local = locals_find();
    if (!local->in_agent && local->heap != 0 && !code_range_holds(&modules_ntdll, caller) &&
        modules_is_kernel(modules_base_at(caller)))
        local->heap = 0;
    if (local->in_agent || local->heap == HEAPS_NEW_ONE)
        return NULL;
    DWORD last_error = *locals_last_error();
    bool is_own = process == GetCurrentProcess() || GetProcessId(process) == GetCurrentProcessId();
    *locals_last_error() = last_error;
    return is_own ? local : NULL;
}

static void note_mapping(WindowsLocal *local, const void *address, size_t size, bool committed) {
    DWORD last_error = locals_enter_agent(local);
    frames_call((uintptr_t) & (Change){(uintptr_t)address, local->heap, committed}, size,
                send_mapping);
    locals_leave_agent(local, last_error);
}

static ALWAYS_INLINE NTSTATUS note_allocation(NTSTATUS status, HANDLE process, void **address,
                                              const SIZE_T *size, ULONG type, uintptr_t caller) {
    WindowsLocal *local =
        NT_SUCCESS(status) && (type & (MEM_COMMIT | MEM_RESERVE)) ? enter(process, caller) : NULL;
    if (local)
        note_mapping(local, *address, *size, type & MEM_COMMIT);
    return status;
}

static NTSTATUS NTAPI on_allocate(HANDLE process, void **address, ULONG_PTR zero_bits, SIZE_T *size,
                                  ULONG type, ULONG protection) {
    return note_allocation(native.allocate(process, address, zero_bits, size, type, protection),
                           process, address, size, type, CALLER);
}

static NTSTATUS NTAPI on_allocate_extended(HANDLE process, void **address, SIZE_T *size, ULONG type,
                                           ULONG protection, void *parameters, ULONG count) {
    return note_allocation(
        original.allocate_extended(process, address, size, type, protection, parameters, count),
        process, address, size, type, CALLER);
}

// A size of 0 stands for the rest of the reservation, which only the system knows.
static size_t size_of_rest(WindowsLocal *local, uintptr_t address) {
    DWORD last_error = locals_enter_agent(local);
    MEMORY_BASIC_INFORMATION part = {0};
    size_t size = 0;
    for (const void *reservation = NULL; query(address + size, reservation, &part);
         reservation = part.AllocationBase)
        size += part.RegionSize;
    locals_leave_agent(local, last_error);
    return size;
}

static NTSTATUS NTAPI on_free(HANDLE process, void **address, SIZE_T *size, ULONG type) {
    WindowsLocal *local = address && size ? enter(process, CALLER) : NULL;
    if (!local)
        return original.free(process, address, size, type);
    size_t rest = *size == 0 ? size_of_rest(local, (uintptr_t)*address) : 0;
    // Of two equal stamps, this one is the later.
    uint64_t since = session_stamp(WIRE_MAP) | WIRE_KIND_MASK;
    NTSTATUS status = original.free(process, address, size, type);
    if (NT_SUCCESS(status) &&
        (type & (MEM_DECOMMIT | COALESCE_PLACEHOLDERS | PRESERVE_PLACEHOLDER))) {
        note_mapping(local, *address, rest ? rest : *size, false);
    } else if (NT_SUCCESS(status)) {
        DWORD last_error = locals_enter_agent(local);
        WireMapping gone = {(uintptr_t)*address, rest ? rest : *size, .since = since};
        thread_send(WIRE_MAPPING, &gone, sizeof gone, "");
        locals_leave_agent(local, last_error);
    }
    return status;
}

static SystemHook members[] = {
    {L"ntdll.dll", "NtFreeVirtualMemory", (uintptr_t)on_free, .original = &original.free},
    {L"ntdll.dll", "NtAllocateVirtualMemory", (uintptr_t)on_allocate, .original = &native.allocate},
    {L"ntdll.dll", "NtAllocateVirtualMemoryEx", (uintptr_t)on_allocate_extended,
     &original.allocate_extended, .optional = true}};

SystemHooks mapping_hooks = {members, .count = COUNT_OF(members)};
