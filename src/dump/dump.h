// Dumps of processes: core files and minidumps. Tells them apart, reads them into one portable
// description, and writes this system's kind. Nothing here prints or trusts a file.
#pragma once

#include "base/error.h"
#include "symbols/symbol_file.h"
#include "tape/catalog.h"

enum {
    DUMP_MAX_FRAMES = 1024, // of one thread; the innermost are kept
    DUMP_MAX_SUSPECTS = 256
};

typedef enum {
    DUMP_NONE,
    DUMP_CORE,
    DUMP_MINIDUMP
} DumpFormat;

// An executable or library. `file` identifies it as on a tape: see symbols/pe/identity.h for the
// build id of a Windows module.
typedef struct {
    TapeModule file;
    uint64_t start, end; // in memory
    uint64_t bias;       // an address less this is what symbol_file_lookup takes
} DumpModule;

typedef struct {
    uint64_t address;
    bool is_exact; // the instruction itself, as in the innermost frame, and not a return address
} DumpFrame;

typedef enum {
    DUMP_STACK_WHOLE,
    DUMP_STACK_CUT,       // deeper than DUMP_MAX_FRAMES
    DUMP_STACK_UNFINISHED // memory or unwind information for the next frame is missing
} DumpStackEnd;

typedef struct {
    uint32_t tid;
    const char *name;           // NULL if unknown
    ARRAY_OF(DumpFrame) frames; // innermost first
    DumpStackEnd end;
} DumpThread;

// Zero is empty. Texts are kept in `strings`, are NULL if unknown, and may hold any bytes.
typedef struct {
    DumpFormat format;
    uint32_t pid;  // 0 if unknown
    uint64_t time; // of the dump, in microseconds since 1970; 0 if unknown
    const char *command;
    const char *tape; // the path of the tape that was being recorded

    const char *cause;       // "SIGSEGV", "EXCEPTION_ACCESS_VIOLATION"; NULL for a running process
    const char *explanation; // of the cause, such as "write to an unmapped address"
    const char *message;     // the last words of the C library or the heap
    bool is_heap_corruption; // the allocator ended the process because of what it found
    bool has_address;
    uint64_t address;      // that could not be accessed
    uint32_t faulting_tid; // 0 if there is none
    // After heap corruption: values that may be the address of the block in question, such as
    // registers and stack words of the allocator's frames. The likeliest come first.
    ARRAY_OF(uint64_t) suspects;

    ARRAY_OF(DumpThread) threads;
    size_t steps;                    // from a frame to its caller, in all threads
    ARRAY_OF(DumpModule) modules;    // the executable first
    ARRAY_OF(const char *) warnings; // sentences; each makes the answer a partial one
    StringPool strings;
} Dump;

// Adds a warning, unless the dump has the same one.
void dump_warn(Dump *dump, const char *format, ...) PRINTF_LIKE(2, 3);
// Counts a step to a caller. Returns false, with a warning, once there have been too many: any
// number of threads may claim one deep stack.
bool dump_allow_step(Dump *dump);
// Returns NULL for an address in no module.
const DumpModule *dump_module_at(const Dump *dump, uint64_t address);
// Whether it is heaptape's own library.
bool dump_module_is_agent(const DumpModule *module);
// Returns NULL if no thread faulted.
const DumpThread *dump_faulting_thread(const Dump *dump);
void dump_free(Dump *dump);

// What a reader of one format is given.
typedef struct {
    const char *path; // for messages
    int descriptor;
    uint64_t size;
    const SymbolSearch *search; // where else modules may be, for their unwind tables; never NULL
} DumpInput;

// Looks at the first bytes only. DUMP_NONE also for a file that cannot be opened.
DumpFormat dump_recognise(const char *path);
// Fills a zeroed dump and unwinds its threads. A damaged file gives an error or warnings. Call
// dump_free in either case.
bool dump_read(const char *path, const SymbolSearch *search, Dump *dump, Error *error);

// A thread that waits, in a handler, for its process to be dumped. The dump shows it at its fault.
// The addresses are in that process.
typedef struct {
    uint32_t tid;     // 0 for none
    uint64_t details; // of the siginfo_t, or of the EXCEPTION_POINTERS
    uint64_t context; // of the ucontext_t; unused on Windows
    uint64_t release; // of a 32-bit word that ends the wait once it is 1; only Linux sets it
} DumpFault;

typedef struct {
    uint32_t pid;
    bool mini; // only stacks, and what a debugger needs to unwind them
    DumpFault fault;
    const char *tape; // to be named in the dump, or NULL
} DumpRequest;

typedef struct {
    uint32_t threads;
    uint64_t paused; // microseconds for which the process stood still
} DumpOutcome;

// ".core" or ".dmp".
extern const char DUMP_EXTENSION[];

// Writes this system's kind of dump to an empty regular file, and lets the process go on.
// For Linux, record/linux/core defines it and the extension.
bool dump_write(const DumpRequest *request, int descriptor, DumpOutcome *outcome, Error *error);
