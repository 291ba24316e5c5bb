// See agent/target.h.
//
// The compiler's thread-local variables come from the heap that the agent hooks. So each thread's
// state lies in a table by its id, and a TLS slot, which is empty in a new thread, points there.
#pragma once

#include "agent/thread_local.h"
#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <windows.h>
#include <winternl.h>

enum {
    TARGET_HOME_SPACE = sizeof(void *) == 8 ? 32 : 0,
    TARGET_GUESSES_FRAMES = 0,
    TARGET_MOST_NAPS = 1 // a wake may reach another writer
};

typedef struct {
    ThreadLocal common;
    volatile uintptr_t heap; // that the thread is in a call of, or 0
    uint32_t birth;          // tells it from an earlier thread of the same id
    bool in_agent;           // hooks pass its calls on unseen
} WindowsLocal;

extern DWORD locals_slot;

WindowsLocal *locals_find_slowly(void);

static ALWAYS_INLINE TEB *locals_environment(void) {
    TEB *block;
#ifdef _WIN64
    __asm__("mov %%gs:0x30, %0" : "=r"(block));
#else
    __asm__("mov %%fs:0x18, %0" : "=r"(block));
#endif
    return block;
}

// As TlsGetValue, but that is a call, and clears the last error.
static ALWAYS_INLINE WindowsLocal *locals_find(void) {
    WindowsLocal *local = LIKELY(locals_slot < TLS_MINIMUM_AVAILABLE)
                              ? locals_environment()->TlsSlots[locals_slot]
                              : NULL;
    return LIKELY(local) ? local : locals_find_slowly();
}

#define thread_local_state (locals_find()->common)
