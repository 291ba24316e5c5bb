#include "agent/windows/native.h"

Native native;

uintptr_t native_export(const wchar_t *module, const char *name) {
    HMODULE handle = GetModuleHandleW(module);
    return handle ? (uintptr_t)GetProcAddress(handle, name) : 0;
}

#define FIND(member, name)                                                                         \
    ((native.member = (__typeof__(native.member))native_export(L"ntdll.dll", name)) != NULL)

bool native_find(void) {
    return FIND(listen_for_modules, "LdrRegisterDllNotification") &&
           FIND(lock_loader, "LdrLockLoaderLock") && FIND(unlock_loader, "LdrUnlockLoaderLock") &&
           FIND(query_thread, "NtQueryInformationThread") &&
           FIND(is_exiting, "RtlDllShutdownInProgress") &&
           FIND(error_of, "RtlNtStatusToDosErrorNoTeb") &&
           FIND(read_memory, "NtReadVirtualMemory") && FIND(allocate, "NtAllocateVirtualMemory");
}

size_t native_to_text(const wchar_t *wide, size_t count, char *text, size_t room) {
    int size = 0;
    for (count = MIN_OF(count, room - 1); count > 0 && size == 0; count -= count / 16 + 1)
        size = WideCharToMultiByte(CP_UTF8, 0, wide, (int)count, text, (int)room - 1, NULL, NULL);
    text[size] = '\0';
    return (size_t)size;
}
