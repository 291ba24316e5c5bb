// The functions of ntdll that the agent calls and that no header declares.
#pragma once

#include "agent/target.h"

typedef struct {
    ULONG flags;
    const UNICODE_STRING *path, *name;
    void *base;
    ULONG size;
} NativeModuleNews;

enum {
    NATIVE_MODULE_LOADED = 1
};

typedef void CALLBACK NativeModuleListener(ULONG reason, const NativeModuleNews *news,
                                           void *context);
typedef NTSTATUS NTAPI NativeAllocate(HANDLE process, void **address, ULONG_PTR zero_bits,
                                      SIZE_T *size, ULONG type, ULONG protection);

typedef struct {
    NTSTATUS(NTAPI *listen_for_modules)(ULONG, NativeModuleListener *, void *, void **);
    NTSTATUS(NTAPI *lock_loader)(ULONG, ULONG *, ULONG_PTR *);
    NTSTATUS(NTAPI *unlock_loader)(ULONG, ULONG_PTR);
    NTSTATUS(NTAPI *query_thread)(HANDLE, ULONG, void *, ULONG, ULONG *);
    BOOLEAN(NTAPI *is_exiting)(void);
    ULONG(NTAPI *error_of)(NTSTATUS);
    NTSTATUS(NTAPI *read_memory)(HANDLE, const void *, void *, SIZE_T, SIZE_T *);
    NativeAllocate *allocate; // past the agent's own hook
} Native;

extern Native native;

// Returns false if any is missing.
bool native_find(void);
// Returns 0 if the module is not loaded, or lacks the function.
uintptr_t native_export(const wchar_t *module, const char *name);

// Converts up to `count` units, as far as they fit. Returns the bytes, which a NUL follows.
size_t native_to_text(const wchar_t *wide, size_t count, char *text, size_t room);
