// Writes a tape. One thread owns the writer; another, inside it, compresses and writes.
//
// Each `add` returns the index that the reader's catalog will give the item. Define an item
// before the first thing that refers to it. Times must not decrease.
#pragma once

#include "base/error.h"
#include "tape/catalog.h"
#include "tape/span.h"

typedef struct TapeWriter TapeWriter;
typedef struct TapeSink TapeSink;

// Takes over `descriptor`, an empty file or a pipe, and writes the tape's header at once.
// `path` is for messages; `started` is in microseconds since 1970.
TapeWriter *tape_writer_open(int descriptor, const char *path, uint64_t started, Error *error);

uint32_t tape_writer_add_module(TapeWriter *writer, const TapeModule *module);
uint32_t tape_writer_add_frame(TapeWriter *writer, uint32_t module, uint64_t offset);
uint32_t tape_writer_add_stack(TapeWriter *writer, uint32_t parent, uint32_t frame);
uint32_t tape_writer_add_process(TapeWriter *writer, const TapeProcess *process);
uint32_t tape_writer_add_thread(TapeWriter *writer, const TapeThread *thread);
// Lanes are numbered among the threads. Reads `base`, `heap`, `tag`, `copies`, `table` and
// `labels`.
uint32_t tape_writer_add_lane(TapeWriter *writer, const TapeThread *lane);

void tape_writer_name_thread(TapeWriter *writer, uint32_t thread, const char *name);
void tape_writer_end_process(TapeWriter *writer, uint32_t process, uint64_t time);
void tape_writer_map_module(TapeWriter *writer, uint32_t process, uint32_t module, uint64_t bias,
                            uint64_t time);
void tape_writer_resident(TapeWriter *writer, const TapeResident *sample);
// Each of these two may be older than what else has been written, but not than others of its kind.
void tape_writer_survey(TapeWriter *writer, const TapeSurvey *survey);
void tape_writer_machine(TapeWriter *writer, const TapeMachine *sample);
void tape_writer_warn(TapeWriter *writer, TapeWarning warning);
void tape_writer_crash(TapeWriter *writer, const TapeCrash *crash);
// Names the place between the events so far and those to come.
void tape_writer_mark(TapeWriter *writer, uint32_t process, const char *label, uint64_t time);
// For a tape that is converted from another tool's file. `lacks` holds TAPE_LACKS bits.
void tape_writer_set_origin(TapeWriter *writer, const char *origin, uint32_t lacks);
// Without it, a tape has the whole history of every block of the heap.
void tape_writer_set_settings(TapeWriter *writer, const TapeSettings *settings);
// For TAPE_RING: the events so far only set the scene.
void tape_writer_start_history(TapeWriter *writer, uint64_t time);
void tape_writer_level(TapeWriter *writer, TapeTable table, const TapeLevel *level);
// Repeats a mark of another tape, at the positions that it has on this one.
void tape_writer_put_mark(TapeWriter *writer, const TapeMark *mark);

// Ignores `event->block` and `event->actor`, and returns the number of the new block.
uint64_t tape_writer_allocate(TapeWriter *writer, TapeTable table, const TapeEvent *event,
                              uint64_t address);
// Writes a free or a release. The event must repeat its allocation's members, and so must
// `address`.
void tape_writer_free(TapeWriter *writer, TapeTable table, const TapeEvent *event,
                      uint64_t address);
void tape_writer_unknown_free(TapeWriter *writer, uint64_t time, uint32_t actor);

// Spans may come in any order, but none may end after the tape does.
void tape_writer_span(TapeWriter *writer, TapeTable table, const TapeSpan *span);

// For a sink that keeps only the newest chunks. Each flush then starts with a catalog chunk that is
// not `lasting`, and comes after at most this many events of a table.
void tape_writer_prepare_ring(TapeWriter *writer, size_t events);
// Such a writer needs this call after each tape_writer_free. If the block is of an earlier chunk,
// it adds to COLUMN_BIRTHS the zigzag differences of the address and the time from the last ones.
void tape_writer_note_birth(TapeWriter *writer, TapeTable table, uint64_t block, uint64_t address,
                            uint64_t time);

// Sends everything so far on its way to the file, and notes that the tape has reached `time`.
void tape_writer_flush(TapeWriter *writer, uint64_t time);

// The way to the file, for symbols (see tape/symbol_codec.h), its size, and whether it has failed.
TapeSink *tape_writer_sink(TapeWriter *writer);

// Marks the tape as finished at `time`, closes it and frees the writer. Returns false if any
// write failed; the file then opens as far as it got.
bool tape_writer_close(TapeWriter *writer, uint64_t time, Error *error);
