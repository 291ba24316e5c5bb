// Everything on a tape but its events: who ran, which code, which stacks, and what went wrong.
// Events refer to these by index. Times are microseconds since recording began.
#pragma once

#include "base/memory.h"
#include "base/string_pool.h"
#include "tape/event.h"

#include <stdbool.h>
#include <stdint.h>

#define TAPE_NONE UINT32_MAX
#define TAPE_NEVER UINT64_MAX
// The kind of the mappings that a system heap has committed, given that heap's name.
#define TAPE_COMMITS_OF_HEAP "allocator (%s)"
// The paths of the modules that have no file.
#define TAPE_KERNEL_MODULE "[kernel]"
#define TAPE_VDSO_MODULE "[vdso]"

enum {
    TAPE_MAX_BUILD_ID = 64,
    TAPE_MAX_CALLS = 1 << 20 // in one stack, inlined ones included
};

// An executable or library, once for all processes that ran it.
typedef struct {
    const char *path;
    uint8_t build_id[TAPE_MAX_BUILD_ID];
    uint32_t build_id_size;
    uint64_t file_size;     // 0 if the file could not be opened
    uint64_t modified;      // nanoseconds since 1970
    const char *no_symbols; // why the module has no symbols, or none from its PDB; or NULL
} TapeModule;

// Equal strings of one catalog have equal addresses.
typedef struct {
    const char *function; // NULL if unknown
    const char *file;     // NULL if unknown
    uint32_t line;        // 0 if unknown
} TapeSymbol;

// A return address.
typedef struct {
    uint64_t offset;       // from the module's load bias; the whole address if there is no module
    uint32_t module;       // TAPE_NONE for generated code
    uint32_t first_symbol; // inlined functions innermost first, then the real one
    uint32_t symbol_count; // 0 if nothing is known
} TapeFrame;

// The first frames of every tape are no code. Each stands outermost in a stack that ends early.
enum {
    TAPE_FRAME_CUT,        // the stack was deeper than the limit
    TAPE_FRAME_UNFINISHED, // the next frame had no unwind information
    TAPE_FIRST_FRAME
};

// A stack is its innermost frame, called from the stack `parent`, which has a lower index.
// Stack 0 is empty: its members mean nothing.
typedef struct {
    uint32_t parent;
    uint32_t frame;
} TapeStack;

// One exec image. A pid may repeat.
typedef struct {
    uint32_t pid;
    uint32_t parent; // the process that forked or became this one; TAPE_NONE if unknown
    const char *name;
    const char *command; // the arguments, joined by spaces
    uint64_t start;
    uint64_t end; // TAPE_NEVER if it outlived the recording
} TapeProcess;

// What the spans of a lane have in common: see span.h. Each text may be NULL.
typedef struct {
    const char *kind, *object;
    const char *peer;     // of a socket, whose `object` names both ends
    uint32_t waker;       // the thread that ended the wait, plus 1; 0 if none is known
    uint32_t waker_stack; // where it did so
} TapeLabels;

// A thread; or a *lane* of one, which stands for its work in a named heap or a kind of mapping,
// under a tag, for its samples of one weight, or for its spans with the same labels.
typedef struct {
    uint32_t process;
    uint32_t tid;
    const char *name;       // the last that it had
    const char *heap, *tag; // NULL for the allocator's heap, and for no tag
    uint32_t base;          // for a lane, its thread
    uint32_t copies;        // how many blocks each of its blocks stands for
    uint32_t table;
    bool is_lane;
    TapeLabels labels;
} TapeThread;

// A process's resident size, from `time` until its next sample or its end.
typedef struct {
    uint64_t time;
    uint64_t bytes;
    uint32_t process;
} TapeResident;

// What a resident size is made of. The numbers are those on the tape.
typedef enum {
    TAPE_PART_LIVE,      // the requested bytes of the allocator's live blocks
    TAPE_PART_ALLOCATOR, // all its other memory
    TAPE_PART_DIRECT,    // anonymous mappings of the program's own
    TAPE_PART_FILES,
    TAPE_PART_SHARED,
    TAPE_PART_STACKS,
    TAPE_PART_GLOBALS,
    TAPE_PART_REST,
    TAPE_PARTS
} TapePart;

// What a survey could not tell. Bits of `limits`.
enum {
    TAPE_SURVEY_LATE = 1,      // blocks and mappings from before an attach or a fork are unknown
    TAPE_SURVEY_PROBED = 2,    // some ranges were too long to look at every page
    TAPE_SURVEY_UNTOUCHED = 4, // small blocks exceed the allocator's resident memory
    TAPE_SURVEY_HIDDEN = 8     // the pages could not be read, so anonymous memory is all the rest
};

// A process's resident size at one moment, in parts. Those taken together have the same time.
typedef struct {
    uint64_t time;
    uint64_t parts[TAPE_PARTS];
    uint64_t requested; // by live blocks, resident or not
    uint64_t swapped;
    uint64_t drift; // how far the resident size moved during the survey
    uint32_t process, limits;
} TapeSurvey;

