// An input is what a program does to the shared memory: a byte of options, and then steps. A step
// is a byte, `action << 2 | ring`, and its operands. Whatever it does, the tape must be sound.
#include "fuzz.h"
#include "wire_system.h"

#include "record/collector.h"
#include "symbols/bytes.h"
#include "tape/reader.h"

#include <unistd.h>

enum {
    JOIN,      // process: a sound start of a ring, in a process that is new or not
    RECORD,    // kind and count, then that many words as varints
    MESSAGE,   // type, size / 2, count, then that many bytes; zeros make up the size
    WORDS,     // count, then that many words as they are
    ROUND,     // the logarithm of the time that has passed
    DIE,       // pid
    WRAP,      // or with 255, fill the ring but for a number of words
    MOVE_HEAD, // to a place near the start or the end
    ACTIONS
};

typedef struct {
    Cursor input;
    Arena *arena;
    Collector *collector;
    WireRing *ring;
    uint32_t started; // a bit for each process
    bool filled;
} Program;

static unsigned take_byte(Cursor *input) {
    return (unsigned)bytes_fixed(input, 1);
}

static void put_word(Program *program, uint64_t word) {
    uint32_t head = program->ring->head;
    if (head < WIRE_RING_WORDS) {
        program->ring->words[head] = word;
        program->ring->head = head + 1;
    }
}

static void put_stamp(Program *program, unsigned kind) {
    system_nanoseconds += 300;
    put_word(program, system_stamp() | kind);
}

static void put_message(Program *program, unsigned type, size_t size, Cursor body) {
    put_stamp(program, WIRE_MESSAGE);
    put_word(program, (uint64_t)size << 32 | type);
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        Cursor piece = cursor_take(&body, MIN_OF(cursor_left(&body), sizeof word));
        memcpy(&word, piece.next, cursor_left(&piece));
        put_word(program, word);
    }
}

static void join(Program *program, uint32_t choice) {
    uint32_t key = 1 + choice % 4;
    WireProcess process = {.key = key,
                           .forked_from = choice / 4 % 4,
                           .pid = key,
                           .local_pid = key,
                           .parent_pid = choice / 16 % 4};
    WireThread thread = {.process = key, .tid = 1 + choice / 64 % 2, .again = choice / 128};
    if (!(program->started >> key & 1))
        put_message(program, WIRE_PROCESS, sizeof process, cursor_over(&process, sizeof process));
    program->started |= 1U << key;
    put_message(program, WIRE_THREAD, sizeof thread, cursor_over(&thread, sizeof thread));
}

static void run_round(Program *program, uint64_t nanoseconds) {
    system_nanoseconds += nanoseconds;
    collector_round(program->collector);
}

// With messages that have no effect.
static void fill(Program *program, uint32_t words_left) {
    enum {
        WORDS_OF_ONE = 1000
    };
    program->filled = true;
    for (uint32_t head; (head = program->ring->head) + words_left + 8 < WIRE_RING_WORDS;) {
        uint32_t words = MIN_OF(WORDS_OF_ONE, WIRE_RING_WORDS - words_left - head - 2);
        put_stamp(program, WIRE_MESSAGE);
        put_word(program, (uint64_t)words * 8 << 32 | WIRE_EXEC_FAILED);
        program->ring->head += words;
    }
    run_round(program, 1000);
}

static void take_step(Program *program, unsigned action) {
    Cursor *input = &program->input;
    unsigned operand = take_byte(input);
    if (action == JOIN) {
        join(program, operand);
    } else if (action == RECORD) {
        put_stamp(program, operand & WIRE_KIND_MASK);
        for (unsigned count = operand >> WIRE_KIND_BITS; count > 0; count--)
            put_word(program, cursor_varint(input));
    } else if (action == MESSAGE) {
        size_t size = 2 * (size_t)take_byte(input), count = take_byte(input);
        put_message(program, operand, size, cursor_take(input, MIN_OF(count, cursor_left(input))));
    } else if (action == WORDS) {
        for (unsigned count = operand % 8; count > 0; count--)
            put_word(program, bytes_fixed(input, 8));
    } else if (action == ROUND) {
        run_round(program, UINT64_C(1) << operand % 34);
    } else if (action == DIE) {
        system_dead |= UINT64_C(1) << operand % 64;
    } else if (action == WRAP && operand == UINT8_MAX && !program->filled) {
        fill(program, take_byte(input));
    } else if (action == WRAP) {
        put_word(program, WIRE_WRAP);
        program->ring->head = 0;
    } else {
        program->ring->head = operand < 128 ? operand : WIRE_RING_WORDS + 192 - operand;
    }
}

static void run(Program *program) {
    WireHeader *header = arena_header(program->arena);
    while (cursor_left(&program->input) > 0 && !program->input.failed) {
        unsigned step = take_byte(&program->input), index = step % SYSTEM_RINGS;
        program->ring = arena_ring(program->arena, index);
        if (header->rings[index] == WIRE_RING_FREE) {
            header->rings[index] = WIRE_RING_TAKEN;
            header->rings_used = MAX_OF(header->rings_used, index + 1);
            header->rings_taken++;
        }
        take_step(program, step / SYSTEM_RINGS % ACTIONS);
    }
    run_round(program, 1000);
    run_round(program, 1000);
}

static void ignore_spans(void *context, const TapeSpan *spans, size_t count, uint64_t first) {
    (void)context, (void)spans, (void)count, (void)first;
}

static void check_tape(void) {
    Error error;
    Tape *tape = tape_open("tape", NULL, &error);
    FUZZ_REQUIRE(tape);
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        tape_select(tape, table);
        TapeBatch batch;
        for (size_t index = 0; tape_read_batch(tape, index, &batch);)
            index++;
    }
    tape_select(tape, TAPE_IO);
    tape_scan_spans(tape, &(TapeSpanScan){.to = TAPE_NEVER, .visit = ignore_spans});
    FUZZ_REQUIRE(!tape_catalog(tape)->ends_early);
    tape_close(tape);
}

void fuzz_one(const uint8_t *bytes, size_t size) {
    Error error;
    Program program = {.input = cursor_over(bytes, size), .arena = arena_create(&error)};
    FUZZ_REQUIRE(program.arena);
    unsigned choice = take_byte(&program.input);
    RecordOptions options = {.live = choice & 1,
                             .io = !(choice & 2),
                             .sample_interval = choice & 4 ? 4096 : 0,
                             .no_vm = choice & 8};
    Output output = {.path = "tape", .descriptor = dup(fuzz_offer("tape", "", 0))};
    system_nanoseconds = 1000;
    system_dead = 0;
    program.collector =
        collector_open(program.arena, &options, &output, &(RecordObserver){0}, &error);
    FUZZ_REQUIRE(program.collector);
    run(&program);
    collector_stop(program.collector);
    FUZZ_REQUIRE(collector_close(program.collector, NULL, &error));
    arena_close(program.arena);
    check_tape();
}
