// Samples the machine's memory.
#include "record/pages.h"
#include "record/state.h"

enum {
    INTERVAL = 500000, // microseconds
    KEPT_SHARE = 256   // of the time so far, between samples without history: 2,600 in two weeks
};

TapeMachine machine_sample(const Collector *collector) {
    TapeMachine sample = {.time = collector->clock.time};
    return pages_of_machine(&sample) ? sample : (TapeMachine){0};
}

void machine_settle(Collector *collector) {
    Machine *machine = &collector->machine;
    if (machine->lowest.total != 0)
        tape_writer_machine(collector->writer, &machine->lowest);
    machine->lowest = (TapeMachine){0};
    machine->next_kept = collector->clock.time + collector->clock.time / KEPT_SHARE;
}

void machine_follow(Collector *collector) {
    Machine *machine = &collector->machine;
    uint64_t time = collector->clock.time;
    if (time < machine->next_sample)
        return;
    machine->next_sample = (time / INTERVAL + 1) * INTERVAL;
    TapeMachine sample = machine_sample(collector);
    if (sample.total != 0 &&
        (machine->lowest.total == 0 || sample.available < machine->lowest.available))
        machine->lowest = sample;
    if (collector->history || time >= machine->next_kept)
        machine_settle(collector);
}
