#include "wire/windows/summon.h"

#include "wire/windows/welcome.h"

#include <psapi.h>
#include <wchar.h>

enum {
    MOST_MODULES = 8192,
    LOADING_TIME = 20000 // milliseconds
};

static HMODULE find_module(HANDLE process, const wchar_t *name) {
    HMODULE modules[MOST_MODULES];
    DWORD size = 0;
    // The list may change while it is read.
    for (int tries = 0; tries < 10 && !EnumProcessModules(process, modules, sizeof modules, &size);
         tries++)
        size = 0;
    for (size_t index = 0; index < size / sizeof(HMODULE) && index < MOST_MODULES; index++) {
        wchar_t found[MAX_PATH];
        if (GetModuleBaseNameW(process, modules[index], found, MAX_PATH) &&
            _wcsicmp(found, name) == 0)
            return modules[index];
    }
    return NULL;
}

// `ours` is the function in this process's copy of the module.
static DWORD call(HANDLE process, HMODULE their_module, HMODULE module, FARPROC ours,
                  void *argument, DWORD patience, DWORD *result) {
    uintptr_t function = (uintptr_t)their_module + ((uintptr_t)ours - (uintptr_t)module);
    HANDLE thread =
        CreateRemoteThread(process, NULL, 0, (LPTHREAD_START_ROUTINE)function, argument, 0, NULL);
    if (!thread)
        return GetLastError();
    DWORD outcome =
        WaitForSingleObject(thread, patience) == WAIT_OBJECT_0 ? SUMMON_ANSWERED : SUMMON_NO_ANSWER;
    GetExitCodeThread(thread, result);
    CloseHandle(thread);
    return outcome;
}

// Another build of the agent may be there already, with its function in another place.
static BOOL is_same_build(HANDLE process, HMODULE theirs, HMODULE ours) {
    const IMAGE_NT_HEADERS *headers =
        (const IMAGE_NT_HEADERS *)((const char *)ours + ((const IMAGE_DOS_HEADER *)ours)->e_lfanew);
    IMAGE_NT_HEADERS found;
    return ReadProcessMemory(process,
                             (const char *)theirs + ((const char *)headers - (const char *)ours),
                             &found, sizeof found, NULL) &&
           found.FileHeader.TimeDateStamp == headers->FileHeader.TimeDateStamp &&
           found.OptionalHeader.CheckSum == headers->OptionalHeader.CheckSum;
}

static DWORD load_and_join(HANDLE process, HMODULE agent, const wchar_t *name, void *their_path,
                           void *their_welcome) {
    HMODULE kernel = GetModuleHandleW(L"kernel32.dll"),
            their_kernel = find_module(process, L"kernel32.dll");
    if (!their_kernel)
        return SUMMON_NOT_READY;
    DWORD result = 0;
    DWORD outcome = find_module(process, name) ? SUMMON_ANSWERED
                                               : call(process, their_kernel, kernel,
                                                      GetProcAddress(kernel, "LoadLibraryW"),
                                                      their_path, LOADING_TIME, &result);
    if (outcome != SUMMON_ANSWERED)
        return outcome;
    HMODULE theirs = find_module(process, name);
    if (!theirs)
        return SUMMON_NOT_LOADED;
    if (!is_same_build(process, theirs, agent))
        return ERROR_REVISION_MISMATCH;
    return call(process, theirs, agent, GetProcAddress(agent, MAKEINTRESOURCEA(WELCOME_ORDINAL)),
                their_welcome, INFINITE, &result);
}

DWORD summon_agent(HANDLE process, const wchar_t *path, void *their_path, void *their_welcome) {
    HMODULE agent = LoadLibraryExW(path, NULL, DONT_RESOLVE_DLL_REFERENCES);
    if (!agent)
        return GetLastError();
    const wchar_t *slash = wcsrchr(path, L'\\');
    DWORD outcome =
        load_and_join(process, agent, slash ? slash + 1 : path, their_path, their_welcome);
    FreeLibrary(agent);
    return outcome;
}
