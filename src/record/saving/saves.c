// Snapshots and saved rings, from the wish to the file.
//
//     wanted ──► copied ──► surveyed ──► its symbols are found ──► with the saver ──► answered
//
// Only the copy holds up the rounds. A wish may have to wait for its turn, but is never dropped.
#include "base/units.h"
#include "record/saving/saver.h"
#include "record/saving/triggers.h"
#include "record/state.h"

#include <inttypes.h>

enum {
    COPYING_PER_ROUND = 10000, // microseconds
    DEATH_INTERVAL = 1000000,
    SURVEY_PATIENCE = 1000000,
    MOST_WAITING_BYTES = 64 << 20, // of copies, beyond the latest
    RING_BYTES_PER_EVENT = 64      // so that a chunk is a small part of the ring
};

typedef enum {
    WANTED,
    COPIED,
    SURVEYED,
    WITH_SAVER
} SaveState;

typedef struct {
    SaverJob job;
    SaveOrder order;
    SaveState state;
    const Process *process; // NULL for all
    char *cause;
    bool is_periodic, is_output;
    uint64_t frames; // that must have their symbols
    size_t memory;
    SaveOutcome outcome;
} Save;

typedef struct Saves {
    Archive *archive;
    Saver *saver;
    Triggers triggers;
    void (*say)(const char *news);
    int output; // for the last ring, or -1
    const char *output_path;
    ARRAY_OF(Save *) queue;
    uint64_t next_periodic, next_death;
    bool is_failing;
} Saves;

bool saves_open(Collector *collector, const Output *output, const RecordObserver *observer,
                Error *error) {
    const RecordOptions *options = collector->options;
    TapeSink *sink = tape_writer_sink(collector->writer);
    Saves *saves = collector->saves = memory_zeroed(1, sizeof *saves);
    *saves = (Saves){.archive = archive_new(options->ring_size),
                     .saver = saver_start(sink, output->path, options->keep, error),
                     .say = observer->say,
                     .output = options->ring_size ? output->descriptor : -1,
                     .output_path = output->path,
                     .next_periodic = options->snapshot_interval};
    triggers_init(&saves->triggers, options, observer->say);
    tape_sink_set_keeper(sink, archive_keep, saves->archive);
    if (options->ring_size)
        tape_writer_prepare_ring(collector->writer,
                                 (size_t)(options->ring_size / RING_BYTES_PER_EVENT));
    return saves->saver != NULL;
}

uint64_t saves_ring_size(const Collector *collector) {
    return archive_ring_size(collector->saves->archive);
}

// Takes over `cause`, which may be NULL.
static Save *want(Collector *collector, ExcerptKind kind, char *cause) {
    Save *save = memory_zeroed(1, sizeof *save);
    save->order.kind = kind;
    save->cause = cause;
    save->job.descriptor = -1;
    save->job.counted = true;
    ARRAY_PUSH(collector->saves->queue, save);
    return save;
}

void collector_save(Collector *collector, const SaveOrder *order) {
    bool ring = order->kind == EXCERPT_RING;
    Save *save =
        want(collector, order->kind, ring ? memory_copy_text("'heaptape save' asked") : NULL);
    save->order = *order;
    save->process = ring ? NULL : processes_find(collector, &collector->by_pid, order->pid);
    save->job.descriptor = order->descriptor;
    save->job.name = "the file";
    save->job.counted = ring;
}

typedef struct {
    Census *census;
    bool keeps_notes;
    uint64_t bytes;
} Copy;

static void copy_block(void *context, const CensusBlock *block) {
    Copy *copy = context;
    CensusBlock kept = *block;
    kept.note = copy->keeps_notes ? block->note : 0;
    census_add(copy->census, &kept);
    copy->bytes += block->size;
}

static void copy_process(Collector *collector, Excerpt *excerpt, Process *process) {
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        Copy copy = {&excerpt->blocks[table], excerpt->kind == EXCERPT_RING, 0};
        processes_visit_blocks(process, table, copy_block, &copy);
        TapeLevel *level = &excerpt->levels[table];
        level->highest = level->live += copy.bytes;
        level->time = level->highest_time = excerpt->time;
        level->count += process->allocated[table].count;
        level->bytes += process->allocated[table].bytes;
    }
    if (!process->ended)
        residents_sample(collector, process);
    ARRAY_PUSH(excerpt->residents,
               (TapeResident){excerpt->time, process->residence.now.resident, process->index});
}

// The totals are those of the whole run, and must not fall when a process ends.
static void count_ended_processes(const Collector *collector, Excerpt *excerpt) {
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        excerpt->levels[table].count = collector->ledgers[table].level.count;
        excerpt->levels[table].bytes = collector->ledgers[table].level.bytes;
    }
}

