#include "agent/system.h"

#include "agent/windows/modules.h"
#include "agent/windows/native.h"
#include "wire/windows/clock.h"

#include <string.h>

enum {
    THREAD_NAME_INFORMATION = 38,
    NAME_ROOM = 64,
    LONGEST_PROGRAM_NAME = 255
};

void *system_allocate(size_t size) {
    void *memory = NULL;
    SIZE_T bytes = size;
    NTSTATUS status = native.allocate(GetCurrentProcess(), &memory, 0, &bytes,
                                      MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return NT_SUCCESS(status) ? memory : NULL;
}

uint64_t system_now(void) {
    return wire_nanoseconds();
}

// Nothing interrupts a thread here: an APC waits until the thread asks for it.
uint64_t system_block_signals(void) {
    return 0;
}

void system_restore_signals(uint64_t blocked) {
    (void)blocked;
}

static size_t copy_program_name(char *out, size_t most) {
    const char *name = modules_name_at((uintptr_t)GetModuleHandleW(NULL));
    size_t length = MIN_OF(strlen(name), most);
    memcpy(out, name, length);
    out[length] = '\0';
    return length;
}

bool system_describe_process(WireProcess *process, const char **text, size_t *text_size) {
    static char description[LONGEST_PROGRAM_NAME + 1 + WIRE_MAX_COMMAND + 1];
    process->pid = process->local_pid = GetCurrentProcessId();
    size_t size = copy_program_name(description, LONGEST_PROGRAM_NAME) + 1;
    const wchar_t *command = GetCommandLineW();
    *text = description;
    *text_size = size + native_to_text(command, (size_t)lstrlenW(command), description + size,
                                       WIRE_MAX_COMMAND + 1);
    return true;
}

void system_introduce_process(struct AgentThread *thread) {
    modules_announce_all(thread);
}

uint32_t system_thread_id(void) {
    return GetCurrentThreadId();
}

bool system_thread_alive(uint32_t tid) {
    HANDLE thread = OpenThread(SYNCHRONIZE, FALSE, tid);
    if (!thread)
        return GetLastError() != ERROR_INVALID_PARAMETER;
    bool alive = WaitForSingleObject(thread, 0) != WAIT_OBJECT_0;
    CloseHandle(thread);
    return alive;
}

// GetThreadDescription would allocate. A thread without a name goes by its program's, as on Linux.
size_t system_thread_name(char name[NAME_ROOM]) {
    struct {
        UNICODE_STRING text;
        wchar_t room[256];
    } answer;
    if (!NT_SUCCESS(native.query_thread(GetCurrentThread(), THREAD_NAME_INFORMATION, &answer,
                                        sizeof answer, NULL)) ||
        answer.text.Length == 0)
        return copy_program_name(name, NAME_ROOM - 1);
    return native_to_text(answer.text.Buffer, answer.text.Length / sizeof(wchar_t), name,
                          NAME_ROOM);
}

bool system_readable(uintptr_t address) {
    const NT_TIB *stack = (const NT_TIB *)locals_environment();
    if (address >= (uintptr_t)stack->StackLimit && address < (uintptr_t)stack->StackBase)
        return true;
    MEMORY_BASIC_INFORMATION page;
    return VirtualQuery((const void *)address, &page, sizeof page) && page.State == MEM_COMMIT &&
           !(page.Protect & (PAGE_GUARD | PAGE_NOACCESS | PAGE_EXECUTE));
}
