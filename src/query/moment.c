#include "query/moment.h"

#include "base/units.h"
#include "query/history.h"

#include <stdio.h>
#include <string.h>

#define MARK_PREFIX "mark:"

enum {
    MOST_LABELS_LISTED = 20
};

static TapePosition after_events(const TapeBatch *batch, size_t count, uint64_t time) {
    TapePosition position = {batch->outline->first_event + count, batch->outline->first_block,
                             time};
    for (size_t index = 0; index < count; index++)
        position.block += batch->events[index].kind == TAPE_ALLOCATE;
    return position;
}

static TapePosition first_at(Tape *tape, uint64_t time) {
    size_t low = 0, high = tape_batch_count(tape);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tape_outline(tape, middle)->to < time)
            low = middle + 1;
        else
            high = middle;
    }
    TapeBatch batch;
    if (!tape_read_batch(tape, low, &batch)) {
        TapePosition end = tape_end(tape);
        end.time = MIN_OF(end.time, time);
        return end;
    }
    size_t count = 0;
    while (count < batch.count && batch.events[count].time < time)
        count++;
    return after_events(&batch, count, time);
}

// A ring starts with the blocks that were alive then, which are no history.
static TapePosition not_before_start(const Tape *tape, TapePosition position) {
    TapePosition start = tape_start(tape);
    return position.event < start.event || position.time < start.time ? start : position;
}

static bool at_time(Tape *tape, uint64_t time, TapePosition *position, Error *error) {
    const TapeCatalog *catalog = tape_catalog(tape);
    if (time < tape_start(tape).time)
        return error_set(error,
                         "this ring holds the history from %s to %s, and %s is earlier. Its first "
                         "moment is 'start'.",
                         units_time(tape_start(tape).time).text, units_time(catalog->duration).text,
                         units_time(time).text);
    *position = tape_catalog_lacks_history(catalog) && time >= catalog->duration
                    ? tape_end(tape)
                    : not_before_start(tape, first_at(tape, time));
    return true;
}

static TapePosition at_peak(Tape *tape) {
    size_t best = 0;
    for (size_t index = 1; index < tape_batch_count(tape); index++)
        if (tape_outline(tape, index)->peak_bytes > tape_outline(tape, best)->peak_bytes)
            best = index;
    TapeBatch batch;
    if (!tape_read_batch(tape, best, &batch) || batch.outline->peak_events == 0)
        return (TapePosition){0};
    size_t count = (size_t)batch.outline->peak_events;
    return after_events(&batch, count, batch.events[count - 1].time);
}

// Spans have no peak of their own, and share the heap's.
static bool find_peak(Tape *tape, TapePosition *position, Error *error) {
    const TapeCatalog *catalog = tape_catalog(tape);
    TapeTable table = tape_selected(tape);
    if (tape_table_has_spans(table) && !(catalog->settings.tables >> TAPE_HEAP & 1))
        return error_set(error, "'peak' is the peak of the heap, which this tape does not have.");
    tape_select(tape, tape_table_has_spans(table) ? TAPE_HEAP : table);
    *position = not_before_start(tape, at_peak(tape));
    tape_select(tape, table);
    if (tape_table_has_spans(table))
        *position = (TapePosition){.time = position->time};
    return history_require(catalog, "what held the peak", error);
}

// Returns a new string.
static char *describe_marks(const TapeCatalog *catalog) {
    if (catalog->marks.count == 0)
        return memory_copy_text("This tape has no marks.");
    Buffer list = {0};
    Map seen = {0};
    for (size_t index = 0; index < catalog->marks.count && seen.count <= MOST_LABELS_LISTED;
         index++) {
        const char *label = catalog->marks.items[index].label;
        if (map_get(&seen, (uintptr_t)label))
            continue;
        buffer_put(&list, ", ", seen.count ? 2 : 0);
        map_set(&seen, (uintptr_t)label, 1);
        label = seen.count > MOST_LABELS_LISTED ? ".." : label;
        buffer_put(&list, label, MIN_OF(strlen(label), 100));
    }
    buffer_put(&list, "", 1);
    char *text = memory_format("This tape's marks: %s.", (const char *)list.bytes);
    buffer_free(&list);
    map_free(&seen);
    return text;
}

static bool at_mark(Tape *tape, const char *text, TapePosition *position, Error *error) {
    const TapeCatalog *catalog = tape_catalog(tape);
    bool exact = strncmp(text, MARK_PREFIX, strlen(MARK_PREFIX)) == 0;
    const char *label = exact ? text + strlen(MARK_PREFIX) : text;
    const char *number = exact ? strrchr(label, '#') : NULL;
    if (number && (!number[1] || number[1 + strspn(number + 1, "0123456789")]))
        number = NULL;
    size_t length = number ? (size_t)(number - label) : strlen(label);
    unsigned long long wanted = number ? strtoull(number + 1, NULL, 10) : 1, uses = 0;
    for (size_t index = 0; index < catalog->marks.count; index++) {
        const TapeMark *mark = &catalog->marks.items[index];
        if (strncmp(mark->label, label, length) == 0 && !mark->label[length] && ++uses == wanted) {
            TapeTable table = tape_selected(tape);
            *position = tape_table_has_spans(table)
                            ? (TapePosition){.time = mark->positions[TAPE_HEAP].time}
                            : mark->positions[table];
            if (tape_catalog_lacks_history(catalog)) // its blocks were written after its marks
                *position = first_at(tape, position->time);
            return true;
        }
    }
    if (uses > 0)
        return error_set(error, "'%s' is not a moment: the uses of that mark are #1 to #%llu.",
                         text, uses);
    char *marks = describe_marks(catalog);
    error_set(error,
              "'%s' is not a moment. Give a time with its unit (40us, 250ms, 1.5s, 10m, 2h, 14d), "
              "start, end, peak, or a mark. %s",
              text, marks);
    free(marks);
    return false;
}

bool moment_find(Tape *tape, const char *text, TapePosition *position, Error *error) {
    uint64_t time;
    if (strcmp(text, "start") == 0) {
        *position = tape_start(tape);
    } else if (strcmp(text, "end") == 0) {
        *position = tape_end(tape);
    } else if (strcmp(text, "peak") == 0) {
        return find_peak(tape, position, error);
    } else {
        return units_parse_time(text, &time, error) ? at_time(tape, time, position, error)
                                                    : at_mark(tape, text, position, error);
    }
    return true;
}

bool moment_find_window(Tape *tape, const char *from, const char *to, Window *window,
                        Error *error) {
    from = from ? from : "start";
    to = to ? to : "end";
    if (!moment_find(tape, from, &window->from, error) ||
        !moment_find(tape, to, &window->to, error))
        return false;
    // Two times beyond the tape's end both become its end, which would hide the mistake.
    uint64_t from_time, to_time;
    if (!units_parse_time(from, &from_time, error) || !units_parse_time(to, &to_time, error)) {
        from_time = window->from.time;
        to_time = window->to.time;
    }
    if (window->to.event >= window->from.event && to_time >= from_time)
        return true;
    return error_set(error,
                     "the window ends before it starts: --from %s is at %s, and --to %s comes "
                     "earlier, at %s. The tape runs from 0 to %s.",
                     from, units_time(from_time).text, to, units_time(to_time).text,
                     units_time(tape_catalog(tape)->duration).text);
}