static void copy(Collector *collector, Save *save) {
    uint64_t start = os_monotonic_time();
    Excerpt *excerpt = &save->job.excerpt;
    *excerpt = (Excerpt){.kind = save->order.kind,
                         .archive = collector->saves->archive,
                         .started = collector->started,
                         .time = collector->clock.time,
                         .machine = machine_sample(collector),
                         .cause = save->cause};
    // Sums are asked for again and again, and do with the last survey.
    if (excerpt->kind != EXCERPT_SUMS)
        surveys_hurry(collector, !save->is_periodic);
    for (size_t index = 0; index < collector->running.count; index++)
        if (!save->process || save->process == collector->running.items[index])
            copy_process(collector, excerpt, collector->running.items[index]);
    // A tape ends just before its last process does. But --name may wait for days for the next.
    if (collector->last && (excerpt->kind == EXCERPT_RING || collector->options->name_count == 0))
        copy_process(collector, excerpt, collector->last);
    if (!save->process)
        count_ended_processes(collector, excerpt);
    if (excerpt->kind == EXCERPT_RING) {
        collector_flush(collector);
        tape_sink_drain(tape_writer_sink(collector->writer));
        archive_hold_ring(excerpt->archive, &excerpt->ring);
    }
    symbolizer_submit(collector->symbolizer);
    save->frames = symbolizer_submitted(collector->symbolizer);
    save->memory = excerpt->blocks[TAPE_HEAP].memory + excerpt->blocks[TAPE_VM].memory +
                   (excerpt->kind == EXCERPT_RING ? (size_t)saves_ring_size(collector) : 0);
    save->outcome = (SaveOutcome){
        .time = excerpt->time,
        .pause = os_monotonic_time() - start,
        .bytes = excerpt->levels[collector->options->no_heap ? TAPE_VM : TAPE_HEAP].live};
    save->state = COPIED;
}

static void copy_some(Collector *collector) {
    const Saves *saves = collector->saves;
    uint64_t limit = os_monotonic_time() + COPYING_PER_ROUND;
    size_t memory = 0;
    for (size_t index = 0;
         index < saves->queue.count && memory < MOST_WAITING_BYTES && os_monotonic_time() < limit;
         index++) {
        if (saves->queue.items[index]->state == WANTED)
            copy(collector, saves->queue.items[index]);
        memory += saves->queue.items[index]->memory;
    }
}

static void copy_all(Collector *collector, const Process *process) {
    for (size_t index = 0; index < collector->saves->queue.count; index++) {
        Save *save = collector->saves->queue.items[index];
        if (save->state == WANTED && (!process || save->process == process))
            copy(collector, save);
    }
}

// Gives each copy the survey that began with it, or else the last before it.
static void add_surveys(Collector *collector) {
    const Surveys *surveys = &collector->surveys;
    bool is_coming = surveys->under_way && collector->clock.time < surveys->begun + SURVEY_PATIENCE;
    for (size_t place = 0; place < collector->saves->queue.count; place++) {
        Save *save = collector->saves->queue.items[place];
        Excerpt *excerpt = &save->job.excerpt;
        if (save->state != COPIED || (is_coming && excerpt->kind != EXCERPT_SUMS))
            continue;
        for (size_t index = 0; index < surveys->latest.count; index++)
            if (surveys->latest.items[index].time <= excerpt->time)
                ARRAY_PUSH(excerpt->surveys, surveys->latest.items[index]);
        save->state = SURVEYED;
    }
}

static void hand_over(Collector *collector, uint64_t frames_done) {
    bool flushed = false;
    for (size_t index = 0; index < collector->saves->queue.count; index++) {
        Save *save = collector->saves->queue.items[index];
        if (save->state != SURVEYED || save->frames > frames_done)
            continue;
        if (!flushed)
            collector_flush(collector);
        flushed = true;
        save->state = WITH_SAVER;
        saver_add(collector->saves->saver, &save->job);
    }
}

// Periodic snapshots are too many to mention, and so are their failures.
static void tell(Saves *saves, const Save *save) {
    char *news = NULL;
    if (save->job.failure && !(save->is_periodic && saves->is_failing))
        news = memory_format("%s was not saved: %s Recording goes on.",
                             save->cause ? "the ring" : "a snapshot", save->job.failure);
    else if (!save->job.failure && save->cause)
        news = memory_format("saved the ring at %s, because %s: %s",
                             units_time(save->outcome.time).text, save->cause, save->job.path);
    saves->is_failing = save->job.failure != NULL;
    if (news)
        saves->say(news);
    free(news);
}

