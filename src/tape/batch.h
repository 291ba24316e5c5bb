// What a chunk of events says, at several levels of detail.
//
// Most blocks are freed in the chunk that allocated them. All other frees, and all releases, are
// its *old ends*.
#pragma once

#include "base/buffer.h"
#include "tape/event.h"

// Known for every chunk once the tape is open.
typedef struct {
    uint64_t from, to;                 // no event is earlier or later
    uint64_t first_event, event_count; // positions among all events of the tape
    uint64_t first_block, block_count; // that it allocates
    uint64_t live_bytes;               // before its first event
    uint64_t peak_bytes, peak_events;  // the most, and how many of its events lead up to that
    uint64_t old_start, old_limit;     // the blocks of its old ends lie in [start, limit)
    uint64_t unknown_frees;
    uint64_t longest_piece; // microseconds
    bool has_cells;
} TapeOutline;

// The position of the first event after the chunk.
static inline uint64_t tape_outline_end(const TapeOutline *outline) {
    return outline->first_event + outline->event_count;
}

typedef struct {
    uint64_t count, bytes;
} TapeSum;

// All that happens in the chunk to the blocks of one stack and thread.
typedef struct {
    uint32_t stack, thread;
    TapeSum allocated, freed; // `freed` are among `allocated`
    TapeSum old_freed, released;
    uint64_t brief, old_brief; // how many of `freed`, and of `old_freed`
} TapeCell;

// The live bytes during a run of events: where they are highest, and how they end.
typedef struct {
    uint64_t highest_time, highest;
    uint64_t end_time, end_level;
} TapePiece;

typedef enum {
    TAPE_SKIP,
    TAPE_TOTALS,   // cells and pieces
    TAPE_OLD_ENDS, // those, and the old ends as events, without their times and actors
    TAPE_EVENTS,   // every event, and no totals
    TAPE_ADDRESSES,
    TAPE_DETAILS
} TapeDetail;

typedef struct {
    const TapeOutline *outline;
    TapeDetail detail;
    const TapeEvent *events;
    size_t count;
    const uint32_t *recent_frees; // where among all events the frees stand that are no old ends
    size_t recent_free_count;
    const TapeCell *cells;
    size_t cell_count;
    const TapePiece *pieces;
    size_t piece_count;
    Cursor addresses; // still encoded
} TapeBatch;

// A batch is larger than a core's cache, and often comes from another core.
static ALWAYS_INLINE void tape_prefetch_after(const TapeEvent *event) {
    __builtin_prefetch((const void *)((uintptr_t)event + 2048));
}
