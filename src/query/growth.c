#include "query/growth.h"

enum {
    SHORTEST_WINDOW = 50000,
    LOOK_AHEAD = 64, // cells
    PER_QUARTER = GROWTH_SAMPLES / GROWTH_QUARTERS,
    LEAST_RISE = 256,      // bytes
    LEAST_RISE_SHARE = 50, // 1 in this many of the level, for a series that also falls
    LATE_SHARE = 5,        // 1 in this many of the rise
    NOISY_LATE_SHARE = 8,
    MIDWAY_SAMPLE = 5 // at 43% of the window: twice the first one's time, and half the last one's
};

typedef struct {
    uint64_t start, end;
} Span;

static Span life_within(const TapeProcess *process, Span span) {
    uint64_t start = MIN_OF(MAX_OF(process->start, span.start), span.end);
    return (Span){start, MAX_OF(MIN_OF(process->end, span.end), start)};
}

Window growth_span(const TapeCatalog *catalog, Window window, const bool *threads) {
    Span whole = {window.from.time, window.to.time}, any = {whole.end, whole.start};
    const TapeThread *all = catalog->threads.items;
    for (size_t index = 0; index < catalog->threads.count; index++) {
        Span life = life_within(&catalog->processes.items[all[index].process], whole);
        if ((!threads || threads[index]) && life.start < life.end)
            any = (Span){MIN_OF(any.start, life.start), MAX_OF(any.end, life.end)};
    }
    if (any.start >= any.end)
        return window;
    // Where all that run for most of that time run together.
    Span shared = any;
    for (size_t index = 0; index < catalog->threads.count; index++) {
        const TapeProcess *process = &catalog->processes.items[all[index].process];
        Span life = life_within(process, any);
        if ((!threads || threads[index]) && life.end - life.start > (any.end - any.start) / 2)
            shared = life_within(process, shared);
    }
    shared = shared.end - shared.start >= (any.end - any.start) / 3 ? shared : any;
    window.from.time = shared.start;
    window.to.time = shared.end;
    return window;
}

void growth_init(Growth *growth, const TapeCatalog *catalog, const Sites *sites,
                 const Window *window, bool wanted) {
    uint64_t length = window->to.time - window->from.time;
    *growth = (Growth){.catalog = catalog,
                       .sites = sites,
                       .next_time = TAPE_NEVER,
                       .interval = length / 10 * 7 / (GROWTH_SAMPLES - 1)};
    if (!wanted || length < SHORTEST_WINDOW)
        return;
    for (size_t sample = 0; sample < GROWTH_SAMPLES; sample++)
        growth->times[sample] = window->from.time + length / 5 + sample * growth->interval;
    growth->next_time = growth->times[0];
}

bool growth_needs_events(const Growth *growth, const TapeOutline *outline) {
    if (growth->next_time == TAPE_NEVER || outline->to - outline->from <= growth->interval / 2)
        return false;
    for (size_t sample = 0; sample < GROWTH_SAMPLES; sample++)
        if (growth->times[sample] > outline->from && growth->times[sample] <= outline->to)
            return true;
    return false;
}

// One that starts late was zero until now.
static uint32_t add_series(Growth *growth, uint32_t site) {
    ARRAY_PUSH(growth->series, (GrowthSeries){.site = site});
    return (uint32_t)growth->series.count;
}

static uint32_t series_of_site(Growth *growth, uint32_t stack) {
    StackPosition site = sites_of(growth->sites, stack);
    uint64_t id = stack_has_call(growth->catalog, site) ? stack_call_id(growth->catalog, site) : 0;
    if (map_get(&growth->by_site, id) == 0)
        map_set(&growth->by_site, id, add_series(growth, 0));
    return map_get(&growth->by_site, id);
}

static void note_level(GrowthSeries *series, size_t sample, uint64_t level) {
    size_t quarter = sample / PER_QUARTER;
    // A quarter that has missed a sample keeps 0 as its lowest.
    bool has_gap = series->taken < sample;
    uint64_t lowest = has_gap ? 0 : MIN_OF(series->lowest[quarter], level);
    if (has_gap)
        series->lowest[series->taken / PER_QUARTER] = 0;
    series->lowest[quarter] = sample % PER_QUARTER == 0 ? level : lowest;
    series->highest[quarter] = MAX_OF(series->highest[quarter], level);
    series->fell |= (has_gap ? 0 : level) < series->previous;
    series->midway = sample == MIDWAY_SAMPLE ? level : series->midway;
    series->previous = level;
    series->taken = (uint8_t)(sample + 1);
}

