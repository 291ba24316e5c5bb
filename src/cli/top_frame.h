// What `heaptape top` shows at one moment: the live blocks in rows, and how they have changed.
// In a table of spans, all that have ended stand in for the live blocks.
#pragma once

#include "query/query.h"

typedef enum {
    TOP_GROWTH, // bytes, since the first frame
    TOP_RATE,   // bytes a second, since the previous one
    TOP_SIZE,
    TOP_COUNT,
    TOP_COLUMNS
} TopColumn;

typedef struct {
    uint64_t id; // the same in every frame
    int64_t of[TOP_COLUMNS];
    const QueryRow *group;
    uint32_t stack; // the one that holds the most
    int64_t rank;   // for sorting
} TopRow;

typedef struct {
    Tape *tape;
    QueryResult result;
    ARRAY_OF(TopRow) rows;
    int64_t total[TOP_COLUMNS];
    uint64_t time, first_time;
    bool has_changes;                    // false for a first frame
    uint64_t allocation_rate, byte_rate; // a second, whatever the filter

    // The source sets these.
    bool is_last;
    const char *needless_warning; // that the tape has no end yet
} TopFrame;

// What is remembered of a frame.
typedef struct {
    uint64_t time, size;
    uint64_t allocations, allocated_bytes;
    Map places; // by a row's id: its index, plus 1
    ARRAY_OF(uint64_t) sizes;
} TopTrace;

// Zero is before the first frame.
typedef struct {
    TopTrace first, previous;
    bool has_begun;
} TopPast;

// Adds a moment of the tape to the past, without a frame. `query` has one key, and no window.
bool top_past_add(TopPast *past, Tape *tape, const Query *query, const char *moment, Error *error);
void top_past_free(TopPast *past);

// The frame for the tape's end, which also joins the past. On success it takes over the tape.
TopFrame *top_frame_new(TopPast *past, Tape *tape, const Query *query, Error *error);
// Accepts NULL.
void top_frame_free(TopFrame *frame);

// Largest first; ties go by size.
void top_frame_sort(TopFrame *frame, TopColumn column);

extern const char *const top_column_names[TOP_COLUMNS];
