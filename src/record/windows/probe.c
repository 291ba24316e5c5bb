#include "record/saving/probe.h"

#include "base/memory.h"
#include "os/windows/wide.h"

#include <wchar.h>
#include <windows.h>

#define VARIABLE L"HEAPTAPE_PID="

typedef struct {
    HANDLE job, shell;
} Running;

// Ours, after the variable. Returns a new block, or NULL.
static wchar_t *make_environment(uint32_t pid) {
    wchar_t *own = GetEnvironmentStringsW();
    if (!own)
        return NULL;
    size_t length = 0;
    while (own[length])
        length += wcslen(own + length) + 1;
    wchar_t *block =
        memory_zeroed(COUNT_OF(VARIABLE) + COUNT_OF("4294967295") + length + 1, sizeof *block);
    wmemcpy(block, VARIABLE, COUNT_OF(VARIABLE));
    _ultow(pid, block + wcslen(block), 10);
    wchar_t *next = block + wcslen(block) + 1;
    for (const wchar_t *entry = own; *entry; entry += wcslen(entry) + 1)
        if (_wcsnicmp(entry, VARIABLE, wcslen(VARIABLE)) != 0)
            next = wmemcpy(next, entry, wcslen(entry)) + wcslen(entry) + 1;
    FreeEnvironmentStringsW(own);
    return block;
}

// In a group of its own, so that Ctrl-C passes it by.
static bool create_shell(const char *command, uint32_t pid, STARTUPINFOEXW *startup,
                         PROCESS_INFORMATION *made) {
    wchar_t system_folder[MAX_PATH] = L"";
    GetSystemDirectoryW(system_folder, MAX_PATH);
    char *folder = wide_to_text(system_folder);
    char *line = memory_format("\"%s\\cmd.exe\" /d /s /c \"%s\"", folder, command);
    wchar_t *wide_line = wide_from_text(line), *environment = make_environment(pid);
    bool created =
        environment && CreateProcessW(NULL, wide_line, NULL, NULL, TRUE,
                                      CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP |
                                          CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                                      environment, NULL, &startup->StartupInfo, made);
    free(environment);
    free(wide_line);
    free(line);
    free(folder);
    return created;
}

// It inherits only these: a copy of the program's output pipe would keep its reader waiting.
static bool create_with_handles(const char *command, uint32_t pid, HANDLE nothing, HANDLE errors,
                                PROCESS_INFORMATION *made) {
    HANDLE inherited[] = {nothing, errors};
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {{.cb = sizeof startup,
                               .dwFlags = STARTF_USESTDHANDLES,
                               .hStdInput = nothing,
                               .hStdOutput = nothing,
                               .hStdError = errors ? errors : nothing},
                              memory_zeroed(size, 1)};
    bool created = false;
    if (InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size)) {
        created =
            UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                      inherited, (errors ? 2 : 1) * sizeof(HANDLE), NULL, NULL) &&
            create_shell(command, pid, &startup, made);
        DeleteProcThreadAttributeList(startup.lpAttributeList);
    }
    free(startup.lpAttributeList);
    return created;
}

static bool create_suspended(const char *command, uint32_t pid, PROCESS_INFORMATION *made) {
    SECURITY_ATTRIBUTES inheritable = {sizeof inheritable, NULL, TRUE};
    HANDLE nothing =
        CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                    &inheritable, OPEN_EXISTING, 0, NULL);
    if (nothing == INVALID_HANDLE_VALUE)
        return false;
    HANDLE self = GetCurrentProcess(), errors;
    if (!DuplicateHandle(self, GetStdHandle(STD_ERROR_HANDLE), self, &errors, 0, TRUE,
                         DUPLICATE_SAME_ACCESS))
        errors = NULL;
    bool created = create_with_handles(command, pid, nothing, errors, made);
    CloseHandle(nothing);
    if (errors)
        CloseHandle(errors);
    return created;
}

bool probe_start(Probe *probe, const char *command, uint32_t pid) {
    PROCESS_INFORMATION made;
    probe->process = 0;
    if (!create_suspended(command, pid, &made))
        return false;
    Running *running = memory_zeroed(1, sizeof *running);
    *running = (Running){CreateJobObjectW(NULL, NULL), made.hProcess};
    if (running->job)
        AssignProcessToJobObject(running->job, running->shell);
    ResumeThread(made.hThread);
    CloseHandle(made.hThread);
    probe->process = (intptr_t)running;
    return true;
}

static void forget(Probe *probe) {
    Running *running = (Running *)probe->process;
    if (running->job)
        CloseHandle(running->job);
    CloseHandle(running->shell);
    free(running);
    probe->process = 0;
}

bool probe_poll(Probe *probe, int *status) {
    const Running *running = (const Running *)probe->process;
    if (!running || WaitForSingleObject(running->shell, 0) == WAIT_TIMEOUT)
        return false;
    DWORD code;
    *status = GetExitCodeProcess(running->shell, &code) ? (int)code : -1;
    forget(probe);
    return true;
}

void probe_stop(Probe *probe) {
    const Running *running = (const Running *)probe->process;
    if (!running)
        return;
    if (running->job)
        TerminateJobObject(running->job, 1);
    TerminateProcess(running->shell, 1);
    forget(probe);
}
