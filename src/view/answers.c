// Runs the queries of a view, and keeps the last few results.
#include "view/reply.h"

#include "query/history.h"

#include <string.h>

enum {
    MOST_KEPT_CELLS = 1500000 // beside those of the answer that is being made
};

const char *const view_filter_options[] = {
    "table", "from",     "to",      "at",     "type",   "leaked", "stack",  "focus",
    "size",  "lifetime", "process", "thread", "heap",   "tag",    "reason", "lock",
    "waker", "call",     "file",    "peer",   "device", "event"};
const size_t view_filter_option_count = COUNT_OF(view_filter_options);

bool view_is_filter_option(const char *option) {
    for (size_t index = 0; index < view_filter_option_count; index++)
        if (strcmp(option, view_filter_options[index]) == 0)
            return true;
    return false;
}

char *view_start_setting(const Query *base, const char *option) {
    char *joined = NULL;
    for (size_t index = 0; index < base->settings.count; index++) {
        const QuerySetting *setting = &base->settings.items[index];
        if (strcmp(setting->option, option) != 0)
            continue;
        char *earlier = joined;
        bool adds = earlier && setting->value && strcmp(option, "table") != 0;
        joined = adds ? memory_format("%s,%s", earlier, setting->value)
                      : memory_copy_text(setting->value ? setting->value : "1");
        free(earlier);
    }
    return joined;
}

static void answer_free(Answer *answer) {
    if (!answer)
        return;
    pivot_stacks_free(answer->stacks[false]);
    pivot_stacks_free(answer->stacks[true]);
    if (answer->result == &answer->diff.result)
        diff_free(&answer->diff);
    for (size_t side = 0; side < answer->side_count; side++)
        query_result_free(&answer->sides[side]);
    query_free(&answer->own);
    free(answer->question);
    free(answer);
}

void answers_forget(View *view) {
    for (size_t index = 0; index < VIEW_KEPT_ANSWERS; index++) {
        answer_free(view->answers[index]);
        view->answers[index] = NULL;
    }
    for (size_t invert = 0; invert < COUNT_OF(view->stacks); invert++) {
        pivot_stacks_free(view->stacks[invert]);
        view->stacks[invert] = NULL;
    }
    for (int side = 0; side < MERGE_SIDES; side++) {
        for (size_t kind = 0; kind < COUNT_OF(view->sites[side]); kind++) {
            sites_free(&view->sites[side][kind]);
            view->sites[side][kind] = (Sites){0};
        }
    }
}

// Only these keys make cells differ within a stack. Every tape can be grouped by process, which
// tells threads and their labels apart too.
static QueryKeys splitting_keys(const QueryKeys *keys) {
    QueryKeys splitting = {0};
    bool has[QUERY_KEY_COUNT] = {0};
    for (size_t index = 0; index < keys->count; index++) {
        QueryKey key = keys->items[index];
        has[query_key_is_of_lane(key) ? QUERY_KEY_PROCESS : key] = true;
    }
    for (QueryKey key = 0; key < QUERY_KEY_COUNT; key++)
        if (has[key] && (key < QUERY_KEY_MODULE || key > QUERY_KEY_STACK))
            splitting.items[splitting.count++] = key;
    return splitting;
}

