// A random tape, with a plain record of every block on it.
#pragma once

#include "query_fixture.h"

enum {
    MODULES = 3,
    FRAMES = 24,
    STACKS = 60,
    PROCESSES = 3,
    THREADS = 6,
    FUNCTIONS = 9,
    MARKS = 12
};

typedef struct {
    uint32_t module, symbol_count;
    TapeSymbol symbols[3];
} Frame;

typedef struct {
    TapeEvent allocation;
    size_t born, died; // positions among the events; SIZE_MAX if it never died
    uint64_t lifetime;
    bool freed;
} Block;

typedef struct {
    uint64_t random;
    Frame frames[FRAMES];
    TapeStack stacks[STACKS];
    ARRAY_OF(Block) blocks;
    ARRAY_OF(TapeEvent) events;
    ARRAY_OF(uint64_t) live;
    uint64_t time;
    uint32_t stack_count, thread_count; // in use; few make chunks that have cells
    size_t marks[MARKS], mark_count;    // positions
    uint64_t mark_times[MARKS];
} World;

static const char *const modules[MODULES] = {"/opt/app", "/opt/libone.so", "/opt/libtwo.so"};
static const char *const functions[FUNCTIONS] = {"xmalloc", "std::grow", "parse", "emit", "load",
                                                 "store",   "visit",     "scan",  "main"};
static const char *const files[] = {"src/first.c", "src/second.c"};

static uint32_t below(World *world, uint64_t limit) {
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((world->random >> 33) % limit);
}

static void write_code(World *world, Fixture *fixture) {
    for (size_t index = 0; index < MODULES; index++)
        fixture_module(fixture, modules[index]);
    for (size_t index = TAPE_FIRST_FRAME; index < FRAMES; index++) {
        Frame *frame = &world->frames[index];
        *frame = (Frame){.module = below(world, MODULES), .symbol_count = 1 + below(world, 3)};
        for (size_t inner = 0; inner < frame->symbol_count; inner++) {
            frame->symbols[inner].function = functions[below(world, FUNCTIONS)];
            frame->symbols[inner].file = files[below(world, 2)];
            frame->symbols[inner].line = 1 + below(world, 4);
        }
        fixture_frame(fixture, frame->module, index * 16, frame->symbols, frame->symbol_count);
    }
    for (size_t index = 1; index < STACKS; index++) {
        TapeStack *stack = &world->stacks[index];
        if (index <= TAPE_FIRST_FRAME) {
            *stack = (TapeStack){0, (uint32_t)index - 1};
        } else {
            stack->parent = below(world, index);
            stack->frame = TAPE_FIRST_FRAME + below(world, FRAMES - TAPE_FIRST_FRAME);
        }
        tape_writer_add_stack(fixture->writer, stack->parent, stack->frame);
    }
}

static void write_allocation(World *world, TapeWriter *writer) {
    TapeEvent event = {.time = world->time, .kind = TAPE_ALLOCATE};
    event.size = below(world, 4) * UINT64_C(8); // few sizes, so that peaks tie
    if (below(world, 500) == 0)
        event.size <<= 30;
    event.stack = STACKS - 1 - below(world, world->stack_count);
    event.actor = event.thread = below(world, world->thread_count);
    event.block = tape_writer_allocate(writer, TAPE_HEAP, &event, 16 * (world->blocks.count + 1));
    ARRAY_PUSH(world->blocks, (Block){event, world->events.count, SIZE_MAX, 0, false});
    ARRAY_PUSH(world->live, event.block);
    ARRAY_PUSH(world->events, event);
}

static void write_end_of_block(World *world, TapeWriter *writer, bool may_release) {
    size_t count = world->live.count;
    size_t reach = below(world, 2) ? 1 : below(world, 400) ? MIN_OF(count, 30) : count;
    size_t choice = count - 1 - below(world, reach);
    Block *block = &world->blocks.items[world->live.items[choice]];
    memmove(world->live.items + choice, world->live.items + choice + 1,
            (--world->live.count - choice) * sizeof *world->live.items);
    block->died = world->events.count;
    block->lifetime = world->time - block->allocation.time;
    block->freed = !may_release || below(world, 8) != 0;
    TapeEvent event = block->allocation;
    event.time = world->time;
    event.actor = below(world, THREADS);
    event.kind = block->freed ? TAPE_FREE : TAPE_RELEASE;
    tape_writer_free(writer, TAPE_HEAP, &event, 16 * (event.block + 1));
    ARRAY_PUSH(world->events, event);
}

static Tape *write_tape(World *world, unsigned seed) {
    Fixture fixture;
    fixture_begin(&fixture);
    write_code(world, &fixture);
    for (uint32_t index = 0; index < PROCESSES; index++)
        fixture_process(&fixture, 100 + index);
    for (uint32_t index = 0; index < THREADS; index++)
        fixture_thread(&fixture, index % PROCESSES, 200 + index);
    static const uint32_t strides[] = {1, 250, TAPE_BRIEF_LIFETIME + 1, 333};
    uint32_t stride = strides[seed % COUNT_OF(strides)], allocating = 42 + below(world, 14);
    bool few = seed % 4 != 1;
    world->stack_count = few ? 1 + below(world, 4) : STACKS;
    world->thread_count = few ? 1 + below(world, 2) : THREADS;
    size_t count = seed % 5 ? below(world, 3000) : 20000, chunk = seed % 10 ? 200 : 6000;
    for (size_t left = count; left > 0; left--) {
        if (world->mark_count < MARKS && below(world, count) < MARKS) {
            tape_writer_mark(fixture.writer, 0, "here", world->time);
            world->mark_times[world->mark_count] = world->time;
            world->marks[world->mark_count++] = world->events.count;
        }
        world->time += below(world, 2) * (uint64_t)stride;
        if (below(world, 50) == 0) {
            tape_writer_unknown_free(fixture.writer, world->time, 0);
            ARRAY_PUSH(world->events, (TapeEvent){.time = world->time, .kind = TAPE_UNKNOWN_FREE});
        } else if (world->live.count == 0 || below(world, 100) < allocating) {
            write_allocation(world, fixture.writer);
        } else {
            write_end_of_block(world, fixture.writer, seed % 3 != 0);
        }
        if (below(world, chunk) == 0)
            tape_writer_flush(fixture.writer, world->time);
    }
    world->time += below(world, 100);
    return fixture_finish(&fixture, world->time);
}

static bool stack_contains(const World *world, uint32_t stack, const char *needle) {
    for (; stack > TAPE_FIRST_FRAME; stack = world->stacks[stack].parent) {
        const Frame *frame = &world->frames[world->stacks[stack].frame];
        for (size_t inner = 0; inner < frame->symbol_count; inner++)
            if (strstr(frame->symbols[inner].function, needle) ||
                strstr(frame->symbols[inner].file, needle) ||
                strstr(modules[frame->module], needle))
                return true;
    }
    return false;
}

static const TapeSymbol *site_of(const World *world, uint32_t stack, const Frame **frame) {
    for (uint32_t at = stack; at > TAPE_FIRST_FRAME; at = world->stacks[at].parent) {
        *frame = &world->frames[world->stacks[at].frame];
        for (size_t inner = 0; inner < (*frame)->symbol_count; inner++) {
            const TapeSymbol *symbol = &(*frame)->symbols[inner];
            if (symbol->function != functions[0] && symbol->function != functions[1])
                return symbol;
        }
    }
    *frame = &world->frames[world->stacks[stack].frame];
    return stack > TAPE_FIRST_FRAME ? (*frame)->symbols : NULL;
}
