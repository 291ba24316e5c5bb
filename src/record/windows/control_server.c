// An asker is the handle of its pipe, all of whose bits fit in an int.
#include "base/memory.h"
#include "os/os.h"
#include "os/windows/security.h"
#include "os/windows/wide.h"
#include "record/windows/control_pipe.h"

enum {
    LISTENERS = 8,    // askers that can connect between two rounds; more wait for a pipe
    MOST_ASKERS = 256 // that are connected
};

typedef struct {
    HANDLE pipe;           // NULL if there is none
    OVERLAPPED connecting; // the system's, until an asker has come
    bool is_pending;
} Listener;

typedef struct {
    HANDLE pipe;
    bool has_asked;
    int file;
    ControlRequest request;
} Asker;

struct Control {
    ControlLink link;
    Listener listeners[LISTENERS];
    ARRAY_OF(Asker) askers;
};

// A reply fits in the pipe's buffer, so writing one never waits for its reader.
static bool start_listening(const Control *control, Listener *listener, DWORD flags) {
    SECURITY_ATTRIBUTES private = {sizeof private, security_private(), FALSE};
    *listener = (Listener){0};
    if (!private.lpSecurityDescriptor)
        return false;
    HANDLE pipe =
        CreateNamedPipeA(control->link.name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                         PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS,
                         PIPE_UNLIMITED_INSTANCES, 2 * sizeof(ControlReply),
                         2 * sizeof(ControlMessage), 0, &private);
    if (pipe == INVALID_HANDLE_VALUE)
        return false;
    listener->pipe = pipe;
    listener->is_pending =
        !ConnectNamedPipe(pipe, &listener->connecting) && GetLastError() == ERROR_IO_PENDING;
    return true;
}

Control *control_open(Error *error) {
    Control *control = memory_zeroed(1, sizeof *control);
    control->link.pid = os_process_id();
    if (!control_pipe_name(GetCurrentProcess(), &control->link) ||
        !start_listening(control, &control->listeners[0], FILE_FLAG_FIRST_PIPE_INSTANCE)) {
        char *cause = wide_error_text(GetLastError());
        error_set(error, "cannot create a named pipe: %s.", cause);
        free(cause);
        free(control);
        return NULL;
    }
    for (size_t index = 1; index < LISTENERS; index++)
        start_listening(control, &control->listeners[index], 0);
    return control;
}

ControlLink control_own_link(const Control *control) {
    return control->link;
}

static void forget(Control *control, size_t index) {
    Asker *askers = control->askers.items;
    memmove(askers + index, askers + index + 1, (--control->askers.count - index) * sizeof *askers);
}

static void dismiss(Control *control, size_t index) {
    const Asker *asker = &control->askers.items[index];
    if (asker->file >= 0)
        os_file_close(asker->file);
    CloseHandle(asker->pipe);
    forget(control, index);
}

// Returns once the system has let go of `operation`.
static bool settle(HANDLE pipe, OVERLAPPED *operation, DWORD *count) {
    if (!HasOverlappedIoCompleted(operation))
        CancelIoEx(pipe, operation);
    return GetOverlappedResult(pipe, operation, count, TRUE);
}

void control_close(Control *control) {
    for (size_t index = 0; index < LISTENERS; index++) {
        Listener *listener = &control->listeners[index];
        if (listener->is_pending)
            settle(listener->pipe, &listener->connecting, &(DWORD){0});
        if (listener->pipe)
            CloseHandle(listener->pipe);
    }
    while (control->askers.count > 0)
        dismiss(control, control->askers.count - 1);
    free(control->askers.items);
    free(control);
}

static bool finish(HANDLE pipe, BOOL is_done, OVERLAPPED *operation, DWORD size) {
    DWORD count;
    return (is_done || GetLastError() == ERROR_IO_PENDING) &&
           GetOverlappedResult(pipe, operation, &count, TRUE) && count == size;
}

static void send_reply(HANDLE pipe, const ControlReply *reply) {
    OVERLAPPED writing = {0};
    finish(pipe, WriteFile(pipe, reply, sizeof *reply, NULL, &writing), &writing, sizeof *reply);
}

