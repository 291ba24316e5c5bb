// Numbers the threads and lanes of spans, and writes the spans.
#include "record/spans.h"

#include "base/units.h"

#include <string.h>

enum {
    MOST_LANES = 1 << 20
};

static uint64_t thread_key(const Process *process, uint32_t tid) {
    return (uint64_t)process->index << 32 | tid;
}

uint32_t spans_thread(Collector *collector, const Process *process, uint32_t tid,
                      const char *name) {
    Spans *spans = &collector->spans;
    uint64_t key = thread_key(process, tid);
    if (map_get(&spans->threads, key) == 0) {
        TapeThread thread = {.process = process->index, .tid = tid, .name = name};
        map_set(&spans->threads, key, tape_writer_add_thread(collector->writer, &thread) + 1);
        map_set(&spans->unclaimed, key, 1);
    }
    return map_get(&spans->threads, key) - 1;
}

uint32_t spans_claim_thread(Collector *collector, const Process *process, uint32_t tid,
                            const char *name) {
    Spans *spans = &collector->spans;
    uint64_t key = thread_key(process, tid);
    if (map_get(&spans->unclaimed, key) != 0) {
        map_remove(&spans->unclaimed, key);
        return map_get(&spans->threads, key) - 1;
    }
    TapeThread entry = {.process = process->index, .tid = tid, .name = name};
    uint32_t thread = tape_writer_add_thread(collector->writer, &entry);
    if (record_options_watch_threads(collector->options))
        map_set(&spans->threads, key, thread + 1);
    return thread;
}

uint32_t spans_name(Collector *collector, const char *text) {
    StringPool *names = &collector->spans.names;
    if (!text || !*text)
        return 0;
    return names->texts.count < MOST_LANES ? string_pool_add(names, text, strlen(text))
                                           : string_pool_find(names, text);
}

// Numbers pairs, so that a chain of them numbers a longer key.
static uint32_t number_pair(Map *pairs, uint32_t first, uint32_t second, bool may_add) {
    uint64_t key = (uint64_t)first << 32 | second;
    uint32_t number = map_get(pairs, key);
    if (number == 0 && may_add)
        map_set(pairs, key, number = (uint32_t)pairs->count + 1);
    return number;
}

// Returns 0 for one that is new, unless it may add that.
static uint32_t number_lane(Spans *spans, const SpanLane *lane, bool may_add) {
    const uint32_t members[] = {lane->kind << 3 | lane->table,
                                lane->object,
                                lane->peer,
                                lane->waker,
                                lane->waker_stack,
                                lane->tag,
                                lane->thread};
    uint32_t number = UINT32_MAX;
    for (size_t index = 0; index < COUNT_OF(members) && number != 0; index++)
        number = number_pair(&spans->pairs, number, members[index], may_add);
    return number;
}

static uint32_t define_lane(Collector *collector, const SpanLane *lane) {
    const StringPool *names = &collector->spans.names;
    TapeThread entry = {
        .base = lane->thread,
        .tag = string_pool_text(&collector->annotations.names, lane->tag),
        .table = lane->table,
        .labels = {string_pool_text(names, lane->kind), string_pool_text(names, lane->object),
                   string_pool_text(names, lane->peer), lane->waker, lane->waker_stack}};
    return tape_writer_add_lane(collector->writer, &entry);
}

uint32_t spans_lane(Collector *collector, SpanLane lane) {
    Spans *spans = &collector->spans;
    uint32_t number = number_lane(spans, &lane, spans->lanes.count < MOST_LANES);
    if (number == 0) {
        warnings_remark(&collector->warnings, 1U << lane.table,
                        "After %s combinations of thread, file, peer, lock and waker, new ones are "
                        "counted without the last four.",
                        units_count(MOST_LANES).text);
        lane = (SpanLane){.table = lane.table, .thread = lane.thread, .kind = lane.kind};
        number = number_lane(spans, &lane, true);
    }
    if (map_get(&spans->lanes, number) == 0)
        map_set(&spans->lanes, number, define_lane(collector, &lane));
    return map_get(&spans->lanes, number);
}

void spans_add(Collector *collector, TapeTable table, TapeSpan span) {
    span.end = MIN_OF(span.end, collector->clock.time);
    collector->totals.spans[table]++;
    tape_writer_span(collector->writer, table, &span);
}

void spans_free(Spans *spans) {
    Map *maps[] = {&spans->threads, &spans->unclaimed, &spans->pairs, &spans->lanes};
    for (size_t index = 0; index < COUNT_OF(maps); index++)
        map_free(maps[index]);
    string_pool_free(&spans->names);
}
