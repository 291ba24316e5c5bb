// Writes a random tape, and keeps what it wrote in plain arrays to compare the reader with.
#pragma once

#include "base_support.h"
#include "os/os.h"
#include "tape/reader.h"
#include "tape/sink.h"
#include "tape/symbol_codec.h"
#include "tape/writer.h"

#define STARTED UINT64_C(1700000000000000)

typedef struct {
    TapeEvent event;
    uint64_t address;
} Step;

// Zero but for the first three members.
typedef struct {
    uint64_t seed;
    size_t flush_every; // events, on average; 0 for never
    bool wild;          // any size and address, not those of a plausible allocator
    uint64_t time, blocks, frontier;
    uint32_t actor, threads, symbolized;
    ARRAY_OF(TapeFrame) frames;
    ARRAY_OF(TapeStack) stacks;
    ARRAY_OF(Step) steps;
    ARRAY_OF(Step) live;
    ARRAY_OF(Step) freed;
    TapeWriter *writer;
    SymbolEncoder symbols;
} Model;

static inline uint64_t model_pick(Model *model, uint64_t limit) {
    return random_below(&model->seed, limit);
}

// Mostly one of the last few.
static inline size_t model_pick_recent(Model *model, size_t count) {
    return count - 1 - model_pick(model, model_pick(model, 4) ? MIN_OF(count, 10) : count);
}

static inline TapeWriter *writer_create(const char *path) {
    Error error;
    remove(path);
    TapeWriter *writer = tape_writer_open(os_file_create(path), path, STARTED, &error);
    assert_non_null(writer);
    return writer;
}

static inline void model_add_thread(Model *model) {
    TapeThread thread = {.tid = 100 + model->threads, .name = "worker"};
    assert_int_equal(tape_writer_add_thread(model->writer, &thread), model->threads);
    model->threads++;
}

static inline void model_add_stack(Model *model) {
    if (model_pick(model, 2)) {
        TapeFrame frame = {.offset = random_bits(&model->seed, 64),
                           .module = model_pick(model, 8) ? 0 : TAPE_NONE};
        assert_int_equal(tape_writer_add_frame(model->writer, frame.module, frame.offset),
                         model->frames.count);
        ARRAY_PUSH(model->frames, frame);
    }
    TapeStack stack = {.parent = (uint32_t)model_pick_recent(model, model->stacks.count)};
    stack.frame = (uint32_t)model_pick_recent(model, model->frames.count);
    assert_int_equal(tape_writer_add_stack(model->writer, stack.parent, stack.frame),
                     model->stacks.count);
    ARRAY_PUSH(model->stacks, stack);
}

static inline void model_place_block(Model *model, Step *step) {
    if (model->freed.count > 0 && model_pick(model, 2)) {
        Step *old = &model->freed.items[model_pick_recent(model, model->freed.count)];
        step->event.size = old->event.size;
        step->address = old->address;
        *old = model->freed.items[--model->freed.count];
    } else if (model->wild) {
        step->event.size = random_bits(&model->seed, 64) & ~(uint64_t)model_pick(model, 2);
        step->address = random_bits(&model->seed, 64);
    } else {
        step->event.size = model_pick(model, 2) ? 24 : random_bits(&model->seed, 12);
        step->address = model->frontier;
        model->frontier += (step->event.size + 23) / 16 * 16;
    }
}

static inline Step model_allocate(Model *model) {
    Step step = {.event = {.block = model->blocks++,
                           .time = model->time,
                           .stack = (uint32_t)model_pick_recent(model, model->stacks.count),
                           .thread = model->actor,
                           .actor = model->actor,
                           .kind = TAPE_ALLOCATE}};
    model_place_block(model, &step);
    assert_int_equal(tape_writer_allocate(model->writer, TAPE_HEAP, &step.event, step.address),
                     step.event.block);
    ARRAY_PUSH(model->live, step);
    return step;
}

static inline Step model_free_block(Model *model) {
    Step *block = &model->live.items[model_pick_recent(model, model->live.count)], step = *block;
    *block = model->live.items[--model->live.count];
    step.event.kind = model_pick(model, 10) ? TAPE_FREE : TAPE_RELEASE;
    step.event.brief =
        step.event.kind == TAPE_FREE && model->time - step.event.time <= TAPE_BRIEF_LIFETIME;
    step.event.time = model->time;
    step.event.actor = model->actor;
    tape_writer_free(model->writer, TAPE_HEAP, &step.event, step.address);
    ARRAY_PUSH(model->freed, step);
    return step;
}

static inline Step model_event(Model *model) {
    uint64_t choice = model_pick(model, 100);
    if (choice < 53 || model->live.count == 0)
        return model_allocate(model);
    if (choice < 98)
        return model_free_block(model);
    tape_writer_unknown_free(model->writer, model->time, model->actor);
    return (Step){.event = {.time = model->time, .actor = model->actor, .kind = TAPE_UNKNOWN_FREE}};
}

