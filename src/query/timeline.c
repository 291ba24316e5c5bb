#include "query/timeline.h"

// ceil((step + 1) * (duration + 1) / steps), in parts that cannot overflow.
uint64_t timeline_end_of_step(const Timeline *timeline, size_t step) {
    uint64_t next = step + 1, steps = timeline->steps;
    if (next >= steps)
        return TAPE_NEVER;
    uint64_t whole = timeline->duration / steps, rest = timeline->duration % steps + 1;
    return timeline->start + whole * next + (rest * next + steps - 1) / steps;
}

void timeline_init(Timeline *timeline, uint64_t start, uint64_t end, size_t steps) {
    *timeline = (Timeline){.highest = memory_zeroed(MAX_OF(steps, 1), sizeof(uint64_t)),
                           .steps = steps,
                           .start = start,
                           .duration = end - start};
    timeline->step_end = timeline_end_of_step(timeline, 0);
}

void timeline_free(Timeline *timeline) {
    free(timeline->highest);
}

void timeline_finish(Timeline *timeline) {
    timeline_advance(timeline, TAPE_NEVER);
}

static int compare_times(const void *left, const void *right) {
    const TapeResident *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

// Each process's end as a sample of no bytes, in order of time.
static TapeResident *process_ends(const TapeCatalog *catalog) {
    TapeResident *ends = memory_zeroed(catalog->processes.count, sizeof *ends);
    for (uint32_t index = 0; index < catalog->processes.count; index++)
        ends[index] = (TapeResident){.time = catalog->processes.items[index].end, .process = index};
    qsort(ends, catalog->processes.count, sizeof *ends, compare_times);
    return ends;
}

static void apply_sample(Timeline *timeline, uint64_t *by_process, const TapeResident *sample) {
    uint64_t level = timeline->level - by_process[sample->process] + sample->bytes;
    by_process[sample->process] = sample->bytes;
    if (sample->time <= timeline->start) {
        timeline->level = timeline->peak = timeline->highest[0] = level;
        timeline->peak_time = timeline->start;
    } else if (sample->time - timeline->start <= timeline->duration) {
        timeline_advance(timeline, sample->time);
        timeline_set(timeline, sample->time, level);
    }
}

void timeline_draw_resident(Timeline *timeline, const TapeCatalog *catalog) {
    uint64_t *by_process = memory_zeroed(catalog->processes.count, sizeof *by_process);
    TapeResident *ends = process_ends(catalog);
    const TapeResident *end = ends, *last_end = ends + catalog->processes.count;
    for (size_t index = 0; index < catalog->residents.count; index++) {
        const TapeResident *sample = &catalog->residents.items[index];
        for (; end < last_end && end->time < sample->time; end++)
            apply_sample(timeline, by_process, end);
        if (sample->time <= catalog->processes.items[sample->process].end)
            apply_sample(timeline, by_process, sample);
    }
    for (; end < last_end && end->time < catalog->duration; end++)
        apply_sample(timeline, by_process, end);
    timeline_finish(timeline);
    free(ends);
    free(by_process);
}
