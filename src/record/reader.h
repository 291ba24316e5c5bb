// The reading end of a ring. Nothing that the ring holds is trusted.
#pragma once

#include "record/live_table.h"
#include "record/stacks.h"

enum {
    READER_MOST_RESIZES = 4, // under way at once, through signal handlers
    READER_WORDS_BETWEEN_PAUSES = 256,
    READER_MOST_FRAMES = WIRE_MAX_FRAMES + 1
};

typedef enum {
    RESIZE_OF_UNKNOWN,
    RESIZE_OF_LIVE,
    RESIZE_OVERTAKEN // another thread has been given the address, so the block has ended already
} ResizeState;

typedef struct {
    uint64_t address;
    ResizeState state;
} Resize;

// One for all rings of a thread: after a signal handler, it goes on in another.
typedef struct {
    uint32_t lane;    // of the thread and its present tag
    uint32_t current; // the name of that tag, or 0
    uint32_t users;
    ARRAY_OF(uint32_t) names;
    size_t depth;
} ThreadTags;

typedef struct Reader {
    const uint64_t *next;
    const uint64_t *pause;   // a record that starts here or later needs reader_continue first
    const uint64_t *end;     // no record may reach past this
    struct Process *process; // NULL until the ring has said whose it is
    LiveTable *blocks;       // the process's, or those of `heap`
    uint32_t thread;         // on the tape; TAPE_NONE until the ring has said
    ThreadTags *tags;        // NULL until then
    uint32_t depth;          // of the previous stack
    ARRAY_OF(StackStep) steps;

    WireRing *ring;
    uint32_t index;
    uint32_t head;       // as it was when this round began
    uint32_t used_words; // the furthest that the writer has gone
    uint32_t last_given; // the tail
    bool held;           // the next record was too new for the previous round
    bool ahead;          // its stamps are of no use in this round
    bool broken;         // all that it holds is thrown away
    uint32_t resize_count;
    Resize resizes[READER_MOST_RESIZES];

    const struct SystemHeap *heap; // in use, or NULL
    LiveTable *named_blocks;       // of the named heap in use, or NULL
    uint32_t named_lane;
    uint32_t mapping_kind; // of the next WIRE_MAP
    uint32_t call_stack;   // of the last WIRE_STACK
} Reader;

Reader *reader_new(WireRing *ring, uint32_t index);
void reader_free(Reader *reader);
// From now on the ring is this thread's. `twin` is another ring of that thread, or NULL.
void reader_set_thread(Reader *reader, uint32_t thread, const Reader *twin);

// Takes in what has been published since the last round. Returns whether there is anything to read.
bool reader_begin_round(Reader *reader);
// Gives the writer the room up to `next`, follows a wrap and sets a new pause. Returns false if
// this round has no more records.
bool reader_continue(Reader *reader);
void reader_give_room(Reader *reader);

// Whether all that is published has been read, even what came after the round began.
bool reader_is_drained(const Reader *reader);
// The key of the process that a ring without one is about to name, or 0.
uint32_t reader_peek_process(const Reader *reader);

// The length of a record, from its first words. `room` is how many words can be read.
// Returns more than that if the record is malformed.
static ALWAYS_INLINE size_t reader_record_words(uint64_t stamp, const uint64_t *record,
                                                size_t room) {
    switch (stamp & WIRE_KIND_MASK) {
    case WIRE_ALLOCATE:
    case WIRE_NAMED_ALLOCATE:
    case WIRE_MAP:
    case WIRE_STACK:
        return room < 4 ? 4 : 4 + (size_t)(uint32_t)record[3];
    case WIRE_FREE:
    case WIRE_NAMED_FREE:
    case WIRE_RESIZE_BEGIN:
    case WIRE_RESIZE_END:
        return 2;
    case WIRE_MESSAGE:
        return room < 2 ? 2 : 2 + ((size_t)(record[1] >> 32) + 7) / 8;
    default:
        return SIZE_MAX;
    }
}
