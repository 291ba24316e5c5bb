// Writes small tapes for the tests of the query engine.
#pragma once

#include "os/os.h"
#include "query/query.h"
#include "tape/sink.h"
#include "tape/symbol_codec.h"
#include "tape/writer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct {
    char path[64];
    TapeWriter *writer;
    SymbolEncoder symbols;
} Fixture;

static inline void fixture_begin(Fixture *fixture) {
    *fixture = (Fixture){0};
    snprintf(fixture->path, sizeof fixture->path, "query-test.%d.tape", (int)getpid());
    remove(fixture->path);
    Error error;
    fixture->writer = tape_writer_open(os_file_create(fixture->path), fixture->path, 0, &error);
    assert_non_null(fixture->writer);
}

static inline uint32_t fixture_module(Fixture *fixture, const char *path) {
    return tape_writer_add_module(fixture->writer, &(TapeModule){.path = path});
}

static inline uint32_t fixture_frame(Fixture *fixture, uint32_t module, uint64_t offset,
                                     const TapeSymbol *symbols, size_t count) {
    uint32_t frame = tape_writer_add_frame(fixture->writer, module, offset);
    if (count > 0)
        symbol_encoder_add(&fixture->symbols, frame, symbols, count);
    return frame;
}

static inline uint32_t fixture_process(Fixture *fixture, uint32_t pid) {
    TapeProcess process = {
        .pid = pid, .parent = TAPE_NONE, .name = "app", .command = "app", .end = TAPE_NEVER};
    return tape_writer_add_process(fixture->writer, &process);
}

static inline uint32_t fixture_thread(Fixture *fixture, uint32_t process, uint32_t tid) {
    return tape_writer_add_thread(fixture->writer,
                                  &(TapeThread){.process = process, .tid = tid, .name = "worker"});
}

// Finishes the tape and opens it. The file is gone once the tape is closed.
static inline Tape *fixture_finish(Fixture *fixture, uint64_t time) {
    tape_writer_flush(fixture->writer, time);
    tape_sink_put(tape_writer_sink(fixture->writer), symbol_encoder_take(&fixture->symbols));
    symbol_encoder_free(&fixture->symbols);
    Error error;
    assert_true(tape_writer_close(fixture->writer, time, &error));
    Tape *tape = tape_open(fixture->path, NULL, &error);
    remove(fixture->path);
    assert_non_null(tape);
    return tape;
}
