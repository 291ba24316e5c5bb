// Decides when to survey the processes, plans each survey, and writes those that are worth keeping.
#include "os/os.h"
#include "record/state.h"

// In microseconds.
enum {
    INTERVAL = 1000000,
    INTERVAL_PER_PROCESS = 20000,
    SHORTEST_PAUSE = 2000,
    LAST_PATIENCE = 200000
};

enum {
    EAGER_PAUSE = 50, // times the cost of a batch, before one for a new high
    PLAIN_PAUSE = 250,
    HIGH_SHARE = 64,  // a new high is this part above the last
    KEPT_SHARE = 64,  // of the time so far, between others without history: 700 in two weeks
    MOST_MISSES = 12, // each doubles the pause
    MOST_BLOCKS = 16384,
    MOST_WITNESSES = 1024,
    MOST_SLOTS = 16384 // searched for those
};

static void plan_mappings(SurveyPlan *plan, const Process *process) {
    static const TapePart parts[WIRE_MAPPED_KINDS] = {
        [WIRE_MAPPED_ANONYMOUS] = TAPE_PART_DIRECT,
        [WIRE_MAPPED_ALLOCATOR] = TAPE_PART_ALLOCATOR,
        [WIRE_MAPPED_FILE] = TAPE_PART_FILES,
        [WIRE_MAPPED_SHARED] = TAPE_PART_SHARED,
        [WIRE_MAPPED_STACK] = TAPE_PART_STACKS,
        [WIRE_MAPPED_RESERVED] = TAPE_PART_DIRECT,
        [WIRE_MAPPED_COMMITTED] = TAPE_PART_DIRECT,
        [WIRE_MAPPED_HEAP_RESERVED] = TAPE_PART_ALLOCATOR,
        [WIRE_MAPPED_HEAP_COMMITTED] = TAPE_PART_ALLOCATOR};
    for (const Region *region = process->regions.oldest; region; region = region->newer) {
        uint64_t start = region->block.address;
        ARRAY_PUSH(plan->mappings,
                   (SurveyRange){start, start + region->block.size, parts[region->kind]});
    }
    for (size_t index = 0; index < process->view.space.count; index++) {
        const Mapping *code = &process->view.space.items[index];
        TapePart part = code->module == TAPE_NONE ? TAPE_PART_REST : TAPE_PART_GLOBALS;
        ARRAY_PUSH(plan->modules, (SurveyRange){code->start, code->end, part});
    }
}

// Named heaps are left out: their blocks lie in memory that has its part already.
static void plan_blocks(SurveyPlan *plan, const LiveTable *table, uint64_t sample_interval) {
    const Map *large = &table->size_parts[0];
    // A sample's size is that of all its copies. One this far above the interval has no others.
    uint64_t least = MAX_OF(LIVE_LARGE, 32 * sample_interval);
    if (large->count > MOST_BLOCKS)
        least = MAX_OF(least, table->bytes / MOST_BLOCKS);
    for (size_t index = 0; index < large->capacity; index++) {
        if ((uint64_t)large->slots[index].value * LIVE_LARGE < least)
            continue;
        const LiveSlot *slot =
            live_table_find(table, table->numbered, large->slots[index].key).slot;
        CensusBlock block = slot ? live_table_read(table, table->numbered, slot) : (CensusBlock){0};
        ARRAY_PUSH(plan->blocks,
                   (SurveyRange){block.address, block.address + block.size, TAPE_PART_LIVE});
    }
    // The first buckets hold a random choice. The C library maps a large block on its own, next to
    // whatever else, so that is no witness. A small sample has about the size of the interval.
    uint64_t most = MAX_OF(LIVE_LARGE, sample_interval + sample_interval / 16);
    for (size_t index = 0; index < MIN_OF(table->bucket_count * LIVE_WAYS, MOST_SLOTS) &&
                           plan->witnesses.count < MOST_WITNESSES;
         index++) {
        const LiveBucket *bucket = &table->buckets[index / LIVE_WAYS];
        const LiveSlot *slot =
            live_table_slot(table, table->numbered, bucket->slots[index % LIVE_WAYS]);
        if (bucket->tags[index % LIVE_WAYS] != 0 &&
            live_table_read(table, table->numbered, slot).size < most)
            ARRAY_PUSH(plan->witnesses, slot->address);
    }
    plan->survey.requested += table->bytes;
}

// It has memory from before it was recorded, unless it is known to have begun with an exec.
static bool joined_late(const Collector *collector, const Process *process) {
    return process->identity.forked_from != 0 ||
           (!collector->options->command && !process->expected);
}

