// Starts each child suspended, and gives the collector time to put an agent into it. The collector
// does that, since a 32-bit parent cannot reach into a 64-bit child.
#include "agent/thread.h"
#include "agent/windows/hooks.h"
#include "agent/windows/locals.h"
#include "agent/windows/native.h"

enum {
    PATIENCE = 5000000 // microseconds
};

// Every documented way to create a process ends in this function.
static BOOL(WINAPI *original)(HANDLE token, const wchar_t *program, wchar_t *command,
                              void *process_security, void *thread_security, BOOL inherits,
                              DWORD flags, void *environment, const wchar_t *folder,
                              STARTUPINFOW *startup, PROCESS_INFORMATION *child, HANDLE *new_token);

static void announce(const PROCESS_INFORMATION *child, uint64_t since, const wchar_t *name) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    char text[MAX_PATH];
    WireExec notice = {since, child->dwProcessId, .pid = child->dwProcessId};
    ring_send(&thread->ring, WIRE_EXEC, &notice, sizeof notice, text,
              native_to_text(name, (size_t)lstrlenW(name), text, sizeof text));
    ring_await_reader(&thread->ring, PATIENCE);
    thread_leave(thread);
}

static BOOL WINAPI on_create(HANDLE token, const wchar_t *program, wchar_t *command,
                             void *process_security, void *thread_security, BOOL inherits,
                             DWORD flags, void *environment, const wchar_t *folder,
                             STARTUPINFOW *startup, PROCESS_INFORMATION *child, HANDLE *new_token) {
    WindowsLocal *local = locals_find();
    bool follows = session.recording && session.header->follow_children && !local->in_agent;
    uint64_t since = follows ? session_stamp(0) : 0;
    BOOL created = original(token, program, command, process_security, thread_security, inherits,
                            follows ? flags | CREATE_SUSPENDED : flags, environment, folder,
                            startup, child, new_token);
    if (!created || !follows)
        return created;
    DWORD last_error = locals_enter_agent(local);
    announce(child, since, program ? program : command);
    if (!(flags & CREATE_SUSPENDED))
        ResumeThread(child->hThread);
    locals_leave_agent(local, last_error);
    return created;
}

static SystemHook members[] = {
    {L"kernelbase.dll", "CreateProcessInternalW", (uintptr_t)on_create, .original = &original}};

SystemHooks child_hooks = {members, .count = COUNT_OF(members)};