// The machine's memory, in bytes.
typedef struct {
    uint64_t time, total, available, cached, free;
} TapeMachine;

typedef struct {
    const char *text;
    bool gap;        // events may be missing for this reason
    uint32_t tables; // bit 1 << TapeTable for each that it is about; 0 for all
} TapeWarning;

// A fatal signal or exception.
typedef struct {
    uint64_t time;
    uint64_t address; // that could not be accessed, if `has_address`
    bool has_address;
    uint32_t thread, stack;
    const char *cause; // such as "SIGSEGV"
    const char *dump;  // the path of the dump, or NULL if none was written
} TapeCrash;

// A moment that the program or the user has named.
typedef struct {
    const char *label;
    uint32_t process;
    TapePosition positions[TAPE_BLOCK_TABLES]; // all of one time
} TapeMark;

// A table's totals up to `time`, on a tape that lacks the events behind them.
typedef struct {
    uint64_t time, live;
    uint64_t highest, highest_time; // since the previous level
    uint64_t count, bytes;          // allocated since recording began
} TapeLevel;

// How much of the history a tape has. Before that, it has only the blocks that were still alive.
typedef enum {
    TAPE_WHOLE,
    TAPE_RING,    // the newest
    TAPE_LIVE,    // none, but it has levels
    TAPE_SNAPSHOT // none; its one level has no `highest`
} TapeExtent;

typedef struct {
    uint32_t tables;          // bit 1 << TapeTable for each that was recorded
    uint64_t sample_interval; // of the heap table; 0 if it has every block
    TapeExtent extent;
    const char *cause; // why a ring was saved, or NULL
} TapeSettings;

// What a tape that was converted from another tool's file cannot tell. Bits of `lacks`.
enum {
    TAPE_LACKS_THREADS = 1,
    TAPE_LACKS_ADDRESSES = 2,
    TAPE_LACKS_LIFETIMES = 4, // which of several equal blocks a free ends is a guess
    TAPE_LACKS_PROCESS_IDS = 8
};

typedef struct {
    const char *origin; // such as "a heaptrack file"; NULL for a recording
    uint32_t lacks;
    TapeSettings settings;
    TapePosition history[TAPE_BLOCK_TABLES]; // where that of a ring starts
    uint64_t started;                        // microseconds since 1970
    uint64_t duration;                       // the time of the last thing on the tape
    ARRAY_OF(TapeModule) modules;
    ARRAY_OF(TapeSymbol) symbols;
    ARRAY_OF(TapeFrame) frames;
    ARRAY_OF(TapeStack) stacks;
    ARRAY_OF(TapeProcess) processes;
    ARRAY_OF(TapeThread) threads;
    ARRAY_OF(TapeResident) residents;              // in order of time
    ARRAY_OF(TapeSurvey) surveys;                  // in order of time
    ARRAY_OF(TapeMachine) machine;                 // in order of time
    ARRAY_OF(TapeMark) marks;                      // in order of position
    ARRAY_OF(TapeLevel) levels[TAPE_BLOCK_TABLES]; // in order of time
    ARRAY_OF(TapeCrash) crashes;
    ARRAY_OF(TapeWarning) warnings;
    Map warning_numbers;     // by text and tables: the index, plus 1
    bool ends_early;         // it is cut or damaged
    const char *cut_warning; // the text of the one that says that there is no end mark, or NULL
    StringPool strings;
} TapeCatalog;

void tape_catalog_init(TapeCatalog *catalog);
void tape_catalog_free(TapeCatalog *catalog);

// The thread itself, given it or a lane of it.
static inline uint32_t tape_catalog_thread(const TapeCatalog *catalog, uint32_t lane) {
    const TapeThread *entry = &catalog->threads.items[lane];
    return entry->is_lane ? entry->base : lane;
}

static inline bool tape_catalog_lacks_history(const TapeCatalog *catalog) {
    return catalog->settings.extent >= TAPE_LIVE;
}

bool tape_module_has_file(const TapeModule *module);

// "whole", "ring", "live" or "snapshot".
const char *tape_extent_name(TapeExtent extent);

uint64_t tape_survey_resident(const TapeSurvey *survey);
// The resident size less its drift: the higher, the more a survey tells about the peak.
uint64_t tape_survey_merit(const TapeSurvey *survey);
// Adds all but the time and the process.
void tape_survey_add(TapeSurvey *sum, const TapeSurvey *survey);

// Without lanes.
size_t tape_catalog_thread_count(const TapeCatalog *catalog);

// Adds a warning, unless the catalog has the same one.
void tape_catalog_warn(TapeCatalog *catalog, TapeWarning warning);

// Returns the warnings about a table one by one, and then NULL. `*index` starts as 0. Here and
// below, TAPE_TABLES stands for any table.
const TapeWarning *tape_catalog_next_warning(const TapeCatalog *catalog, TapeTable table,
                                             size_t *index);
// True unless a warning says that events of the table may be missing.
bool tape_catalog_complete(const TapeCatalog *catalog, TapeTable table);
