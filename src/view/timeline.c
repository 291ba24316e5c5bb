// The topic "timeline": live bytes by site, resident size, the rate of allocation, and marks. And
// the topic "window": the times that its moments stand for.
#include "view/reply.h"

#include "base/text.h"
#include "query/history.h"
#include "query/strata.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_MARKS = 120,
    LEAST_SHARE = 200, // a site gets a layer from 1/this of the peak
    SHOWN_SITES = 7,
    FOLLOWED_SITES = STRATA_LAYERS - 1 // the others are layer 0
};

static void write_line(Reply *reply, const char *name, const Timeline *line) {
    json_array(&reply->json, name);
    for (size_t step = 0; step < line->steps; step++)
        json_number(&reply->json, NULL, line->highest[step]);
    json_end(&reply->json);
}

static void write_live(Reply *reply, const Timeline *line) {
    json_number(&reply->json, "from", line->start);
    json_number(&reply->json, "to", line->start + line->duration);
    json_number(&reply->json, "peak", line->peak);
    json_number(&reply->json, "peak_time", line->peak_time);
    write_line(reply, "live", line);
}

static void write_rates(Reply *reply, const Timeline *line, const StrataStep *steps) {
    double seconds = ((double)line->duration + 1) / (double)line->steps / 1e6;
    json_array(&reply->json, "rate");
    for (size_t step = 0; step < line->steps; step++)
        json_number(&reply->json, NULL,
                    (uint64_t)MIN_OF(steps[step].allocations / seconds + 0.5, 1e18));
    json_end(&reply->json);
}

// It goes into a URL and into a command line, so a label that is not plain text gives way to the
// time.
static char *name_mark(const TapeMark *mark, uint32_t use) {
    char *printable = text_printable(mark->label);
    bool is_plain = strcmp(printable, mark->label) == 0;
    free(printable);
    return is_plain ? memory_format("mark:%s#%" PRIu32, mark->label, use)
                    : memory_format("%" PRIu64 "us", mark->positions[TAPE_HEAP].time);
}

// Of marks that are too close to tell apart, only the first is sent.
static void write_marks(Reply *reply, const TapeCatalog *catalog, const Timeline *line) {
    Map uses = {0};
    size_t most = MIN_OF(MOST_MARKS, reply->most_items);
    uint64_t earliest = line->start,
             gap = catalog->marks.count > most ? line->duration / most + 1 : 0;
    json_array(&reply->json, "marks");
    for (size_t index = 0; index < catalog->marks.count; index++) {
        const TapeMark *mark = &catalog->marks.items[index];
        uint32_t use = map_get(&uses, (uintptr_t)mark->label) + 1;
        map_set(&uses, (uintptr_t)mark->label, use);
        uint64_t time = mark->positions[TAPE_HEAP].time;
        if (time < earliest || time - line->start > line->duration)
            continue;
        earliest = time + gap;
        char *moment = name_mark(mark, use);
        json_object(&reply->json, NULL);
        reply_text(reply, "label", mark->label);
        json_text(&reply->json, "moment", moment);
        json_number(&reply->json, "time", time);
        json_end(&reply->json);
        free(moment);
    }
    json_end(&reply->json);
    map_free(&uses);
}

static void write_background(Reply *reply, const TapeCatalog *catalog, const Timeline *line) {
    Timeline resident;
    timeline_init(&resident, line->start, line->start + line->duration, line->steps);
    timeline_draw_resident(&resident, catalog);
    if (resident.peak > 0)
        write_line(reply, "resident", &resident);
    timeline_free(&resident);
    write_marks(reply, catalog, line);
}

// Leaves the functions that may ever have held much as the first rows: the largest at the peak or
// at the end, and then those that allocated the most in blocks that lasted.
static size_t choose_followed(Grouping *grouping, const QueryResult *result) {
    Query query = {.keys = {{QUERY_KEY_FUNCTION}, 1}, .short_names = true};
    grouping_build(grouping, &result->tally, &query, result->catalog, &result->sites);
    if (tape_table_has_spans(result->table)) {
        grouping_sort(grouping, QUERY_SIZE);
        return MIN_OF(SHOWN_SITES, grouping->rows.count);
    }
    QueryRow *rows = grouping->rows.items;
    for (size_t index = 0; index < grouping->rows.count; index++) {
        uint64_t *of = rows[index].figures.of;
        of[QUERY_PEAK] = MAX_OF(of[QUERY_PEAK], of[QUERY_LEAKED]);
    }
    grouping_sort(grouping, QUERY_PEAK);
    for (size_t index = 0; index < grouping->rows.count; index++) {
        uint64_t *of = rows[index].figures.of;
        uint64_t mean = of[QUERY_SIZE] / MAX_OF(of[QUERY_COUNT], 1);
        of[QUERY_PEAK] = index < FOLLOWED_SITES / 2 && of[QUERY_PEAK] > 0
                             ? INT64_MAX
                             : of[QUERY_SIZE] - mean * of[QUERY_SHORT_LIVED];
    }
    grouping_sort(grouping, QUERY_PEAK);
    return MIN_OF(FOLLOWED_SITES, grouping->rows.count);
}

// Returns the site's layer that reaches highest, or 0 if none is worth showing.
static size_t find_highest_layer(const StrataStep *steps, const Timeline *line) {
    size_t found = 0;
    uint64_t highest = line->peak / LEAST_SHARE;
    for (size_t layer = 1; layer < STRATA_LAYERS; layer++) {
        for (size_t step = 0; step < line->steps; step++) {
            if (steps[step].live[layer] > highest) {
                highest = steps[step].live[layer];
                found = layer;
            }
        }
    }
    return found;
}

