// heaptape-dump64.exe and heaptape-dump32.exe.
#include "dump/windows/writer.h"

#include <stdint.h>
#include <stdlib.h>
#include <windows.h>

#include <dbghelp.h>

enum {
    MINI = MiniDumpWithThreadInfo | MiniDumpWithUnloadedModules | MiniDumpWithModuleHeaders,
    FULL = MINI | MiniDumpWithFullMemory | MiniDumpWithFullMemoryInfo | MiniDumpWithHandleData |
           MiniDumpIgnoreInaccessibleMemory
};

typedef __typeof__(MiniDumpWriteDump) *WriteDump;

static WriteDump find_function(void) {
    HMODULE library = LoadLibraryExW(L"dbghelp.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    return library ? (WriteDump)(void (*)(void))GetProcAddress(library, "MiniDumpWriteDump") : NULL;
}

static HANDLE take_file(DWORD pid, HANDLE theirs) {
    HANDLE parent = OpenProcess(PROCESS_DUP_HANDLE, FALSE, pid), file = NULL;
    if (parent)
        DuplicateHandle(parent, theirs, GetCurrentProcess(), &file, 0, FALSE,
                        DUPLICATE_SAME_ACCESS);
    return file;
}

static int failure(void) {
    return GetLastError() != ERROR_SUCCESS ? (int)GetLastError() : ERROR_GEN_FAILURE;
}

int wmain(int count, wchar_t **words) {
    if (count != WRITER_ARGUMENTS)
        return ERROR_BAD_ARGUMENTS;
    uintptr_t numbers[WRITER_COMMENT];
    for (int index = 1; index < WRITER_COMMENT; index++)
        numbers[index] = (uintptr_t)_wcstoui64(words[index], NULL, 10);
    DWORD pid = (DWORD)numbers[WRITER_PID];
    WriteDump write = find_function();
    HANDLE file =
        write ? take_file((DWORD)numbers[WRITER_PARENT], (HANDLE)numbers[WRITER_FILE]) : NULL;
    HANDLE process = file ? OpenProcess(WRITER_RIGHTS, FALSE, pid) : NULL;
    if (!process)
        return failure();

    MINIDUMP_EXCEPTION_INFORMATION fault = {
        (DWORD)numbers[WRITER_FAULTING_TID],
        (EXCEPTION_POINTERS *)numbers[WRITER_EXCEPTION_POINTERS], .ClientPointers = TRUE};
    wchar_t *text = words[WRITER_COMMENT];
    MINIDUMP_USER_STREAM comment = {CommentStreamW, (ULONG)((wcslen(text) + 1) * sizeof *text),
                                    text};
    MINIDUMP_USER_STREAM_INFORMATION streams = {1, &comment};
    ULONGLONG start = GetTickCount64();
    if (!write(process, pid, file, (MINIDUMP_TYPE)(numbers[WRITER_MINI] ? MINI : FULL),
               fault.ThreadId ? &fault : NULL, *text ? &streams : NULL, NULL))
        return failure();
    return (int)(WRITER_DONE | (GetTickCount64() - start) % WRITER_DONE);
}
