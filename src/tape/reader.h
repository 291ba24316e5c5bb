// Opens a tape and decodes its events, one chunk at a time. Memory does not grow with their number.
//
// A tape that is cut, damaged or still growing opens as far as it is sound, and its catalog gains
// a warning. Every index in the catalog and in the events is in range, whatever the file holds.
#pragma once

#include "base/error.h"
#include "tape/catalog.h"
#include "tape/event.h"

typedef struct Tape Tape;

typedef struct {
    const TapeEvent *events;
    size_t count;
    uint64_t first_event; // the position of events[0] among all events of the tape
    uint64_t first_block; // the number of the first block allocated in this chunk, or after it
    uint64_t block_count; // how many it allocates
} TapeBatch;

// Returns NULL for a file that is unreadable, empty, of another kind or of a newer format.
Tape *tape_open(const char *path, Error *error);
void tape_close(Tape *tape);

const TapeCatalog *tape_catalog(const Tape *tape);
size_t tape_batch_count(const Tape *tape);

// Decodes one chunk of events, valid until the next call. Returns false past the last one.
// Damage shows only here: the tape then ends before this chunk, for this pass and all later ones,
// and the catalog gains a warning. So read the warnings after the events.
bool tape_read_batch(Tape *tape, size_t index, TapeBatch *batch);

// Receives an event with the address of its block, which is 0 for an unknown free.
typedef void TapeVisitor(void *context, const TapeEvent *event, uint64_t address);

// Visits every event. Addresses cost a table of the live blocks, and several times the time.
void tape_replay_addresses(Tape *tape, TapeVisitor *visit, void *context);