// Most series of a large program are zero most of the time, and are left alone then.
static void take_sample(Growth *growth, const CellIndex *cells) {
    size_t count = cells->live.count;
    while (growth->by_cell.count < count)
        ARRAY_PUSH(growth->by_cell, 0);
    const uint64_t *live = cells->live.items;
    uint32_t *numbers = growth->by_cell.items;
    for (size_t index = 0; index < count; index++) {
        size_t later = index + LOOK_AHEAD;
        if (later < count && live[later] != 0 && numbers[later] == 0) {
            __builtin_prefetch(&cells->cells->items[later].stack);
        } else if (later < count && live[later] != 0) {
            __builtin_prefetch(&growth->series.items[numbers[later] - 1]);
            __builtin_prefetch(&growth->series.items[numbers[later] - 1].site);
        }
        if (live[index] == 0)
            continue;
        if (numbers[index] == 0)
            numbers[index] =
                add_series(growth, series_of_site(growth, cells->cells->items[index].stack));
        GrowthSeries *series = &growth->series.items[numbers[index] - 1];
        note_level(series, growth->taken, live[index]);
        growth->series.items[series->site - 1].level += live[index];
    }
    for (size_t slot = 0; slot < growth->by_site.capacity; slot++) {
        if (growth->by_site.slots[slot].value == 0)
            continue;
        GrowthSeries *site = &growth->series.items[growth->by_site.slots[slot].value - 1];
        note_level(site, growth->taken, site->level);
        site->level = 0;
    }
    growth->taken++;
}

void growth_sample(Growth *growth, const CellIndex *cells, uint64_t time, bool late) {
    while (growth->next_time <= time && growth->taken < GROWTH_SAMPLES) {
        if (late)
            growth->times[growth->taken] = time;
        take_sample(growth, cells);
        growth->next_time =
            growth->taken < GROWTH_SAMPLES ? growth->times[growth->taken] : TAPE_NEVER;
    }
}

// A container that grows by a factor rises seldom, but does so whenever the time has doubled.
static bool multiplies(const GrowthSeries *series) {
    uint64_t first = series->lowest[0], last = series->highest[GROWTH_QUARTERS - 1];
    return first > 0 && series->midway - first >= first / 2 &&
           last - series->midway >= series->midway / 2;
}

// A cache that warms up rises too, but ever more slowly: a share of the rise has to come late.
static bool grows(const GrowthSeries *series) {
    const uint64_t *low = series->lowest, *high = series->highest;
    if (low[1] < low[0] || low[2] < low[1] || low[3] < low[2] || low[3] - low[0] < LEAST_RISE)
        return false;
    if (!series->fell)
        return multiplies(series) || (low[2] > low[0] && low[3] > low[1] &&
                                      high[3] - low[2] > (high[3] - low[0]) / LATE_SHARE);
    return low[2] > high[0] && low[3] > high[1] && low[3] - low[0] >= low[3] / LEAST_RISE_SHARE &&
           low[3] - low[2] > (low[3] - low[0]) / NOISY_LATE_SHARE;
}

void growth_finish(Growth *growth, TallyCells *cells) {
    uint64_t time = growth->times[GROWTH_SAMPLES - PER_QUARTER] - growth->times[0];
    for (size_t index = 0; growth->taken == GROWTH_SAMPLES && time && index < growth->by_cell.count;
         index++) {
        TallyCell *cell = &cells->items[index];
        uint32_t number = growth->by_cell.items[index];
        if (number == 0)
            continue;
        const GrowthSeries *own = &growth->series.items[number - 1];
        if (own->taken < GROWTH_SAMPLES)
            continue;
        const GrowthSeries *site = &growth->series.items[own->site - 1];
        uint64_t first = own->lowest[0], last = own->lowest[GROWTH_QUARTERS - 1];
        if (last > first && (grows(own) || (grows(site) && !own->fell)))
            cell->figures.of[QUERY_GROWTH] =
                (uint64_t)MIN_OF((double)(last - first) * 1e6 / (double)time + 0.999, 1e18);
    }
    free(growth->series.items);
    free(growth->by_cell.items);
    map_free(&growth->by_site);
}
