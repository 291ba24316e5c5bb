// A level of bytes over time, reduced to the highest that it reached in each of some equal steps.
#pragma once

#include "tape/catalog.h"

typedef struct {
    uint64_t *highest; // by step
    size_t steps;
    uint64_t start, duration;
    uint64_t peak, peak_time; // the first moment of the highest level

    uint64_t level;
    size_t step;
    uint64_t step_end; // the first time that belongs to a later step
} Timeline;

// A time t lies in step (t - start) * steps / (duration + 1), rounded down. With no steps, it keeps
// only the peak.
void timeline_init(Timeline *timeline, uint64_t start, uint64_t end, size_t steps);
void timeline_free(Timeline *timeline);

// The first time that belongs to a step after `step`, or TAPE_NEVER.
uint64_t timeline_end_of_step(const Timeline *timeline, size_t step);

// Carries the present level forward to the step of `time`. Times must not decrease.
static inline void timeline_advance(Timeline *timeline, uint64_t time) {
    while (UNLIKELY(time >= timeline->step_end) && timeline->step + 1 < timeline->steps) {
        timeline->highest[++timeline->step] = timeline->level;
        timeline->step_end = timeline_end_of_step(timeline, timeline->step);
    }
}

// Needs the timeline advanced to `time`. Returns true if the level is a new peak. A caller that
// lowers the level may as well set the member.
static inline bool timeline_set(Timeline *timeline, uint64_t time, uint64_t level) {
    timeline->level = level;
    if (level <= timeline->highest[timeline->step])
        return false;
    timeline->highest[timeline->step] = level;
    if (level <= timeline->peak)
        return false;
    timeline->peak = level;
    timeline->peak_time = time;
    return true;
}

// Carries the last level to the end.
void timeline_finish(Timeline *timeline);

// Fills a new timeline with the resident sizes of all running processes together, and finishes it.
void timeline_draw_resident(Timeline *timeline, const TapeCatalog *catalog);