static void begin(Collector *collector) {
    Surveys *surveys = &collector->surveys;
    uint64_t start = os_thread_time();
    SurveyBatch batch = {0};
    for (size_t index = 0; index < collector->running.count; index++) {
        Process *process = collector->running.items[index];
        if (process->watch.dead || process->watch.pid == 0 || process->replaced)
            continue;
        residents_sample(collector, process);
        SurveyPlan plan = {
            .pid = process->watch.pid,
            .resident = process->residence.now.resident,
            .rings = process->residence.rings,
            .survey = {.time = collector->clock.time,
                       .process = process->index,
                       .limits = joined_late(collector, process) ? TAPE_SURVEY_LATE : 0}};
        plan_mappings(&plan, process);
        plan_blocks(&plan, &process->blocks, collector->options->sample_interval);
        for (size_t heap = 0; heap < process->system_heaps.all.count; heap++)
            if (process->system_heaps.all.items[heap]->blocks != &process->blocks)
                plan_blocks(&plan, process->system_heaps.all.items[heap]->blocks,
                            collector->options->sample_interval);
        ARRAY_PUSH(batch.plans, plan);
    }
    batch.cost = os_thread_time() - start;
    surveyor_submit(surveys->surveyor, &batch);
    surveys->under_way = true;
    surveys->begun = collector->clock.time;
}

// After an exec, the survey may be of the next program.
static bool is_sound(const Collector *collector, const SurveyPlan *plan) {
    const Process *process = collector->processes.items[plan->survey.process];
    return plan->done && !process->replaced && !expectations_has(collector, process);
}

static bool is_high(const Surveys *surveys, uint64_t resident) {
    return resident > surveys->high + surveys->high / HIGH_SHARE;
}

static uint64_t resident_now(const Collector *collector) {
    uint64_t resident = 0;
    for (size_t index = 0; index < collector->running.count; index++)
        if (!collector->running.items[index]->replaced)
            resident += collector->running.items[index]->residence.now.resident;
    return resident;
}

static void write_latest(Collector *collector) {
    Surveys *surveys = &collector->surveys;
    TapeSurvey sum = {0};
    for (size_t index = 0; index < surveys->latest.count; index++)
        tape_survey_add(&sum, &surveys->latest.items[index]);
    uint64_t merit = tape_survey_merit(&sum);
    if (!collector->history && !is_high(surveys, merit) && surveys->begun < surveys->next_kept)
        return;
    surveys->high = MAX_OF(surveys->high, merit);
    surveys->next_kept = surveys->begun + surveys->begun / KEPT_SHARE;
    for (size_t index = 0; index < surveys->latest.count; index++)
        tape_writer_survey(collector->writer, &surveys->latest.items[index]);
}

static void collect(Collector *collector, uint64_t patience) {
    Surveys *surveys = &collector->surveys;
    SurveyBatch batch;
    if (!surveys->under_way || !surveyor_collect(surveys->surveyor, patience, &batch))
        return;
    surveys->under_way = false;
    size_t sound = 0;
    for (size_t index = 0; index < batch.plans.count; index++) {
        if (!is_sound(collector, &batch.plans.items[index]))
            continue;
        surveys->latest.count = sound++;
        ARRAY_PUSH(surveys->latest, batch.plans.items[index].survey);
    }
    uint64_t high = surveys->high;
    if (sound > 0)
        write_latest(collector);
    bool missed = surveys->high == high && is_high(surveys, resident_now(collector));
    surveys->misses = missed ? MIN_OF(surveys->misses + 1, MOST_MISSES) : 0;
    uint64_t interval = MAX_OF(INTERVAL, batch.plans.count * INTERVAL_PER_PROCESS);
    uint64_t pause = MAX_OF(SHORTEST_PAUSE, batch.cost * EAGER_PAUSE) << surveys->misses;
    surveys->next_plain = surveys->begun + MAX_OF(interval, batch.cost * PLAIN_PAUSE);
    surveys->next_eager = MIN_OF(surveys->begun + pause, surveys->next_plain);
    surveyor_free_batch(&batch);
}

void surveys_open(Collector *collector) {
    collector->surveys.surveyor = surveyor_start();
}

void surveys_collect(Collector *collector) {
    collect(collector, 0);
}

static bool can_begin(const Collector *collector) {
    return collector->surveys.surveyor && !collector->surveys.under_way &&
           collector->running.count > 0 && collector->clock.time > collector->surveys.begun;
}

void surveys_hurry(Collector *collector, bool at_any_cost) {
    if (can_begin(collector) &&
        (at_any_cost || collector->clock.time >= collector->surveys.next_eager))
        begin(collector);
}

void surveys_follow(Collector *collector) {
    const Surveys *surveys = &collector->surveys;
    if (!can_begin(collector) || collector->clock.time < surveys->next_eager)
        return;
    if (collector->clock.time >= surveys->next_plain || is_high(surveys, resident_now(collector)))
        begin(collector);
}

void surveys_stop(Collector *collector) {
    Surveys *surveys = &collector->surveys;
    if (!surveys->surveyor)
        return;
    surveys->next_kept = 0;
    collect(collector, LAST_PATIENCE);
    surveyor_stop(surveys->surveyor);
    surveys->surveyor = NULL;
    surveys->under_way = false;
}

void surveys_free(Collector *collector) {
    if (collector->surveys.surveyor)
        surveyor_stop(collector->surveys.surveyor);
    free(collector->surveys.latest.items);
}
