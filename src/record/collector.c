#include "record/crashes/crashes.h"
#include "record/io.h"
#include "record/ledger.h"
#include "record/spans.h"
#include "tape/sink.h"

enum {
    FLUSH_INTERVAL = 400000 // microseconds; symbols reach the tape one flush after their frames
};

void collector_add_tables(Collector *collector, uint32_t tables) {
    const RecordOptions *options = collector->options;
    TapeSettings settings = {.tables = record_options_tables(options) | tables,
                             .sample_interval = options->sample_interval,
                             .extent = options->live ? TAPE_LIVE : TAPE_WHOLE};
    tape_writer_set_settings(collector->writer, &settings);
    collector_flush(collector);
}

static void announce_settings(Collector *collector) {
    const RecordOptions *options = collector->options;
    WireHeader *header = collector->header;
    header->follow_children = options->follow_children;
    header->verify_stacks = options->verify_stacks;
    header->record_mappings = !options->no_vm;
    header->sample_interval = options->no_heap ? WIRE_NO_HEAP : options->sample_interval;
    collector_add_tables(collector, 0);
}

Collector *collector_open(Arena *arena, const RecordOptions *options, const Output *output,
                          const RecordObserver *observer, Error *error) {
    uint64_t started = os_calendar_time();
    TapeWriter *writer = tape_writer_open(options->ring_size ? -1 : output->descriptor,
                                          output->path, started, error);
    Symbolizer *symbolizer = writer ? symbolizer_start(error) : NULL;
    if (!symbolizer) {
        if (writer)
            tape_writer_close(writer, 0, &(Error){{0}});
        return NULL;
    }
    Collector *collector = memory_zeroed(1, sizeof *collector);
    collector->arena = arena;
    collector->header = arena_header(arena);
    collector->options = options;
    collector->output = output;
    collector->history = !options->live;
    collector->started = started;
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
    collector->rounding = started * 0x9e3779b97f4a7c15U;
    if (!saves_open(collector, output, observer, error) ||
        !crashes_open(collector, output, observer, error)) {
        collector_close(collector, NULL, &(Error){{0}});
        return NULL;
    }
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        collector->ledgers[table].events = tape_writer_events(writer, table);
    announce_settings(collector);
    io_open(collector);
    surveys_open(collector);
    clock_start(&collector->clock, arena);
    return collector;
}

void collector_expect(Collector *collector, uint32_t pid, const char *path) {
    expectations_add(collector, NULL, &(WireExec){.local_pid = pid, .pid = pid}, path);
}

void collector_on_spawn(Collector *collector, SpawnHandler *handle, void *context) {
    collector->on_spawn = handle;
    collector->spawn_context = context;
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

void collector_flush(Collector *collector) {
    if (generated_read(&collector->modules.generated, collector->symbolizer, collector->clock.time))
        stacks_forget_all(&collector->stacks);
    tape_writer_flush(collector->writer, collector->clock.time);
    tape_sink_put(tape_writer_sink(collector->writer), symbolizer_take(collector->symbolizer));
    collector->next_flush = MAX_OF(collector->clock.time + FLUSH_INTERVAL, collector->next_level);
}

// Before the round's snapshots are taken, so that they have the warnings too.
static void note_losses(Collector *collector) {
    if (collector->header->state != WIRE_RECORDING)
        warnings_add_for(&collector->warnings, 0,
                         "Recording ended early: heaptape was stopped or held up for seconds, and "
                         "the program went on without it.");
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
    collector->clock.time = MAX_OF(collector->clock.time, collector->clock.end_time);
    ledger_end_round(collector);

    crashes_follow(collector, false);
    modules_close_idle(&collector->modules, collector->clock.time);
    symbolizer_submit(collector->symbolizer);
    collector->header->symbolizing = symbolizer_is_busy(collector->symbolizer);
    expectations_review(collector, false);
    note_losses(collector);
    io_follow(collector);
    residents_follow(collector);
    machine_follow(collector);
    surveys_collect(collector);
    saves_follow(collector);
    surveys_follow(collector);
    if (collector->clock.time >= collector->next_flush)
        collector_flush(collector);
    return any;
}

bool collector_has(const Collector *collector, uint32_t pid) {
    const Process *process = processes_find(collector, &collector->by_pid, pid);
    return pid != 0 ? process && !process->ended : collector->processes.count > 0;
}

void collector_mark(Collector *collector, uint32_t pid, const char *label) {
    const Process *process = processes_find(collector, &collector->by_pid, pid);
    messages_mark(collector, process ? process->index : 0, label);
    collector_flush(collector);
}

const RecordTotals *collector_totals(Collector *collector) {
    RecordTotals *totals = &collector->totals;
    totals->time = collector->clock.time;
    const Ledger *ledger = &collector->ledgers[collector->options->no_heap ? TAPE_VM : TAPE_HEAP];
    totals->allocations = ledger->level.count;
    totals->live_bytes = ledger->level.live;
    totals->peak_bytes = ledger->peak;
    totals->tape_bytes = collector->options->ring_size
                             ? saves_ring_size(collector)
                             : tape_sink_size(tape_writer_sink(collector->writer));
    totals->processes = (uint32_t)collector->processes.count;
    totals->complete = !collector->warnings.has_gap;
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
    if (header->state != WIRE_RECORDING)
        collector_round(collector);
    crashes_follow(collector, true);
    header->state = WIRE_STOPPED;
    collector->totals.stacks_verified = header->stacks_verified;
    collector->totals.stacks_different = header->stacks_different;
    expectations_review(collector, true);
    symbolizer_submit(collector->symbolizer);
    io_stop(collector);
    machine_settle(collector);
    saves_stop(collector);
    surveys_stop(collector);
    if (!collector->history) {
        residents_write_levels(collector);
        ledger_write_survivors(collector);
    }
    collector_flush(collector);
}

bool collector_await_symbols(Collector *collector, uint64_t *frames_done, uint64_t *frames) {
    TapeSink *sink = tape_writer_sink(collector->writer);
    bool done = symbolizer_wait(collector->symbolizer, frames_done, frames);
    tape_sink_put(sink, symbolizer_take(collector->symbolizer));
    return done || tape_sink_failed(sink);
}

bool collector_close(Collector *collector, const RecordObserver *observer, Error *error) {
    if (observer)
        warnings_say(&collector->warnings, observer->say);
    bool sound = saves_finish(collector, error);
    sound &= tape_writer_close(collector->writer, collector->clock.time, error);
    saves_free(collector->saves);
    symbolizer_stop(collector->symbolizer);
    for (size_t index = 0; index < collector->rings.count; index++)
        if (collector->rings.items[index])
            reader_free(collector->rings.items[index]);
    io_free(collector->io);
    crashes_free(collector);
    surveys_free(collector);
    generated_free_all(&collector->modules.generated);
    processes_free(collector);
    ledger_free(collector);
    spans_free(&collector->spans);
    map_free(&collector->lane_variants);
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
