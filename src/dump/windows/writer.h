// A program of the target's own width calls MiniDumpWriteDump. Otherwise a 32-bit process would be
// shown as the 64-bit code that emulates it. The call suspends the target, and would leave it so if
// it were cut short; the writer has no console, and finishes even if heaptape is killed.
//
// Its arguments are the numbers below, and then a comment for the dump, which may be empty.
#pragma once

enum {
    WRITER_PARENT = 1, // a process id
    WRITER_FILE,       // a handle in the parent
    WRITER_PID,
    WRITER_MINI,
    WRITER_FAULTING_TID,
    WRITER_EXCEPTION_POINTERS,
    WRITER_COMMENT,
    WRITER_ARGUMENTS
};

// It exits with an error's code, or with this bit and the milliseconds that the call took.
#define WRITER_DONE 0x20000000U

#define WRITER_RIGHTS (PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | PROCESS_DUP_HANDLE)
