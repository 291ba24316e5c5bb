// Hooks ntdll's calls on files, and the ways in which a program hears that an overlapped call has
// ended.
#include "agent/session.h"
#include "agent/windows/hooks.h"
#include "agent/windows/io_calls.h"
#include "agent/windows/locals.h"
#include "agent/windows/native.h"

#define TRANSFER_PARAMETERS                                                                        \
    HANDLE file, HANDLE event, void *routine, void *context, IO_STATUS_BLOCK *result,              \
        void *buffer, ULONG size, void *offset, void *key
#define TRANSFER_ARGUMENTS file, event, routine, context, result, buffer, size, offset, key

typedef NTSTATUS NTAPI Transfer(TRANSFER_PARAMETERS);

typedef struct {
    void *key, *context;
    IO_STATUS_BLOCK result;
} Completion;

static struct {
    Transfer *read, *write, *scatter, *gather;
    NTSTATUS(NTAPI *flush)(HANDLE, IO_STATUS_BLOCK *);
    NTSTATUS(NTAPI *flush_extended)(HANDLE, ULONG, void *, ULONG, IO_STATUS_BLOCK *);
    NTSTATUS(NTAPI *create)
    (HANDLE *, ACCESS_MASK, OBJECT_ATTRIBUTES *, void *, void *, ULONG, ULONG, ULONG, ULONG, void *,
     ULONG);
    NTSTATUS(NTAPI *open)(HANDLE *, ACCESS_MASK, OBJECT_ATTRIBUTES *, void *, ULONG, ULONG);
    NTSTATUS(NTAPI *close)(HANDLE);
    NTSTATUS(NTAPI *duplicate)(HANDLE, HANDLE, HANDLE, HANDLE *, ACCESS_MASK, ULONG, ULONG);
    NTSTATUS(NTAPI *dequeue)(HANDLE, void **, void **, IO_STATUS_BLOCK *, void *);
    NTSTATUS(NTAPI *dequeue_many)(HANDLE, Completion *, ULONG, ULONG *, void *, BOOLEAN);
    BOOL(WINAPI *await)(HANDLE, OVERLAPPED *, DWORD *, BOOL);
    BOOL(WINAPI *await_extended)(HANDLE, OVERLAPPED *, DWORD *, DWORD, BOOL);
} original;

// Both the context and the result are the program's OVERLAPPED, if it has given one.
static NTSTATUS transfer(Transfer *pass_on, WireCallKind kind, TRANSFER_PARAMETERS) {
    static _Atomic uint32_t said;
    if (!io_calls_wanted())
        return pass_on(TRANSFER_ARGUMENTS);
    const void *token = routine ? NULL : context ? context : event ? result : NULL;
    IoCall call = {.span = {.kind = kind, .token = (uintptr_t)token}, .handle = file};
    io_calls_begin(&call);
    NTSTATUS status = pass_on(TRANSFER_ARGUMENTS);
    ULONG_PTR moved = 0;
    if (status != STATUS_PENDING) {
        if (!NT_ERROR(status))
            io_calls_read(&moved, &result->Information, sizeof moved);
        io_calls_end(&call, moved, io_calls_error_of(status));
    } else if (!token) {
        io_calls_warn(&said, "it has overlapped calls whose end heaptape cannot follow");
    }
    return status;
}

static NTSTATUS NTAPI on_read(TRANSFER_PARAMETERS) {
    return transfer(original.read, WIRE_CALL_READ, TRANSFER_ARGUMENTS);
}

static NTSTATUS NTAPI on_write(TRANSFER_PARAMETERS) {
    return transfer(original.write, WIRE_CALL_WRITE, TRANSFER_ARGUMENTS);
}

static NTSTATUS NTAPI on_scatter(TRANSFER_PARAMETERS) {
    return transfer(original.scatter, WIRE_CALL_READ, TRANSFER_ARGUMENTS);
}

static NTSTATUS NTAPI on_gather(TRANSFER_PARAMETERS) {
    return transfer(original.gather, WIRE_CALL_WRITE, TRANSFER_ARGUMENTS);
}

// A call that has not begun is not ended either.
static void begin_if_wanted(IoCall *call, WireCallKind kind, HANDLE handle) {
    *call = (IoCall){.span.kind = kind, .handle = handle};
    if (io_calls_wanted())
        io_calls_begin(call);
}

static NTSTATUS end(IoCall *call, NTSTATUS status) {
    io_calls_end(call, 0, io_calls_error_of(status));
    return status;
}

static NTSTATUS NTAPI on_flush(HANDLE file, IO_STATUS_BLOCK *result) {
    IoCall call;
    begin_if_wanted(&call, WIRE_CALL_FLUSH, file);
    return end(&call, original.flush(file, result));
}

static NTSTATUS NTAPI on_flush_extended(HANDLE file, ULONG flags, void *parameters, ULONG size,
                                        IO_STATUS_BLOCK *result) {
    IoCall call;
    begin_if_wanted(&call, WIRE_CALL_FLUSH, file);
    return end(&call, original.flush_extended(file, flags, parameters, size, result));
}

// Winsock and the console open devices by the kernel's names. A program's paths start with \??\.
static bool is_programs_path(const OBJECT_ATTRIBUTES *attributes, bool accepted) {
    OBJECT_ATTRIBUTES copy;
    UNICODE_STRING name;
    if (!accepted && !(io_calls_read(&copy, attributes, sizeof copy) &&
                       io_calls_read(&name, copy.ObjectName, sizeof name)))
        return false;
    const UNICODE_STRING *path = attributes->ObjectName;
    if (!path || path->Length < sizeof(wchar_t))
        return false;
    // Its first and last letters stand for the rest.
    wchar_t letter;
    size_t count = path->Length / sizeof letter;
    if (!accepted && !(io_calls_read(&letter, path->Buffer, sizeof letter) &&
                       io_calls_read(&letter, path->Buffer + count - 1, sizeof letter)))
        return false;
    return attributes->RootDirectory ? path->Buffer[0] != '\\'
                                     : count > 4 && path->Buffer[1] == '?';
}

