// One step in the history of a block. A tape keeps events in the exact order in which they
// happened.
#pragma once

#include <stdint.h>

enum {
    TAPE_BRIEF_LIFETIME = 1000 // microseconds, inclusive
};

// The first tables hold blocks: each has events of its own, and numbers its own blocks. The others
// hold spans: see span.h.
typedef enum {
    TAPE_HEAP,
    TAPE_VM, // its blocks are mappings
    TAPE_CPU,
    TAPE_BLOCKED,
    TAPE_IO,
    TAPE_DISK,
    TAPE_TRACE,
    TAPE_TABLES,
    TAPE_BLOCK_TABLES = TAPE_CPU
} TapeTable;

typedef enum {
    TAPE_ALLOCATE,
    TAPE_FREE,
    TAPE_RELEASE,     // never freed, but its process ended while the recording went on
    TAPE_UNKNOWN_FREE // of a block that is not on the tape; only `time` and `actor` are set
} TapeEventKind;

// A place between two events.
typedef struct {
    uint64_t event, block; // how many of each lie before it
    uint64_t time;
} TapePosition;

// A free or a release repeats what the allocation said, so most questions need no table of blocks.
typedef struct {
    uint64_t block;  // allocations are numbered from 0, in order
    uint64_t size;   // bytes requested; of a sample, times the `copies` of its lane
    uint64_t time;   // of this event, in microseconds since recording began; never decreases
    uint32_t stack;  // that allocated the block
    uint32_t thread; // that allocated the block
    uint32_t actor;  // the thread that caused this event
    uint16_t kind;   // a TapeEventKind
    uint16_t brief;  // a free within TAPE_BRIEF_LIFETIME of its allocation; set by readers
} TapeEvent;
