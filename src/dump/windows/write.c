// Writes a minidump, through one of the programs of writer.h.
#include "dump/minidump.h"

#include "dump/windows/writer.h"
#include "os/windows/handles.h"
#include "os/windows/security.h"
#include "os/windows/wide.h"

#include <inttypes.h>
#include <tlhelp32.h>

const char DUMP_EXTENSION[] = ".dmp";

static bool refuse(uint32_t pid, DWORD code, Error *error) {
    if (code == ERROR_INVALID_PARAMETER)
        return error_set(error, "cannot dump %u: there is no such process.", pid);
    if (code == ERROR_ACCESS_DENIED)
        return error_set(error,
                         "cannot dump %u: access is denied. It is elevated, protected or another "
                         "user's. Run heaptape as an administrator.",
                         pid);
    char *cause = wide_error_text(code);
    error_set(error, "cannot dump %u: %s.", pid, cause);
    free(cause);
    return false;
}

static uint32_t count_threads(uint32_t pid) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    if (snapshot == INVALID_HANDLE_VALUE)
        return 0;
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    bool found = Process32FirstW(snapshot, &entry);
    while (found && entry.th32ProcessID != pid)
        found = Process32NextW(snapshot, &entry);
    CloseHandle(snapshot);
    return found ? entry.cntThreads : 0;
}

// Returns a new string.
static wchar_t *writer_for(HANDLE process) {
    BOOL is_32_bit = FALSE;
    IsWow64Process(process, &is_32_bit);
    return wide_path_beside_program(is_32_bit ? L"heaptape-dump32.exe" : L"heaptape-dump64.exe");
}

// No path has a quotation mark in it.
static wchar_t *command_line(const DumpRequest *request, int descriptor) {
    char *text = memory_format("writer %lu %lu %u %d %u %" PRIu64 " \"%s%s\"",
                               GetCurrentProcessId(), HandleToULong(handles_of(descriptor)),
                               request->pid, request->mini, request->fault.tid,
                               request->fault.details, request->tape ? MINIDUMP_TAPE_COMMENT : "",
                               request->tape ? request->tape : "");
    wchar_t *line = wide_from_text(text);
    free(text);
    return line;
}

static bool run_writer(const wchar_t *path, wchar_t *line, DWORD *status, Error *error) {
    PROCESS_INFORMATION writer;
    if (!CreateProcessW(path, line, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL,
                        &(STARTUPINFOW){.cb = sizeof(STARTUPINFOW)}, &writer)) {
        char *cause = wide_error_text(GetLastError()), *name = wide_to_text(path);
        error_set(error, "cannot start %s: %s. Keep all of heaptape's files in one folder.", name,
                  cause);
        free(cause);
        free(name);
        return false;
    }
    WaitForSingleObject(writer.hProcess, INFINITE);
    GetExitCodeProcess(writer.hProcess, status);
    CloseHandle(writer.hThread);
    CloseHandle(writer.hProcess);
    return true;
}

static bool has_ended(HANDLE process) {
    return WaitForSingleObject(process, 0) == WAIT_OBJECT_0;
}

static bool write_open(const DumpRequest *request, HANDLE process, int descriptor,
                       DumpOutcome *outcome, Error *error) {
    *outcome = (DumpOutcome){.threads = count_threads(request->pid)};
    wchar_t *path = writer_for(process), *line = command_line(request, descriptor);
    DWORD status = ERROR_GEN_FAILURE;
    bool ran = has_ended(process) || run_writer(path, line, &status, error);
    free(path);
    free(line);
    if (!ran)
        return false;
    if (status / WRITER_DONE == 1) {
        outcome->paused = status % WRITER_DONE * UINT64_C(1000);
        return true;
    }
    if (has_ended(process))
        return error_set(error, "cannot dump %u: it has ended.", request->pid);
    return refuse(request->pid,
                  HRESULT_FACILITY(status) == FACILITY_WIN32 ? HRESULT_CODE(status) : status,
                  error);
}

bool dump_write(const DumpRequest *request, int descriptor, DumpOutcome *outcome, Error *error) {
    security_use_debug_privilege(); // the writer inherits it
    HANDLE process = OpenProcess(WRITER_RIGHTS | SYNCHRONIZE, FALSE, request->pid);
    if (!process)
        return refuse(request->pid, GetLastError(), error);
    bool written = write_open(request, process, descriptor, outcome, error);
    CloseHandle(process);
    return written;
}