static bool read_question(const Reply *reply, Answer *answer, const QueryKeys *keys, int side,
                          Error *error) {
    query_init(&answer->own);
    Buffer question = {0};
    bool sound = true;
    for (size_t index = 0; sound && index < view_filter_option_count; index++) {
        const char *option = view_filter_options[index], *value = reply_parameter(reply, option);
        if (value)
            sound = query_set(&answer->own, option, strcmp(option, "leaked") ? value : NULL, error);
        json_put_string(&question, value);
    }
    const Query *base = reply->view->setup.base;
    Query *query = &answer->query;
    *query = answer->own;
    query->filter.suppressions = base->filter.suppressions;
    query->wrappers = base->wrappers;
    query->keys = splitting_keys(keys);
    query->short_names = query->accepts_survivors = true;
    query->ignores_stacks = query->skip_growth =
        reply_parameter(reply, "sums") && !view_is_difference(reply->view);
    bool has_window = query->filter.from || query->filter.to;
    if (side != ANSWER_BOTH || (!has_window && !view_is_difference(reply->view)))
        query->timeline_steps = VIEW_TIMELINE_STEPS;
    for (size_t index = 0; index < query->keys.count; index++)
        json_put_string(&question, query_key_name(query->keys.items[index]));
    answer->question = memory_format(
        "%d %d %zu %.*s", view_is_difference(reply->view) ? side : MERGE_NEW, query->ignores_stacks,
        query->timeline_steps, (int)question.size, (const char *)question.bytes);
    buffer_free(&question);
    return sound;
}

static bool can_tell_apart(const ViewTape *tape, const Query *query, const QueryKeys *keys,
                           Error *error) {
    if (query_has_key(keys, QUERY_KEY_WAKER_STACK))
        return error_set(error, "the viewer shows a waker's stack with each single wait.");
    Query whole = *query;
    whole.keys = *keys;
    if (!query_table_accepts(&whole, error))
        return false;
    if (query_has_key(keys, QUERY_KEY_THREAD) &&
        !query_require(tape_catalog(tape->tape), TAPE_LACKS_THREADS, "threads", error))
        return false;
    return !tape->has_sums ||
           !(query->filter.size.given || query->filter.lifetime.given ||
             query_has_key(keys, QUERY_KEY_SIZE) || query_has_key(keys, QUERY_KEY_LIFETIME)) ||
           error_set(error,
                     "the recorder of %s gives only sums while it runs. For sizes and ages, "
                     "view a snapshot: 'heaptape snapshot PID' takes one.",
                     tape->path);
}

static bool run_side(Answer *answer, View *view, int side, Error *error) {
    Tape *tape = view->setup.tapes[side].tape;
    Query *query = &answer->query;
    Sites *sites = &view->sites[side][query->filter.table == TAPE_CPU];
    if (!sites->innermost_own)
        sites_find(sites, tape_catalog(tape), query->filter.table, &query->wrappers);
    query->known_sites = sites;
    bool answered = query_run(tape, query, &answer->sides[answer->side_count], error);
    answer->side_count += answered;
    return answered;
}

// As `heaptape diff` does.
static bool run_difference(Answer *answer, View *view, Error *error) {
    const ViewTape *tapes = view->setup.tapes;
    Query *query = &answer->query;
    QueryFilter *filter = &query->filter;
    if (filter->from || filter->to || filter->types || query_has_key(&query->keys, QUERY_KEY_TYPE))
        return error_set(error,
                         "a difference compares one moment of each tape, so it has no window "
                         "and no lifetime types.");
    static char end[] = "end";
    diff_choose_moment(filter, filter->at ? filter->at : end, filter->leaked && !filter->at);
    query->skip_growth = true;
    Progress whole = query->progress;
    for (int side = 0; side < MERGE_SIDES; side++) {
        query->progress = progress_part(&whole, side / 2.0, (side + 1) / 2.0);
        if (!run_side(answer, view, side, error)) {
            Error plain = *error;
            return error_set(error, "%s: %s", tapes[side].path, plain.message);
        }
        diff_keep_census(&answer->sides[side]);
    }
    TallyCells *cells = &answer->sides[MERGE_NEW].tally.cells;
    for (size_t index = 0; index < cells->count; index++) {
        uint64_t *of = cells->items[index].figures.of;
        of[VIEW_NEW_SIZE] = of[QUERY_SIZE];
        of[VIEW_NEW_COUNT] = of[QUERY_COUNT];
    }
    diff_build(&answer->diff,
               (const QueryResult *[]){&answer->sides[MERGE_NEW], &answer->sides[MERGE_OLD]},
               (const char *[]){tapes[MERGE_NEW].path, tapes[MERGE_OLD].path}, query);
    answer->result = &answer->diff.result;
    return true;
}

