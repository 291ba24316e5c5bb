// 32-bit code has no unwind tables, and runtimes often leave the frame pointer out of functions
// such as operator new. A function's way from a return address to its `ret` tells its frame all the
// same, if that way has no further call.
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    EPILOGUE_CACHE = 1 << 14,
    EPILOGUE_NONE = 4095,
    EPILOGUE_NO_ARGUMENTS = 255
};

// In words. The first two count from the stack pointer at the return address.
typedef struct {
    uint32_t return_at : 12; // EPILOGUE_NONE if only a frame pointer can tell
    uint32_t bp_at : 12;     // EPILOGUE_NONE if the function leaves bp alone
    uint32_t arguments : 8;  // that it pops; EPILOGUE_NO_ARGUMENTS if that is unknown
} Epilogue;

typedef union {
    struct {
        uint32_t ip;
        Epilogue epilogue;
    };
    uint64_t word;
} EpilogueEntry;

extern _Atomic uint64_t epilogue_cache[EPILOGUE_CACHE];

Epilogue epilogue_read(uintptr_t ip);

// `ip` lies in a module.
static ALWAYS_INLINE Epilogue epilogue_find(uintptr_t ip) {
    EpilogueEntry entry = {
        .word = atomic_load_explicit(&epilogue_cache[ip % EPILOGUE_CACHE], memory_order_relaxed)};
    return LIKELY(entry.ip == ip) ? entry.epilogue : epilogue_read(ip);
}

// Whether a call instruction ends at this address of a module.
bool epilogue_follows_call(uintptr_t ip);
