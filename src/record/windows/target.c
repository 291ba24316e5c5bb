#include "record/windows/target.h"

#include "base/memory.h"
#include "os/windows/wide.h"

#include <stdarg.h>
#include <stdio.h>
#include <winternl.h>

enum {
    RIGHTS = PROCESS_CREATE_THREAD | PROCESS_DUP_HANDLE | PROCESS_QUERY_INFORMATION |
             PROCESS_VM_OPERATION | PROCESS_VM_READ | PROCESS_VM_WRITE | SYNCHRONIZE,
    LONGEST_PATH = 32768,
    PAGE = 4096,
    PROTECTION_LEVEL_INFORMATION = 7
};

// Words of a process's environment block.
enum {
    IMAGE_BASE = 2,
    LOADER_DATA = 3
};

#define NOT_PROTECTED 0xfffffffeU

bool target_refuse(const Target *target, Error *error, const char *format, ...) {
    Error reason;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason.message, sizeof reason.message, format, arguments);
    va_end(arguments);
    return error_set(error, "cannot record %u%s%s%s: %s", target->pid, *target->name ? " (" : "",
                     target->name, *target->name ? ")" : "", reason.message);
}

bool target_fail(const Target *target, const char *step, DWORD code, Error *error) {
    if (target_has_ended(target))
        return target_refuse(target, error, "it has ended.");
    char *cause = wide_error_text(code);
    target_refuse(target, error, "%s failed: %s.", step, cause);
    free(cause);
    return false;
}

static void find_name(Target *target, HANDLE process) {
    wchar_t *path = memory_zeroed(LONGEST_PATH, sizeof *path);
    if (QueryFullProcessImageNameW(process, 0, path, &(DWORD){LONGEST_PATH})) {
        const wchar_t *slash = wcsrchr(path, L'\\');
        char *name = wide_to_text(slash ? slash + 1 : path);
        snprintf(target->name, sizeof target->name, "%s", name);
        free(name);
    }
    free(path);
}

// Older systems lack the function, and then have no way to tell.
static bool is_protected(HANDLE process) {
    BOOL(WINAPI * ask)
    (HANDLE, int, void *, DWORD) = (__typeof__(ask))(void (*)(void))GetProcAddress(
        GetModuleHandleW(L"kernel32.dll"), "GetProcessInformation");
    DWORD level = NOT_PROTECTED;
    return ask && ask(process, PROTECTION_LEVEL_INFORMATION, &level, sizeof level) &&
           level != NOT_PROTECTED;
}

static bool refuse_closed(Target *target, DWORD code, Error *error) {
    if (code == ERROR_INVALID_PARAMETER)
        return target_refuse(target, error, "there is no such process.");
    HANDLE limited = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, target->pid);
    bool protected = limited && is_protected(limited);
    if (limited) {
        find_name(target, limited);
        CloseHandle(limited);
    }
    if (protected)
        return target_refuse(target, error,
                             "it is a protected process, which Windows lets nobody into.");
    return code == ERROR_ACCESS_DENIED
               ? target_refuse(target, error,
                               "access is denied. It is elevated, or another user's. Run heaptape "
                               "as an administrator.")
               : target_fail(target, "opening it", code, error);
}

static bool has_policy(const Target *target, PROCESS_MITIGATION_POLICY policy, DWORD bits) {
    DWORD flags = 0;
    return GetProcessMitigationPolicy(target->process, policy, &flags, sizeof flags) &&
           (flags & bits);
}