static bool run(const Reply *reply, Answer *answer, int side, Error *error) {
    const ViewTape *tapes = reply->view->setup.tapes;
    Query *query = &answer->query;
    query->progress = reply->request->progress;
    query->filter.owners_may_be_absent = tapes[MERGE_NEW].grows;
    bool differs = view_is_difference(reply->view), answered;
    if (differs)
        diff_allow_absent_owners(&query->filter,
                                 (const TapeCatalog *[]){tape_catalog(tapes[MERGE_NEW].tape),
                                                         tape_catalog(tapes[MERGE_OLD].tape)});
    answer->result = &answer->sides[0];
    if (differs && side == ANSWER_BOTH)
        answered = run_difference(answer, reply->view, error);
    else
        answered = run_side(answer, reply->view, side == MERGE_OLD ? MERGE_OLD : MERGE_NEW, error);
    query->progress = (Progress){0};
    return answered && (!progress_is_abandoned(&reply->request->progress) ||
                        error_set(error, "nobody waits for the answer any more."));
}

// Forgets the answers that were used longest ago, as far as they are beyond the budget.
static void make_room(Answer **kept) {
    size_t cells = 0;
    for (size_t place = 0; place < VIEW_KEPT_ANSWERS && kept[place]; place++) {
        cells += kept[place]->result->tally.cells.count;
        if (place == VIEW_KEPT_ANSWERS - 1 || (place > 0 && cells > MOST_KEPT_CELLS)) {
            answer_free(kept[place]);
            kept[place] = NULL;
        }
    }
}

Answer *answers_get(Reply *reply, const QueryKeys *keys, int side, Error *error) {
    Answer **kept = reply->view->answers, *answer = memory_zeroed(1, sizeof *answer);
    const ViewTape *tapes = reply->view->setup.tapes;
    bool sound = read_question(reply, answer, keys, side, error);
    for (int index = 0; sound && index < MERGE_SIDES && tapes[index].tape; index++)
        sound = can_tell_apart(&tapes[index], &answer->query, keys, error);
    size_t place = 0;
    while (place < VIEW_KEPT_ANSWERS &&
           !(kept[place] && strcmp(kept[place]->question, answer->question) == 0))
        place++;
    if (sound && place == VIEW_KEPT_ANSWERS)
        make_room(kept);
    if (!sound || (place == VIEW_KEPT_ANSWERS && !run(reply, answer, side, error))) {
        answer_free(answer);
        return NULL;
    }
    if (place < VIEW_KEPT_ANSWERS) {
        answer_free(answer);
        answer = kept[place];
    } else {
        place--;
    }
    for (; place > 0; place--)
        kept[place] = kept[place - 1];
    // Another request may have chosen another table since.
    for (int index = 0; index < MERGE_SIDES && tapes[index].tape; index++)
        tape_select(tapes[index].tape, answer->result->table);
    return kept[0] = answer;
}

PivotStacks *answers_stacks(View *view, Answer *answer, bool invert) {
    Pattern *focus = answer->query.filter.focus;
    PivotStacks **stacks = focus || view_is_difference(view) ? answer->stacks : view->stacks;
    if (!stacks[invert])
        stacks[invert] = pivot_stacks_new(answer->result->catalog, focus, invert);
    return stacks[invert];
}

bool answers_require_column(const Answer *answer, QueryColumn column, Error *error) {
    const TapeCatalog *catalog = answer->result->catalog;
    if (answer->side_count == MERGE_SIDES)
        return column <= QUERY_SIZE || column == (QueryColumn)VIEW_NEW_SIZE ||
               column == (QueryColumn)VIEW_NEW_COUNT ||
               error_set(error, "a difference has no column '%s'.", query_column_name(column));
    return query_require_column(catalog, &answer->query, column, error) &&
           (column != QUERY_PEAK || history_require(catalog, "what held the peak", error));
}
