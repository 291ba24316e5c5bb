#include "cli/top_source.h"

#include "base/units.h"
#include "os/os.h"
#include "record/sums.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    REST_PER_READING = 3 // a large tape takes at most a quarter of the time
};

static void choose_table(TopSource *source, const TapeCatalog *catalog) {
    uint32_t tables = catalog->settings.tables;
    if (source->chooses_table && tables != 0)
        source->query->filter.table = (TapeTable)__builtin_ctz(tables);
    source->chooses_table = false;
}

// A tape with history gives even the first frame something to compare with.
static bool look_back(TopSource *source, Tape *tape, const Query *query, Error *error) {
    if (source->past.has_begun)
        return true;
    if (source->from && !top_past_add(&source->past, tape, query, source->from, error))
        return false;
    tape_select(tape, query->filter.table);
    uint64_t end = tape_end(tape).time, start = tape_start(tape).time;
    if (tape_catalog_lacks_history(tape_catalog(tape)) || end == start)
        return true;
    char moment[32] = "start";
    if (end - start > source->interval)
        snprintf(moment, sizeof moment, "%" PRIu64 "us", end - source->interval);
    return top_past_add(&source->past, tape, query, moment, error);
}

// Takes over the tape.
static TopNews make_frame(TopSource *source, Tape *tape, bool is_last, TopFrame **frame,
                          Error *error) {
    const TapeCatalog *catalog = tape_catalog(tape);
    if (source->past.has_begun && catalog->duration <= source->past.previous.time) {
        tape_close(tape);
        return is_last ? TOP_ENDED : TOP_NO_NEWS;
    }
    choose_table(source, catalog);
    Query query = *source->query;
    query.filter.owners_may_be_absent = !is_last || source->past.has_begun;
    *frame = look_back(source, tape, &query, error)
                 ? top_frame_new(&source->past, tape, &query, error)
                 : NULL;
    if (!*frame) {
        tape_close(tape);
        return TOP_FAILED;
    }
    (*frame)->is_last = is_last;
    return TOP_FRAME;
}

static TopNews ask_recording(TopSource *source, uint32_t pid, TopFrame **frame, Error *error) {
    if (source->link.pid != pid && !control_find(pid, &source->link, error))
        return TOP_FAILED;
    ControlReply reply;
    if (!source->has_process &&
        !control_ask_through(&source->link, CONTROL_FIND, -1, &reply, error))
        return reply.verdict == CONTROL_FAILED ? TOP_NO_NEWS : TOP_ENDED;
    source->has_process = true;
    Sums sums;
    bool fetched = sums_fetch(&source->link, &sums, error);
    source->due = MAX_OF(source->due, sums.rest_end);
    if (!fetched)
        return sums.ended ? TOP_ENDED : TOP_FAILED;
    return make_frame(source, sums.tape, false, frame, error);
}

// With --live or --ring, the blocks reach the file only at the end. Its recorder has them now.
static TopNews ask_recorder(TopSource *source, uint32_t recorder, TopFrame **frame, Error *error) {
    if (source->from && !source->past.has_begun) {
        error_set(error, "%s has no history yet, so --from cannot look back. Leave it out.",
                  source->path);
        return TOP_FAILED;
    }
    TopNews news = recorder ? ask_recording(source, recorder, frame, error) : TOP_FAILED;
    if (news == TOP_FAILED && !*source->link.name)
        error_set(error,
                  "%s has no blocks yet, and its recorder does not answer. Ask as its user, in its "
                  "container, or once it has finished.",
                  source->path);
    return news == TOP_ENDED ? TOP_NO_NEWS : news;
}

static TopNews read_file(TopSource *source, TopFrame **frame, Error *error) {
    uint64_t size = 0;
    uint32_t recorder = 0;
    bool is_claimed = os_path_is_claimed(source->path, &size, &recorder);
    if (is_claimed && size > 0 && size == source->size)
        return TOP_NO_NEWS;
    uint64_t start = os_monotonic_time();
    Tape *tape = tape_open(source->path, NULL, error);
    const TapeCatalog *catalog = tape ? tape_catalog(tape) : NULL;
    bool grows = is_claimed && (!tape || catalog->cut_warning);
    if (grows && (!tape || catalog->duration == 0 || catalog->settings.extent != TAPE_WHOLE)) {
        bool is_ring = !tape;
        tape_close(tape);
        if (!tape_table_has_spans(source->query->filter.table))
            return ask_recorder(source, recorder, frame, error);
        error_set(error,
                  "the samples, waits and calls of %s are in a ring, which only 'heaptape save "
                  "PID' gets at.",
                  source->path);
        return is_ring ? TOP_FAILED : TOP_NO_NEWS;
    }
    if (!tape)
        return TOP_FAILED;
    source->size = size;
    TopNews news = make_frame(source, tape, !grows, frame, error);
    if (news == TOP_FRAME && grows)
        (*frame)->needless_warning = catalog->cut_warning;
    uint64_t end = os_monotonic_time();
    source->due = MAX_OF(source->due, end + (end - start) * REST_PER_READING);
    return news;
}

// Spans are only on the tape, so that is what to follow.
static bool find_tape(TopSource *source, Error *error) {
    ControlReply reply;
    if (!control_find(source->pid, &source->link, error) ||
        !control_ask_through(&source->link, CONTROL_PATH, -1, &reply, error))
        return false;
    source->found = reply.text;
    source->path = source->found.message;
    if (!reply.is_about_recorder && !source->query->filter.process)
        source->query->filter.process = memory_format("%" PRIu32, source->pid);
    return true;
}

TopNews top_source_read(TopSource *source, TopFrame **frame, Error *error) {
    *frame = NULL;
    source->due = os_monotonic_time() + source->interval;
    if (!source->path && tape_table_has_spans(source->query->filter.table) &&
        !find_tape(source, error))
        return TOP_FAILED;
    return source->path ? read_file(source, frame, error)
                        : ask_recording(source, source->pid, frame, error);
}

void top_source_free(TopSource *source) {
    top_past_free(&source->past);
}
