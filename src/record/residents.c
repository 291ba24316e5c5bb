// Samples the resident sizes of processes.
#include "record/ledger.h"

// In microseconds.
enum {
    SHORTEST_INTERVAL = 2000,
    LONGEST_INTERVAL = 100000,
    INTERVAL_PER_PROCESS = 1000, // keeps sampling to about 1% of a core
    RING_INTERVAL = 1000000      // a ring forgets, so it hears even of what has not changed
};

enum {
    PAGE = 4096,
    LEVEL_SHARE = 4096 // of the time so far, between levels: two weeks then take under 50,000
};

static void write_sample(Collector *collector, Process *process, uint64_t bytes) {
    uint64_t time = collector->clock.time;
    Residence *residence = &process->residence;
    bool repeats =
        collector->options->ring_size != 0 && time >= residence->written.time + RING_INTERVAL;
    if (bytes == 0 || (bytes == residence->written.bytes && !repeats))
        return;
    residence->written = (TapeResident){time, bytes, process->index};
    tape_writer_resident(collector->writer, &residence->written);
}

void residents_sample(Collector *collector, Process *process) {
    WatchSizes sizes = watch_sizes(&process->watch);
    uint64_t rings = 0;
    for (size_t index = 0; index < process->readers.count; index++)
        rings += process->readers.items[index]->used_words * sizeof(uint64_t) / PAGE * PAGE;
    if (sizes.resident <= rings)
        return;
    sizes.resident -= rings;
    process->residence.now = sizes;
    process->residence.rings = rings;
    process->residence.highest = MAX_OF(process->residence.highest, sizes.resident);
    if (collector->history)
        write_sample(collector, process, sizes.resident);
}

void residents_settle(Collector *collector, Process *process) {
    if (!collector->history)
        write_sample(collector, process, process->residence.highest);
    process->residence.highest = 0;
}

void residents_write_levels(Collector *collector) {
    ledger_write_levels(collector);
    for (size_t index = 0; index < collector->running.count; index++)
        residents_settle(collector, collector->running.items[index]);
    collector->next_level = collector->clock.time + collector->clock.time / LEVEL_SHARE;
}

void residents_follow(Collector *collector) {
    uint64_t time = collector->clock.time;
    if (time < collector->next_sample)
        return;
    for (size_t index = 0; index < collector->running.count; index++)
        residents_sample(collector, collector->running.items[index]);
    uint64_t interval = MIN_OF(SHORTEST_INTERVAL + time / 64, LONGEST_INTERVAL);
    collector->next_sample =
        time + MAX_OF(interval, collector->running.count * INTERVAL_PER_PROCESS);
    if (!collector->history && time >= collector->next_level)
        residents_write_levels(collector);
}
