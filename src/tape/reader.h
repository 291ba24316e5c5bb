// Opens a tape and decodes its events, one chunk at a time. Memory does not grow with their number.
//
// A tape that is cut, damaged or still growing opens as far as it is sound, and its catalog gains
// a warning. Every index in the catalog and in the events is in range, whatever the file holds.
//
// Opening checks every checksum. A chunk that is malformed all the same shows only when it is
// decoded: the tape then ends before it, for this pass and all later ones, with a warning.
#pragma once

#include "base/error.h"
#include "base/progress.h"
#include "tape/batch.h"
#include "tape/catalog.h"
#include "tape/span.h"

typedef struct Tape Tape;

// Returns NULL for a file that is unreadable, empty, of another kind or of a newer format, or that
// has a stack of more than TAPE_MAX_CALLS. `progress` may be NULL.
Tape *tape_open(const char *path, const Progress *progress, Error *error);
// The same for a file that is open already. Takes over the descriptor; `path` is for messages.
Tape *tape_open_descriptor(int descriptor, uint64_t size, const char *path,
                           const Progress *progress, Error *error);
void tape_close(Tape *tape);

const TapeCatalog *tape_catalog(const Tape *tape);

// Chooses the table that all functions below are about. At first that is the heap.
// A table of spans has no events.
void tape_select(Tape *tape, TapeTable table);
TapeTable tape_selected(const Tape *tape);

// Where the whole history starts: before the first event, but for a ring.
TapePosition tape_start(const Tape *tape);
// After the last event, at the tape's duration.
TapePosition tape_end(const Tape *tape);

size_t tape_batch_count(const Tape *tape);
const TapeOutline *tape_outline(const Tape *tape, size_t index);

// Decodes the events of one chunk, valid until the next call. Returns false past the last one.
bool tape_read_batch(Tape *tape, size_t index, TapeBatch *batch);

typedef struct {
    // How much to decode of each chunk, asked in order before any is visited. NULL: all events.
    TapeDetail (*plan)(void *context, const TapeOutline *outline);
    // Receives every chunk in order, skipped ones too, on the calling thread.
    void (*visit)(void *context, const TapeBatch *batch);
    void *context;
    Progress progress;
} TapeScan;

// Decodes ahead on other threads, where there are processors for them.
void tape_scan(Tape *tape, const TapeScan *scan);

// Receives an event with the address of its block, which is 0 for an unknown free.
typedef void TapeVisitor(void *context, const TapeEvent *event, uint64_t address);

// Visits every event. Addresses cost a table of the live blocks, and several times the time.
void tape_replay_addresses(Tape *tape, TapeVisitor *visit, void *context, const Progress *progress);

typedef struct {
    uint64_t from, to; // chunks that have no span at these times or between them are skipped
    // Receives the spans in the order in which they were written, which is roughly that of their
    // ends. `first` counts those of the table that come before them.
    void (*visit)(void *context, const TapeSpan *spans, size_t count, uint64_t first);
    void *context;
    Progress progress;
} TapeSpanScan;

// Returns false if it met damage, which has ended the tape earlier: what it visited may then be
// more than the tape has.
bool tape_scan_spans(Tape *tape, const TapeSpanScan *scan);