static NTSTATUS end_open(IoCall *call, NTSTATUS status, const HANDLE *file,
                         const OBJECT_ATTRIBUTES *attributes) {
    if (NT_SUCCESS(status))
        io_handles_forget(*file);
    if (call->generation == 0 || !is_programs_path(attributes, NT_SUCCESS(status)))
        return status;
    call->handle = NT_SUCCESS(status) ? *file : NULL;
    call->path = attributes;
    return end(call, status);
}

static NTSTATUS NTAPI on_create(HANDLE *file, ACCESS_MASK access, OBJECT_ATTRIBUTES *attributes,
                                void *result, void *size, ULONG flags, ULONG sharing,
                                ULONG disposition, ULONG options, void *extras, ULONG extras_size) {
    IoCall call;
    begin_if_wanted(&call, WIRE_CALL_OPEN, NULL);
    NTSTATUS status = original.create(file, access, attributes, result, size, flags, sharing,
                                      disposition, options, extras, extras_size);
    return end_open(&call, status, file, attributes);
}

static NTSTATUS NTAPI on_open(HANDLE *file, ACCESS_MASK access, OBJECT_ATTRIBUTES *attributes,
                              void *result, ULONG sharing, ULONG options) {
    IoCall call;
    begin_if_wanted(&call, WIRE_CALL_OPEN, NULL);
    NTSTATUS status = original.open(file, access, attributes, result, sharing, options);
    return end_open(&call, status, file, attributes);
}

// Most handles are no files, so only one that has been described is recorded.
static NTSTATUS NTAPI on_close(HANDLE handle) {
    uint64_t key = io_handles_recall(handle);
    io_handles_forget(handle);
    if (key == 0 || !io_calls_wanted())
        return original.close(handle);
    IoCall call = {.span = {.kind = WIRE_CALL_CLOSE, .object = key}};
    io_calls_begin(&call);
    return end(&call, original.close(handle));
}

// Forgetting a handle does no harm, so it does not matter which process has it.
static NTSTATUS NTAPI on_duplicate(HANDLE from, HANDLE handle, HANDLE to, HANDLE *copy,
                                   ACCESS_MASK access, ULONG attributes, ULONG options) {
    if (options & DUPLICATE_CLOSE_SOURCE)
        io_handles_forget(handle);
    NTSTATUS status = original.duplicate(from, handle, to, copy, access, attributes, options);
    HANDLE made = NULL;
    if (NT_SUCCESS(status) && copy && session.recording && io_calls_read(&made, copy, sizeof made))
        io_handles_forget(made);
    return status;
}

static NTSTATUS NTAPI on_dequeue(HANDLE port, void **key, void **context, IO_STATUS_BLOCK *result,
                                 void *patience) {
    NTSTATUS status = original.dequeue(port, key, context, result, patience);
    if (status == 0)
        io_calls_complete(*context, result->Information, result->Status);
    return status;
}

static NTSTATUS NTAPI on_dequeue_many(HANDLE port, Completion *entries, ULONG room, ULONG *count,
                                      void *patience, BOOLEAN alertable) {
    NTSTATUS status = original.dequeue_many(port, entries, room, count, patience, alertable);
    for (ULONG index = 0; status == 0 && index < *count; index++)
        io_calls_complete(entries[index].context, entries[index].result.Information,
                          entries[index].result.Status);
    return status;
}

static BOOL WINAPI on_await(HANDLE file, OVERLAPPED *overlapped, DWORD *size, BOOL waits) {
    BOOL succeeded = original.await(file, overlapped, size, waits);
    io_calls_review(overlapped);
    return succeeded;
}

static BOOL WINAPI on_await_extended(HANDLE file, OVERLAPPED *overlapped, DWORD *size,
                                     DWORD patience, BOOL alertable) {
    BOOL succeeded = original.await_extended(file, overlapped, size, patience, alertable);
    io_calls_review(overlapped);
    return succeeded;
}

#define NTDLL(name, member) L"ntdll.dll", name, (uintptr_t)on_##member, .original = &original.member

static SystemHook members[] = {
    {NTDLL("NtClose", close)},
    {NTDLL("NtDuplicateObject", duplicate)},
    {NTDLL("NtRemoveIoCompletion", dequeue)},
    {NTDLL("NtRemoveIoCompletionEx", dequeue_many)},
    {L"kernelbase.dll", "GetOverlappedResult", (uintptr_t)on_await, .original = &original.await},
    {L"kernelbase.dll", "GetOverlappedResultEx", (uintptr_t)on_await_extended,
     &original.await_extended, .optional = true},
    {NTDLL("NtCreateFile", create)},
    {NTDLL("NtOpenFile", open)},
    {NTDLL("NtReadFile", read)},
    {NTDLL("NtWriteFile", write)},
    {NTDLL("NtReadFileScatter", scatter)},
    {NTDLL("NtWriteFileGather", gather)},
    {NTDLL("NtFlushBuffersFile", flush)},
    {NTDLL("NtFlushBuffersFileEx", flush_extended), .optional = true}};

SystemHooks file_hooks = {members, .count = COUNT_OF(members)};
