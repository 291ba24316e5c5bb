#include "record/windows/guard.h"

#include "base/memory.h"
#include "os/windows/wide.h"
#include "record/windows/inject.h"

// The guard inherits these two handles alone, and has no console whose closing would end it.
static bool launch(const wchar_t *path, HANDLE handles[2]) {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {.StartupInfo.cb = sizeof startup,
                              .lpAttributeList = memory_zeroed(1, size)};
    char *text =
        memory_format("guard %lu %lu", HandleToULong(handles[0]), HandleToULong(handles[1]));
    wchar_t *line = wide_from_text(text);
    PROCESS_INFORMATION guard;
    bool listed = InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
    bool started =
        listed &&
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  handles, 2 * sizeof *handles, NULL, NULL) &&
        CreateProcessW(path, line, NULL, NULL, TRUE,
                       DETACHED_PROCESS | EXTENDED_STARTUPINFO_PRESENT, NULL, NULL,
                       &startup.StartupInfo, &guard);
    DWORD code = GetLastError();
    if (started) {
        CloseHandle(guard.hThread);
        CloseHandle(guard.hProcess);
    }
    if (listed)
        DeleteProcThreadAttributeList(startup.lpAttributeList);
    free(startup.lpAttributeList);
    free(text);
    free(line);
    SetLastError(code);
    return started;
}

GuardNote *guard_start(Error *error) {
    SECURITY_ATTRIBUTES inherited = {.nLength = sizeof inherited, .bInheritHandle = TRUE};
    HANDLE handles[2] = {OpenProcess(SYNCHRONIZE, TRUE, GetCurrentProcessId()),
                         CreateFileMappingW(INVALID_HANDLE_VALUE, &inherited, PAGE_READWRITE, 0,
                                            sizeof(GuardNote), NULL)};
    wchar_t *path = wide_path_beside_program(GUARD_PROGRAM);
    GuardNote *note = handles[0] && handles[1]
                          ? MapViewOfFile(handles[1], FILE_MAP_WRITE, 0, 0, sizeof *note)
                          : NULL;
    if (!note || !launch(path, handles)) {
        char *cause = wide_error_text(GetLastError()), *name = wide_to_text(path);
        error_set(error, "cannot start %s: %s. Keep all of heaptape's files in one folder.", name,
                  cause);
        free(cause);
        free(name);
        note = NULL;
    }
    for (size_t index = 0; index < COUNT_OF(handles); index++)
        if (handles[index])
            CloseHandle(handles[index]);
    free(path);
    return note;
}
