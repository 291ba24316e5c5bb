#include "agent/thread.h"
#include "agent/windows/hooks.h"
#include "agent/windows/locals.h"
#include "agent/windows/native.h"

static HRESULT(WINAPI *original)(HANDLE thread, const wchar_t *name);

static HRESULT WINAPI on_name(HANDLE thread, const wchar_t *name) {
    HRESULT result = original(thread, name);
    WindowsLocal *local = locals_find();
    if (FAILED(result) || !name || !session.recording || local->in_agent)
        return result;
    DWORD last_error = locals_enter_agent(local);
    char text[64];
    native_to_text(name, (size_t)lstrlenW(name), text, sizeof text);
    WireThread message = {session_process.key, GetThreadId(thread), false};
    thread_send(WIRE_THREAD_NAME, &message, sizeof message, text);
    locals_leave_agent(local, last_error);
    return result;
}

static SystemHook members[] = {
    {L"kernelbase.dll", "SetThreadDescription", (uintptr_t)on_name, &original, .optional = true}};

SystemHooks thread_name_hooks = {members, .count = COUNT_OF(members)};
