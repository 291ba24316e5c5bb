// A core file that is being read. Shared by the files that do so:
//
//     core_file.c      the headers and the memory
//     core_notes.c     threads, the signal, and the list of mapped files
//     core_modules.c   executables and libraries
//     core_unwind.c    stacks, with libdw
//     core_cause.c     what the signal and the C library's last words mean
#pragma once

#include "dump/core.h"

#include <elf.h>
#include <signal.h>
#include <sys/user.h>

enum {
    CORE_PAGE = 4096
};

typedef struct {
    uint64_t start, end;
    uint64_t position, stored; // the first `stored` bytes are in the file
    bool is_code;
} CoreSegment;

typedef struct {
    uint64_t start, end, page;
    const char *path;
} CoreMapping;

typedef struct {
    const DumpInput *input;
    Dump *dump;
    ARRAY_OF(CoreSegment) segments; // by address
    ARRAY_OF(CoreMapping) mappings;
    ARRAY_OF(struct user_regs_struct) registers; // of each of the dump's threads
    uint64_t entry, vdso;                        // addresses, or 0
    siginfo_t signal;                            // its number is 0 unless one was fatal
    bool has_details;                            // beyond that number
    uint64_t message_variable;                   // the address of glibc's __abort_msg, or 0
    uint64_t fault_context; // of the faulting thread's outermost signal frame, or 0
} Core;

// Fails unless the file has all of it.
bool core_read_memory(const Core *core, uint64_t address, void *bytes, size_t size);
// Returns NULL if there is none.
const CoreSegment *core_segment_at(const Core *core, uint64_t address);

// Returns false if they are damaged, having taken those before.
bool core_take_notes(Core *core, const uint8_t *notes, size_t size);
void core_find_modules(Core *core);
void core_unwind(Core *core);
void core_explain(Core *core);
// The name of a signal that leaves a core, or NULL.
const char *core_signal_name(int number);
