// Writes a tape of its own from a part of a running recording: a snapshot, or its ring.
//
// The collector only copies the live blocks, which is quick. All else can happen on another thread.
#pragma once

#include "base/error.h"
#include "excerpt/archive.h"
#include "excerpt/census.h"

typedef enum {
    EXCERPT_SNAPSHOT,
    EXCERPT_SUMS, // a snapshot with one weighted block for each stack and lane; sizes are means
    EXCERPT_RING
} ExcerptKind;

typedef struct {
    ExcerptKind kind;
    Archive *archive; // has all that the rest refers to by the time of excerpt_write
    uint64_t started; // microseconds since 1970
    uint64_t time;
    TapeLevel levels[TAPE_BLOCK_TABLES];
    ARRAY_OF(TapeResident) residents; // one for each process of a snapshot
    ARRAY_OF(TapeSurvey) surveys;     // the latest, all of one moment
    TapeMachine machine;              // its total is 0 if it is unknown
    Census blocks[TAPE_BLOCK_TABLES]; // for a ring, each one's note is its number plus 1
    ArchiveRing ring;
    const char *cause; // as in TapeSettings
} Excerpt;

// Takes over the descriptor. Afterwards the excerpt can only be freed.
bool excerpt_write(Excerpt *excerpt, int descriptor, const char *path, Error *error);
void excerpt_free(Excerpt *excerpt);