// Returns false if the output could not be written.
static bool answer_the_done(Saves *saves, Error *error) {
    size_t kept = 0;
    bool sound = true;
    for (size_t index = 0; index < saves->queue.count; index++) {
        Save *save = saves->queue.items[index];
        if (!save->job.done) {
            saves->queue.items[kept++] = save;
            continue;
        }
        save->outcome.failure = save->job.failure;
        save->outcome.path = save->job.path;
        if (save->order.done)
            save->order.done(save->order.asker, &save->outcome);
        else if (!save->is_output)
            tell(saves, save);
        else if (save->job.failure)
            sound = error_set(error, "%s", save->job.failure);
        free(save->job.failure);
        free(save->job.path);
        free(save->cause);
        free(save);
    }
    saves->queue.count = kept;
    return sound;
}

// One that is late does not bring the next any sooner.
static void want_periodic(Collector *collector) {
    Saves *saves = collector->saves;
    uint64_t interval = collector->options->snapshot_interval, time = collector->clock.time;
    if (interval == 0 || time < saves->next_periodic)
        return;
    for (size_t index = 0; index < saves->queue.count; index++)
        if (saves->queue.items[index]->is_periodic && saves->queue.items[index]->state == WANTED)
            return;
    saves->next_periodic = (time / interval + 1) * interval;
    want(collector, EXCERPT_SNAPSHOT, NULL)->is_periodic = true;
}

static void check_conditions(Collector *collector) {
    TriggerReading reading = {.time = collector->clock.time};
    uint32_t oldest = TAPE_NONE;
    for (size_t index = 0; index < collector->running.count; index++) {
        const Process *process = collector->running.items[index];
        reading.highest[RECORD_RESIDENT] = reading.now[RECORD_RESIDENT] +=
            process->residence.now.resident;
        reading.highest[RECORD_PRIVATE] = reading.now[RECORD_PRIVATE] +=
            process->residence.now.unshared;
        reading.pid = process->index < oldest ? process->identity.pid : reading.pid;
        oldest = MIN_OF(oldest, process->index);
    }
    reading.now[RECORD_HEAP] = collector->ledgers[TAPE_HEAP].live;
    reading.highest[RECORD_HEAP] = collector->ledgers[TAPE_HEAP].recent_highest;
    const char *cause = triggers_check(&collector->saves->triggers, &reading);
    if (cause)
        want(collector, EXCERPT_RING, memory_format("'%s' fired", cause));
}

void saves_follow(Collector *collector) {
    if (collector->running.count > 0) {
        want_periodic(collector);
        if (collector->options->condition_count > 0)
            check_conditions(collector);
    }
    if (collector->saves->queue.count == 0)
        return;
    answer_the_done(collector->saves, NULL);
    add_surveys(collector);
    copy_some(collector);
    hand_over(collector, symbolizer_done(collector->symbolizer));
}

// The last process is in the output anyway. Among several, the largest is the one that matters, and
// the one that a lack of memory kills.
static bool is_notable_death(const Collector *collector, const Process *process) {
    if (!process->watch.dead || process->exiting || collector->running.count == 1)
        return false;
    for (size_t index = 0; index < collector->running.count; index++)
        if (collector->running.items[index]->residence.now.resident >
            process->residence.now.resident)
            return false;
    return !expectations_has(collector, process);
}

void saves_before_end(Collector *collector, const Process *process) {
    Saves *saves = collector->saves;
    if (collector->options->ring_size && collector->clock.time >= saves->next_death &&
        is_notable_death(collector, process)) {
        saves->next_death = collector->clock.time + DEATH_INTERVAL;
        copy(collector,
             want(collector, EXCERPT_RING,
                  memory_format("%s (%" PRIu32 ") died", process->name, process->identity.pid)));
    }
    copy_all(collector, process);
}

void saves_stop(Collector *collector) {
    Saves *saves = collector->saves;
    if (saves->triggers.waiting)
        want(collector, EXCERPT_RING, memory_format("'%s' fired", saves->triggers.waiting));
    if (saves->output >= 0) {
        Save *save = want(collector, EXCERPT_RING, NULL);
        save->is_output = true;
        save->job.descriptor = saves->output;
        save->job.name = saves->output_path;
        saves->output = -1;
    }
    copy_all(collector, NULL);
}

bool saves_finish(Collector *collector, Error *error) {
    Saves *saves = collector->saves;
    copy_all(collector, NULL);
    add_surveys(collector);
    hand_over(collector, UINT64_MAX);
    if (saves->saver)
        saver_stop(saves->saver);
    return answer_the_done(saves, error);
}

void saves_free(Saves *saves) {
    if (saves->output >= 0)
        os_file_close(saves->output);
    triggers_free(&saves->triggers);
    archive_free(saves->archive);
    free(saves->queue.items);
    free(saves);
}