// Frame N has N % 3 symbols, each with the line N.
static inline void model_flush(Model *model) {
    tape_writer_resident(model->writer, &(TapeResident){.time = model->time, .bytes = 4096});
    tape_writer_survey(model->writer, &(TapeSurvey){.time = model->time, .parts = {4096}});
    tape_writer_machine(model->writer, &(TapeMachine){.time = model->time, .total = 8192});
    tape_writer_flush(model->writer, model->time);
    for (; model->symbolized < model->frames.count; model->symbolized++) {
        uint32_t frame = model->symbolized;
        TapeSymbol symbols[] = {{"inner", "inner.h", frame}, {"outer", NULL, frame}};
        symbol_encoder_add(&model->symbols, frame, symbols, frame % 3);
    }
    tape_sink_put(tape_writer_sink(model->writer), symbol_encoder_take(&model->symbols));
}

static inline void model_step(Model *model, size_t position) {
    if (model_pick(model, 20) == 0)
        model_add_stack(model);
    if (model_pick(model, 50) == 0 && model->threads < 200)
        model_add_thread(model);
    if (model_pick(model, 10) == 0)
        model->actor = (uint32_t)model_pick(model, model->threads);
    // Stretches of long runs within one microsecond alternate with stretches of short ones.
    if (model_pick(model, position / 200 % 2 ? 40 : 2) == 0)
        model->time += random_bits(&model->seed, model->wild ? 40 : 5);
    Step step = model_event(model);
    ARRAY_PUSH(model->steps, step);
    if (model->flush_every && model_pick(model, model->flush_every) == 0)
        model_flush(model);
}

static inline void model_write(Model *model, const char *path, size_t events) {
    model->writer = writer_create(path);
    model->frontier = 0x55550000a000;
    model->symbolized = TAPE_FIRST_FRAME;
    for (int frame = 0; frame < TAPE_FIRST_FRAME; frame++)
        ARRAY_PUSH(model->frames, (TapeFrame){.module = TAPE_NONE});
    ARRAY_PUSH(model->stacks, (TapeStack){0, 0});
    tape_writer_add_module(model->writer, &(TapeModule){.path = "/bin/app"});
    tape_writer_add_process(model->writer, &(TapeProcess){.pid = 100, .parent = TAPE_NONE});
    model_add_thread(model);
    for (size_t position = 0; position < events; position++)
        model_step(model, position);
    model_flush(model);
    tape_writer_end_process(model->writer, 0, ++model->time);
    Error error;
    assert_true(tape_writer_close(model->writer, model->time, &error));
}

static inline void model_free(Model *model) {
    free(model->frames.items);
    free(model->stacks.items);
    free(model->steps.items);
    free(model->live.items);
    free(model->freed.items);
    symbol_encoder_free(&model->symbols);
}

typedef struct {
    const Model *model;
    size_t position;
} Comparison;

static inline void compare_step(void *context, const TapeEvent *event, uint64_t address) {
    Comparison *comparison = context;
    assert_true(comparison->position < comparison->model->steps.count);
    const Step *expected = &comparison->model->steps.items[comparison->position++];
    assert_int_equal(event->kind, expected->event.kind);
    assert_int_equal(event->time, expected->event.time);
    assert_int_equal(event->actor, expected->event.actor);
    assert_int_equal(address, expected->address);
    if (event->kind != TAPE_UNKNOWN_FREE)
        assert_memory_equal(event, &expected->event, sizeof *event);
}

// Checks that the tape holds a beginning of what was written, and returns its number of events.
static inline size_t model_compare(const Model *model, Tape *tape) {
    Comparison comparison = {model, 0};
    tape_replay_addresses(tape, compare_step, &comparison, NULL);
    const TapeCatalog *catalog = tape_catalog(tape);
    assert_true(catalog->stacks.count <= model->stacks.count);
    assert_memory_equal(catalog->stacks.items, model->stacks.items,
                        catalog->stacks.count * sizeof(TapeStack));
    assert_true(catalog->frames.count <= model->frames.count);
    for (size_t index = 0; index < catalog->frames.count; index++) {
        assert_int_equal(catalog->frames.items[index].offset, model->frames.items[index].offset);
        assert_int_equal(catalog->frames.items[index].module, model->frames.items[index].module);
    }
    if (comparison.position > 0)
        assert_true(model->steps.items[comparison.position - 1].event.time <= catalog->duration);
    return comparison.position;
}

static inline Tape *tape_must_open(const char *path) {
    Error error;
    Tape *tape = tape_open(path, NULL, &error);
    if (!tape)
        fail_msg("%s", error.message);
    return tape;
}