static bool asker_is_administrator(HANDLE pipe) {
    HANDLE token;
    if (!ImpersonateNamedPipeClient(pipe))
        return false;
    bool known = OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, TRUE, &token);
    RevertToSelf();
    if (!known)
        return false;
    bool is_administrator = security_is_administrator(token);
    CloseHandle(token);
    return is_administrator;
}

// Returns NULL on failure. Only an administrator is believed that a handle of ours is its gift.
static HANDLE take_handle(HANDLE pipe, const ControlMessage *message) {
    HANDLE named = ULongToHandle(message->file), copy = NULL;
    if (message->is_given)
        return asker_is_administrator(pipe) ? named : NULL;
    ULONG pid;
    HANDLE process = GetNamedPipeClientProcessId(pipe, &pid)
                         ? OpenProcess(PROCESS_DUP_HANDLE, FALSE, pid)
                         : NULL;
    if (!process)
        return NULL;
    bool copied = DuplicateHandle(process, named, GetCurrentProcess(), &copy, 0, FALSE,
                                  DUPLICATE_SAME_ACCESS);
    CloseHandle(process);
    return copied ? copy : NULL;
}

// Tells the asker of a failure.
static bool take_file(Asker *asker, const ControlMessage *message) {
    static const ControlReply demand = {.verdict = CONTROL_GIVE_FILE};
    static const ControlReply refusal = {
        .verdict = CONTROL_FAILED,
        .text = {"the recording cannot write to that file. Give -o a regular one."}};
    HANDLE file = take_handle(asker->pipe, message);
    // A pipe could hold up every other file.
    if (file && GetFileType(file) == FILE_TYPE_DISK)
        asker->file = handles_to_descriptor(file);
    else if (file)
        CloseHandle(file);
    if (asker->file < 0)
        send_reply(asker->pipe, file || message->is_given ? &refusal : &demand);
    return asker->file >= 0;
}

// Returns false for an asker that is not worth waiting for.
static bool receive(Asker *asker) {
    DWORD waiting;
    if (!PeekNamedPipe(asker->pipe, NULL, 0, NULL, &waiting, NULL))
        return false;
    if (waiting == 0 || asker->has_asked)
        return true;
    ControlMessage message;
    OVERLAPPED reading = {0};
    if (!finish(asker->pipe, ReadFile(asker->pipe, &message, sizeof message, NULL, &reading),
                &reading, sizeof message) ||
        (message.file != 0 && !take_file(asker, &message)))
        return false;
    asker->request = message.request;
    asker->request.label[WIRE_MAX_LABEL] = '\0';
    return asker->has_asked = true;
}

// While nobody asks, this makes no call to the system.
void control_listen(Control *control) {
    for (size_t index = 0; index < LISTENERS && control->askers.count < MOST_ASKERS; index++) {
        Listener *listener = &control->listeners[index];
        if (listener->is_pending && !HasOverlappedIoCompleted(&listener->connecting))
            continue;
        if (listener->pipe)
            ARRAY_PUSH(control->askers, (Asker){.pipe = listener->pipe, .file = -1});
        start_listening(control, listener, 0);
    }
    for (size_t index = control->askers.count; index-- > 0;)
        if (!receive(&control->askers.items[index]))
            dismiss(control, index);
}

void control_answer(Control *control, ControlHandler *handle, void *context) {
    for (size_t index = 0; index < control->askers.count;) {
        const Asker *asker = &control->askers.items[index];
        if (!asker->has_asked) {
            index++;
        } else if (!PeekNamedPipe(asker->pipe, NULL, 0, NULL, NULL, NULL)) {
            // One that has given up has told its user that nothing was done.
            dismiss(control, index);
        } else {
            handle(context, &asker->request, asker->file, HandleToLong(asker->pipe));
            forget(control, index);
        }
    }
}

// Unlike DisconnectNamedPipe, closing leaves the reply in the pipe.
void control_reply(int asker, const ControlReply *reply) {
    send_reply(LongToHandle(asker), reply);
    CloseHandle(LongToHandle(asker));
}
