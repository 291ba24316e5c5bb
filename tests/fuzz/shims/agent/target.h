// With the files beside it, as much of Windows as agent/windows/x64/pdata.c needs to run here.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TARGET_HOME_SPACE = 32,
    IMAGE_DIRECTORY_ENTRY_EXCEPTION = 3
};

typedef uint64_t DWORD64;

typedef struct {
    uint32_t BeginAddress, EndAddress, UnwindData;
} RUNTIME_FUNCTION;

typedef struct {
    DWORD64 Rax, Rcx, Rdx, Rbx, Rsp, others[11], Rip;
} CONTEXT;

static inline RUNTIME_FUNCTION *RtlLookupFunctionEntry(DWORD64 ip, DWORD64 *base, void *history) {
    (void)ip, (void)base, (void)history;
    return NULL;
}
