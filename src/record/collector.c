#include "record/state.h"
#include "tape/sink.h"

enum {
    FLUSH_INTERVAL = 400000, // microseconds; symbols reach the tape one flush after their frames
    SHORTEST_SAMPLE_INTERVAL = 2000,
    LONGEST_SAMPLE_INTERVAL = 100000,
    SAMPLE_INTERVAL_PER_PROCESS = 1000, // keeps sampling to about 1% of a core
    MOST_WARNINGS_SAID = 10
};

Collector *collector_open(Arena *arena, TapeWriter *writer, Error *error) {
    Symbolizer *symbolizer = symbolizer_start(error);
    if (!symbolizer)
        return NULL;
    Collector *collector = memory_zeroed(1, sizeof *collector);
    collector->arena = arena;
    collector->header = arena_header(arena);
    collector->writer = writer;
    collector->symbolizer = symbolizer;
    collector->warnings.writer = writer;
    collector->modules = (Modules){.writer = writer,
                                   .symbolizer = symbolizer,
                                   .warnings = &collector->warnings,
                                   .header = collector->header};
    collector->stacks = (Stacks){.writer = writer, .modules = &collector->modules};
    stacks_init(&collector->stacks);
    collector->next_flush = FLUSH_INTERVAL;
    clock_start(&collector->clock, arena);
    return collector;
}

void collector_expect(Collector *collector, uint32_t pid, const char *path) {
    expectations_add(collector, NULL, &(WireExec){.local_pid = pid, .pid = pid}, path);
}

void collector_warn(Collector *collector, const char *text) {
    warnings_add(&collector->warnings, "%s", text);
}

static void look_for_deaths(Collector *collector) {
    collector->watches.count = 0;
    for (size_t index = 0; index < collector->running.count; index++)
        ARRAY_PUSH(collector->watches, &collector->running.items[index]->watch);
    for (size_t index = 0; index < collector->expectations.count; index++)
        ARRAY_PUSH(collector->watches, &collector->expectations.items[index].watch);
    watch_poll(collector->watches.items, collector->watches.count);
}

static void end_the_dead(Collector *collector) {
    for (size_t index = collector->running.count; index-- > 0;)
        if (index < collector->running.count)
            processes_try_end(collector, collector->running.items[index]);
}

static void sample_resident_sizes(Collector *collector) {
    uint64_t time = collector->clock.time;
    for (size_t index = 0; index < collector->running.count; index++)
        processes_sample(collector, collector->running.items[index]);
    uint64_t interval = MIN_OF(SHORTEST_SAMPLE_INTERVAL + time / 64, LONGEST_SAMPLE_INTERVAL);
    collector->next_sample =
        time + MAX_OF(interval, collector->running.count * SAMPLE_INTERVAL_PER_PROCESS);
}

static void flush(Collector *collector) {
    tape_writer_flush(collector->writer, collector->clock.time);
    tape_sink_put(tape_writer_sink(collector->writer), symbolizer_take(collector->symbolizer));
    collector->next_flush = collector->clock.time + FLUSH_INTERVAL;
}

static void note_losses(Collector *collector) {
    uint32_t losses = collector->header->losses;
    if (losses != collector->losses)
        warnings_add_losses(&collector->warnings, losses);
    collector->losses = losses;
}

bool collector_round(Collector *collector) {
    collector->header->doorbell = 0;
    collector->header->heartbeat++;
    // In this order, whatever happened before the round's end is seen: see wire/records.h.
    clock_advance(&collector->clock, collector->arena);
    collector->header->last_round = collector->clock.origin + collector->clock.end_nanoseconds;
    look_for_deaths(collector);
    merge_find_rings(collector);
    end_the_dead(collector);
    bool any = merge_round(collector);
    end_the_dead(collector);
    processes_recycle_rings(collector);
    collector->clock.time = collector->clock.end_time;

    modules_close_idle(&collector->modules, collector->clock.time);
    symbolizer_submit(collector->symbolizer);
    collector->header->symbolizing = symbolizer_is_busy(collector->symbolizer);
    expectations_review(collector, false);
    note_losses(collector);
    if (collector->clock.time >= collector->next_sample)
        sample_resident_sizes(collector);
    if (collector->clock.time >= collector->next_flush)
        flush(collector);
    return any;
}

bool collector_mark(Collector *collector, uint32_t pid, const char *label) {
    const Process *process = processes_find(collector, &collector->by_pid, pid);
    if (pid != 0 ? !process || process->ended : collector->processes.count == 0)
        return false;
    tape_writer_mark(collector->writer, process ? process->index : 0, label, collector->clock.time);
    flush(collector);
    return true;
}

const RecordTotals *collector_totals(Collector *collector) {
    RecordTotals *totals = &collector->totals;
    totals->time = collector->clock.time;
    totals->tape_bytes = tape_sink_size(tape_writer_sink(collector->writer));
    totals->processes = (uint32_t)collector->processes.count;
    totals->complete = collector->warnings.texts.texts.count == 0;
    return totals;
}

bool collector_expects_more(const Collector *collector) {
    return expectations_pending(collector);
}

bool collector_has_processes(const Collector *collector) {
    return collector->running.count > 0;
}

bool collector_is_stuck(const Collector *collector) {
    return tape_sink_failed(tape_writer_sink(collector->writer)) ||
           collector->header->state != WIRE_RECORDING;
}

void collector_stop(Collector *collector) {
    WireHeader *header = collector->header;
    if (header->state != WIRE_RECORDING) {
        collector_round(collector);
        warnings_add(&collector->warnings,
                     "Recording ended early: heaptape was stopped or held up for seconds, and "
                     "the program went on without it.");
    }
    header->state = WIRE_STOPPED;
    collector->totals.stacks_verified = header->stacks_verified;
    collector->totals.stacks_different = header->stacks_different;
    expectations_review(collector, true);
    flush(collector);
}

bool collector_await_symbols(Collector *collector, uint64_t *frames_done, uint64_t *frames) {
    TapeSink *sink = tape_writer_sink(collector->writer);
    bool done = symbolizer_wait(collector->symbolizer, frames_done, frames);
    tape_sink_put(sink, symbolizer_take(collector->symbolizer));
    return done || tape_sink_failed(sink);
}

static void say_warnings(const Warnings *warnings, const RecordObserver *observer) {
    size_t count = warnings->texts.texts.count;
    for (size_t index = 0; index < MIN_OF(count, MOST_WARNINGS_SAID); index++)
        observer->say(warnings->texts.texts.items[index]);
    if (count > MOST_WARNINGS_SAID)
        observer->say("The report lists more warnings.");
}

bool collector_close(Collector *collector, const RecordObserver *observer, Error *error) {
    say_warnings(&collector->warnings, observer);
    bool sound = tape_writer_close(collector->writer, collector->clock.time, error);
    symbolizer_stop(collector->symbolizer);
    for (size_t index = 0; index < collector->rings.count; index++)
        if (collector->rings.items[index])
            reader_free(collector->rings.items[index]);
    processes_free(collector);
    stacks_free(&collector->stacks);
    modules_free(&collector->modules);
    string_pool_free(&collector->warnings.texts);
    free(collector->rings.items);
    free(collector->heap.items);
    free(collector->expectations.items);
    free(collector->watches.items);
    free(collector);
    return sound;
}