bool target_open(Target *target, uint32_t pid, Error *error) {
    enum {
        PROHIBITS_DYNAMIC_CODE = 1,
        SIGNED_ONLY = 7,
        SHADOW_STACK_MARK_ONLY = 32
    };
    *target = (Target){.pid = pid, .process = OpenProcess(RIGHTS, FALSE, pid)};
    if (!target->process)
        return refuse_closed(target, GetLastError(), error);
    find_name(target, target->process);
    USHORT emulated = IMAGE_FILE_MACHINE_UNKNOWN, machine = IMAGE_FILE_MACHINE_AMD64;
    IsWow64Process2(target->process, &emulated, &machine);
    target->is_32_bit = emulated == IMAGE_FILE_MACHINE_I386;
    if (target_has_ended(target))
        return target_refuse(target, error, "it has ended.");
    if (pid == GetCurrentProcessId())
        return target_refuse(target, error, "it is heaptape itself.");
    if (machine != IMAGE_FILE_MACHINE_AMD64)
        return target_refuse(target, error, "this is not an x64 machine.");
    if (has_policy(target, ProcessDynamicCodePolicy, PROHIBITS_DYNAMIC_CODE))
        return target_refuse(
            target, error, "it forbids changes to its code. Turn off Arbitrary Code Guard for it.");
    if (has_policy(target, ProcessUserShadowStackPolicy, SHADOW_STACK_MARK_ONLY))
        return target_refuse(target, error,
                             "it loads only DLLs that are marked for shadow stacks. Turn off "
                             "Hardware-enforced Stack Protection for it.");
    return !has_policy(target, ProcessSignaturePolicy, SIGNED_ONLY) ||
           target_refuse(target, error,
                         "it loads only DLLs that Microsoft has signed. Turn off Code Integrity "
                         "Guard for it.");
}

void target_close(Target *target) {
    if (target->process)
        CloseHandle(target->process);
    target->process = NULL;
}

bool target_has_ended(const Target *target) {
    return target->process && WaitForSingleObject(target->process, 0) == WAIT_OBJECT_0;
}

bool target_read(const Target *target, uint64_t address, void *bytes, size_t size) {
    return ReadProcessMemory(target->process, (const void *)address, bytes, size, NULL);
}

bool target_write(const Target *target, uint64_t address, const void *bytes, size_t size) {
    return WriteProcessMemory(target->process, (void *)address, bytes, size, NULL);
}

// A 32-bit process has a second block. ProcessWow64Information is promised only to be nonzero,
// but is that block's address where it is one at all. Otherwise the block is on the next page.
static uint64_t find_environment(const Target *target) {
    PROCESS_BASIC_INFORMATION basics = {0};
    ULONG_PTR narrow = 0;
    if (!NT_SUCCESS(NtQueryInformationProcess(target->process, ProcessBasicInformation, &basics,
                                              sizeof basics, NULL)))
        return 0;
    if (!target->is_32_bit)
        return (uintptr_t)basics.PebBaseAddress;
    NtQueryInformationProcess(target->process, ProcessWow64Information, &narrow, sizeof narrow,
                              NULL);
    return narrow >= PAGE ? narrow : (uintptr_t)basics.PebBaseAddress + PAGE;
}

static bool read_environment(const Target *target, size_t word, uint64_t *value) {
    size_t size = target->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    *value = 0;
    return target_read(target, find_environment(target) + word * size, value, size);
}

bool target_has_started(const Target *target) {
    uint64_t loader;
    return !read_environment(target, LOADER_DATA, &loader) || loader != 0;
}

uint64_t target_image_base(const Target *target) {
    uint64_t base;
    return read_environment(target, IMAGE_BASE, &base) ? base : 0;
}

static bool is_remote(const wchar_t *path) {
    wchar_t volume[MAX_PATH];
    return !GetVolumePathNameW(path, volume, MAX_PATH) || GetDriveTypeW(volume) == DRIVE_REMOTE;
}

bool target_can_load(const Target *target, const wchar_t *path) {
    enum {
        NO_REMOTE_IMAGES = 1
    };
    if (has_policy(target, ProcessImageLoadPolicy, NO_REMOTE_IMAGES) && is_remote(path))
        return false;
    HANDLE token;
    if (!OpenProcessToken(target->process, TOKEN_QUERY | TOKEN_DUPLICATE, &token))
        return false;
    HANDLE file = INVALID_HANDLE_VALUE;
    if (ImpersonateLoggedOnUser(token)) {
        file = CreateFileW(path, GENERIC_READ | GENERIC_EXECUTE,
                           FILE_SHARE_READ | FILE_SHARE_DELETE, NULL, OPEN_EXISTING, 0, NULL);
        RevertToSelf();
    }
    CloseHandle(token);
    return file != INVALID_HANDLE_VALUE && CloseHandle(file);
}
