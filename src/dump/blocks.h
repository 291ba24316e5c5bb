// Looks up on a tape the heap blocks that a crash has to do with.
#pragma once

#include "dump/dump.h"
#include "tape/reader.h"

enum {
    DUMP_NEAR = 4096, // bytes between an address and a block that is next to it
    DUMP_MAX_BLOCKS = 3
};

typedef enum {
    DUMP_INSIDE, // these three place the faulting address
    DUMP_AFTER,
    DUMP_BEFORE,
    DUMP_FREED_AGAIN,  // the allocator was given it once more
    DUMP_FREED_INSIDE, // the allocator was given a pointer into it
    DUMP_BEING_FREED,  // the allocator found the damage while it freed this block
    DUMP_PRECEDES      // it lies just before that one, so it may have overflowed into it
} DumpRelation;

typedef struct {
    DumpRelation relation;
    uint64_t distance; // for the first three: from its start, from its end, and to its start
    uint64_t number, address, size;
    uint64_t allocated, freed; // times; TAPE_NEVER if it was not freed
    uint32_t stack, thread, freed_by;
} DumpBlock;

typedef struct {
    uint32_t process; // on the tape
    DumpBlock blocks[DUMP_MAX_BLOCKS];
    size_t count;
} DumpBlocks;

// Fails unless the tape has recorded the dump's process. Warns in the dump of what the tape cannot
// tell. `path` is the tape's, for messages.
bool dump_blocks_find(Dump *dump, Tape *tape, const char *path, const Progress *progress,
                      DumpBlocks *found, Error *error);