// Writes the sum of the layers [first, end), and empties them.
static void take_layers(Reply *reply, StrataStep *steps, size_t count, size_t first, size_t end) {
    json_array(&reply->json, "live");
    for (size_t step = 0; step < count; step++) {
        uint64_t sum = 0;
        for (size_t layer = first; layer < end; layer++) {
            sum += steps[step].live[layer];
            steps[step].live[layer] = 0;
        }
        json_number(&reply->json, NULL, sum);
    }
    json_end(&reply->json);
}

static void write_layers(Reply *reply, Tape *tape, const QueryResult *result) {
    const Timeline *line = &result->tally.heap;
    const TallyCell *cells = result->tally.cells.items;
    Grouping grouping;
    size_t count = choose_followed(&grouping, result);
    uint8_t *layers = memory_zeroed(result->catalog->stacks.count, 1);
    for (size_t rank = 0; rank < count; rank++)
        for (uint32_t cell = grouping.rows.items[rank].first_cell; cell != TAPE_NONE;
             cell = grouping.next_cell[cell])
            layers[cells[cell].stack] = (uint8_t)(rank + 1);
    StrataStep *steps = strata_find(tape, result, layers, &reply->request->progress);
    json_array(&reply->json, "layers");
    for (size_t shown = 0; shown < SHOWN_SITES; shown++) {
        size_t layer = find_highest_layer(steps, line);
        if (layer == 0)
            break;
        uint32_t stack = cells[grouping.rows.items[layer - 1].first_cell].stack;
        json_object(&reply->json, NULL);
        reply_call(reply, result->catalog, sites_of(&result->sites, stack), false);
        take_layers(reply, steps, line->steps, layer, layer + 1);
        json_end(&reply->json);
    }
    json_object(&reply->json, NULL);
    take_layers(reply, steps, line->steps, 0, STRATA_LAYERS);
    json_end(&reply->json);
    json_end(&reply->json);
    write_rates(reply, line, steps);
    free(steps);
    free(layers);
    grouping_free(&grouping);
}

// All of the heap beside spans, and all of the CPU beside memory.
static void write_beside(Reply *reply, Tape *tape, const Answer *answer) {
    const QueryResult *own = answer->result;
    Query query = {.filter = {.table = tape_table_has_spans(own->table) ? TAPE_HEAP : TAPE_CPU},
                   .skip_growth = true,
                   .ignores_stacks = true,
                   .known_sites = &own->sites,
                   .timeline_steps = own->tally.heap.steps,
                   .progress = reply->request->progress};
    query.filter.from = memory_format("%" PRIu64 "us", own->tally.window.from.time);
    query.filter.to = memory_format("%" PRIu64 "us", own->tally.window.to.time);
    QueryResult result;
    if (query_run(tape, &query, &result, &(Error){{0}})) {
        json_object(&reply->json, "beside");
        json_text(&reply->json, "table", query_table_name(result.table));
        write_line(reply, "live", &result.tally.heap);
        json_end(&reply->json);
        query_result_free(&result);
    }
    query_free(&query);
}

static bool read_table(const Reply *reply, TapeTable *table, Error *error) {
    const char *name = reply_parameter(reply, "table");
    *table = TAPE_HEAP;
    return !name || query_parse_table(name, table, error);
}

// A tape from --live has the totals of all blocks, and no more.
static bool write_levels(Reply *reply, const TapeCatalog *catalog, Error *error) {
    TapeTable table;
    if (!read_table(reply, &table, error))
        return false;
    if (catalog->settings.extent != TAPE_LIVE || tape_table_has_spans(table))
        return true;
    Timeline line;
    timeline_init(&line, 0, catalog->duration, VIEW_TIMELINE_STEPS);
    history_draw_levels(&line, catalog, table);
    write_live(reply, &line);
    StrataStep *steps = memory_zeroed(line.steps, sizeof *steps);
    TapeLevel before = {0};
    for (size_t index = 0; index < catalog->levels[table].count; index++) {
        const TapeLevel *level = &catalog->levels[table].items[index];
        strata_share_out(steps, &line, before.time, level->time,
                         level->count - MIN_OF(before.count, level->count));
        before = *level;
    }
    write_rates(reply, &line, steps);
    write_background(reply, catalog, &line);
    free(steps);
    timeline_free(&line);
    return true;
}

bool view_write_timeline(Reply *reply, Error *error) {
    int side =
        reply_parameter(reply, "old") && view_is_difference(reply->view) ? MERGE_OLD : MERGE_NEW;
    const ViewTape *tape = &reply->view->setup.tapes[side];
    const TapeCatalog *catalog = tape_catalog(tape->file ? tape->file : tape->tape);
    if (tape->has_sums || tape_catalog_lacks_history(catalog))
        return write_levels(reply, catalog, error);
    const Answer *answer = answers_get(reply, &(QueryKeys){0}, side, error);
    if (!answer)
        return false;
    write_live(reply, &answer->result->tally.heap);
    if (side == MERGE_NEW) {
        write_layers(reply, tape->tape, answer->result);
        write_beside(reply, tape->tape, answer);
    }
    write_background(reply, catalog, &answer->result->tally.heap);
    return true;
}

bool view_write_window(Reply *reply, Error *error) {
    Tape *tape = reply->view->setup.tapes[MERGE_NEW].tape;
    TapeTable table;
    if (!read_table(reply, &table, error))
        return false;
    tape_select(tape, table);
    Window window;
    if (!moment_find_window(tape, reply_parameter(reply, "from"), reply_parameter(reply, "to"),
                            &window, error))
        return false;
    json_number(&reply->json, "from", window.from.time);
    json_number(&reply->json, "to", window.to.time);
    return true;
}
