#include "agent/windows/io_calls.h"

#include "agent/io.h"
#include "agent/windows/frames.h"
#include "agent/windows/locals.h"
#include "agent/windows/native.h"

#include <string.h>

bool io_calls_wanted(void) {
    return session.recording && session.record_io && !locals_find()->in_agent;
}

static void send_with_stack(uintptr_t argument, size_t unused, const uintptr_t *frame) {
    (void)unused;
    IoCall *call = (IoCall *)argument;
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    io_send_stack(thread, frame);
    if (call->span.part == WIRE_CALL_ISSUED)
        call->span.since = session_stamp(0);
    io_send_call(thread, &call->span, &call->peer);
    thread_leave(thread);
}

static void send_completion(WireCall span) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    span.part = WIRE_CALL_COMPLETED;
    io_send_call(thread, &span, NULL);
    thread_leave(thread);
}

static void look(IoCall *call) {
    Described found = io_handles_find(call->handle, call->is_socket);
    call->span.object = found.key;
    call->may_change = found.may_change;
}

// An overlapped call is sent first, since another thread may hear of its end before it returns.
void io_calls_begin(IoCall *call) {
    WindowsLocal *local = locals_find();
    DWORD last_error = locals_enter_agent(local);
    call->generation = session.recording;
    call->may_change = call->span.object == 0;
    if (call->handle)
        look(call);
    if (call->span.token != 0) {
        call->span.part = WIRE_CALL_ISSUED;
        frames_call((uintptr_t)call, 0, send_with_stack);
    } else {
        call->span.since = session_stamp(0);
    }
    locals_leave_agent(local, last_error);
}

void io_calls_end(IoCall *call, uint64_t size, uint32_t error) {
    if (!session.recording || call->generation != session.recording)
        return;
    call->span.until = session_stamp(0);
    call->span.size = size;
    call->span.error = error;
    WindowsLocal *local = locals_find();
    DWORD last_error = locals_enter_agent(local);
    if (call->span.token != 0) {
        send_completion(call->span);
    } else {
        if (call->may_change && call->handle)
            look(call);
        else if (call->path)
            call->span.object = io_handles_name_path(call->path);
        frames_call((uintptr_t)call, 0, send_with_stack);
    }
    locals_leave_agent(local, last_error);
}

void io_calls_complete(const void *token, uint64_t size, NTSTATUS status) {
    if (!token || status == STATUS_PENDING || !io_calls_wanted())
        return;
    WindowsLocal *local = locals_find();
    DWORD last_error = locals_enter_agent(local);
    send_completion((WireCall){.until = session_stamp(0),
                               .size = NT_ERROR(status) ? 0 : size,
                               .token = (uintptr_t)token,
                               .error = io_calls_error_of(status)});
    locals_leave_agent(local, last_error);
}

void io_calls_review(const OVERLAPPED *overlapped) {
    IO_STATUS_BLOCK result;
    if (io_calls_wanted() && io_calls_read(&result, overlapped, sizeof result))
        io_calls_complete(overlapped, result.Information, result.Status);
}

void io_calls_warn(_Atomic uint32_t *said, const char *cause) {
    if (atomic_exchange(said, session.generation) == session.generation)
        return;
    WindowsLocal *local = locals_find();
    DWORD last_error = locals_enter_agent(local);
    thread_send_blind_spot(WIRE_BLIND_IO, cause);
    locals_leave_agent(local, last_error);
}

uint32_t io_calls_error_of(NTSTATUS status) {
    uint32_t error = NT_SUCCESS(status) ? 0 : native.error_of(status);
    return error == ERROR_HANDLE_EOF ? 0 : error;
}

bool io_calls_read(void *copy, const void *source, size_t size) {
    const NT_TIB *stack = (const NT_TIB *)locals_environment();
    uintptr_t start = (uintptr_t)source, end = (uintptr_t)stack->StackBase;
    if (start >= (uintptr_t)stack->StackLimit && start < end && size <= end - start) {
        memcpy(copy, source, size);
        return true;
    }
    return NT_SUCCESS(native.read_memory(GetCurrentProcess(), source, copy, size, NULL));
}
