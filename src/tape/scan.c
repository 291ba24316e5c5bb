// Decodes chunks ahead of their visits. Each chunk that is to be decoded is a job, and job N uses
// slot N % the number of slots. The visiting thread decodes too, whenever it would have to wait.
#include "os/os.h"
#include "tape/reader_parts.h"

#include <pthread.h>

enum {
    MOST_HELPERS = 3, // the visits are then the slower side
    MOST_SLOTS = MOST_HELPERS + 3,
    EVENTS_WORTH_A_THREAD = 1 << 19
};

typedef struct {
    size_t index;
    TapeDetail detail;
} Job;

typedef struct {
    EventDecoder decoder;
    TapeBatch batch;
    bool ready, sound;
} Slot;

typedef struct {
    const Tape *tape;
    ARRAY_OF(Job) jobs;
    size_t slot_count;
    Slot slots[MOST_SLOTS];
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t claimed, visited;
} Scanner;

// Called with the lock held. Returns false if there is nothing to do for now.
static bool do_next_job(Scanner *scanner) {
    if (scanner->claimed >= MIN_OF(scanner->jobs.count, scanner->visited + scanner->slot_count))
        return false;
    Job job = scanner->jobs.items[scanner->claimed];
    Slot *slot = &scanner->slots[scanner->claimed++ % scanner->slot_count];
    pthread_mutex_unlock(&scanner->lock);
    slot->sound = tape_decode(scanner->tape, &slot->decoder, job.index, job.detail, &slot->batch);
    pthread_mutex_lock(&scanner->lock);
    slot->ready = true;
    pthread_cond_broadcast(&scanner->changed);
    return true;
}

static void *help(void *argument) {
    Scanner *scanner = argument;
    pthread_mutex_lock(&scanner->lock);
    while (scanner->claimed < scanner->jobs.count)
        if (!do_next_job(scanner))
            pthread_cond_wait(&scanner->changed, &scanner->lock);
    pthread_mutex_unlock(&scanner->lock);
    return NULL;
}

static bool visit_next_job(Scanner *scanner, const TapeScan *scan) {
    Slot *slot = &scanner->slots[scanner->visited % scanner->slot_count];
    pthread_mutex_lock(&scanner->lock);
    while (!slot->ready)
        if (!do_next_job(scanner))
            pthread_cond_wait(&scanner->changed, &scanner->lock);
    pthread_mutex_unlock(&scanner->lock);
    bool sound = slot->sound;
    if (sound)
        scan->visit(scan->context, &slot->batch);
    pthread_mutex_lock(&scanner->lock);
    slot->ready = false;
    scanner->visited++;
    pthread_mutex_unlock(&scanner->lock);
    pthread_cond_broadcast(&scanner->changed);
    return sound;
}

// Returns the index of the chunk that could not be decoded, or else their number.
static size_t visit_all(Scanner *scanner, const TapeScan *scan) {
    size_t count = tape_batch_count(scanner->tape);
    for (size_t index = 0; index < count; index++) {
        size_t job = scanner->visited;
        if (job == scanner->jobs.count || scanner->jobs.items[job].index != index) {
            scan->visit(scan->context, &(TapeBatch){.outline = tape_outline(scanner->tape, index)});
            continue;
        }
        if (progress_is_abandoned(&scan->progress))
            break;
        if (!visit_next_job(scanner, scan))
            return index;
        progress_report(&scan->progress, (double)(job + 1) / (double)scanner->jobs.count);
    }
    return count;
}

// Returns how many other threads are worth starting.
static size_t plan(Scanner *scanner, const TapeScan *scan) {
    uint64_t events = 0;
    for (size_t index = 0; index < tape_batch_count(scanner->tape); index++) {
        const TapeOutline *outline = tape_outline(scanner->tape, index);
        TapeDetail detail = scan->plan ? scan->plan(scan->context, outline) : TAPE_EVENTS;
        if (detail != TAPE_SKIP) {
            ARRAY_PUSH(scanner->jobs, (Job){index, detail});
            events += outline->event_count / (detail == TAPE_TOTALS ? EVENTS_PER_CELL : 1);
        }
    }
    size_t processors = os_processor_count();
    return (size_t)MIN_OF(MIN_OF(processors - 1, MOST_HELPERS), events / EVENTS_WORTH_A_THREAD);
}

void tape_scan(Tape *tape, const TapeScan *scan) {
    Scanner scanner = {.tape = tape};
    size_t wanted = plan(&scanner, scan), started = 0;
    scanner.slot_count = wanted ? wanted + 3 : 1;
    pthread_mutex_init(&scanner.lock, NULL);
    pthread_cond_init(&scanner.changed, NULL);
    pthread_t helpers[MOST_HELPERS];
    while (started < wanted && pthread_create(&helpers[started], NULL, help, &scanner) == 0)
        started++;
    size_t sound_count = visit_all(&scanner, scan);
    pthread_mutex_lock(&scanner.lock);
    scanner.claimed = scanner.jobs.count; // in case the visits have ended early
    pthread_mutex_unlock(&scanner.lock);
    pthread_cond_broadcast(&scanner.changed);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    if (sound_count < tape_batch_count(tape))
        tape_end_at_damage(tape, sound_count);
    for (size_t slot = 0; slot < scanner.slot_count; slot++)
        event_decoder_free(&scanner.slots[slot].decoder);
    free(scanner.jobs.items);
    pthread_mutex_destroy(&scanner.lock);
    pthread_cond_destroy(&scanner.changed);
}
