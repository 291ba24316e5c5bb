// Reads the core files of Linux.
#pragma once

#include "dump/dump.h"

#define CORE_NOTE_OWNER "HEAPTAPE"

// heaptape's own notes. gdb goes by the number alone, so these are far from all that it knows.
// Texts end without a NUL.
typedef enum {
    CORE_NOTE_TIME = 0x48540001, // 64 bits: microseconds since 1970
    CORE_NOTE_COMMAND,
    CORE_NOTE_TAPE,
    CORE_NOTE_THREAD_NAME, // of the thread whose NT_PRSTATUS came last
    CORE_NOTE_WARNING,
    CORE_NOTE_CONTEXT // 64 bits: the address of the fatal signal's ucontext_t
} CoreNote;

#ifdef _WIN32
static inline bool core_read(const DumpInput *input, Dump *dump, Error *error) {
    (void)dump;
    return error_set(error, "%s is a core file of Linux. Read it with heaptape on Linux.",
                     input->path);
}
#else
bool core_read(const DumpInput *input, Dump *dump, Error *error);
#endif
