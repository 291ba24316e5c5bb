// The topic "overview": the totals, and the top sites by each column.
#include "view/reply.h"

#include "query/context.h"

enum {
    TOP_SITES = 5,
    MOST_MODULES = 20
};

static void write_site(Reply *reply, const QueryResult *result, const QueryRow *row,
                       QueryColumn column) {
    Json *json = &reply->json;
    Context context = context_of_row(result, row, column);
    json_object(json, NULL);
    reply_call(reply, result->catalog, context.site, true);
    reply_figures(reply, "figures", &row->figures);
    json_array(json, "callers");
    for (size_t index = 0; index < context.caller_count; index++) {
        json_object(json, NULL);
        reply_call(reply, result->catalog, context.callers[index].position, true);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

static void write_ranking(Reply *reply, const char *name, QueryResult *result, QueryColumn column,
                          bool losses) {
    Grouping *grouping = &result->grouping;
    grouping_sort(grouping, column);
    json_object(&reply->json, name);
    json_array(&reply->json, "sites");
    size_t count = 0;
    uint64_t sum = 0;
    for (; count < grouping->rows.count; count++) {
        const QueryRow *row =
            &grouping->rows.items[losses ? grouping->rows.count - 1 - count : count];
        int64_t figure = (int64_t)row->figures.of[column];
        if (figure == 0 || (figure < 0) != losses)
            break;
        sum += row->figures.of[column];
        if (count < MIN_OF(TOP_SITES, reply->most_items))
            write_site(reply, result, row, column);
    }
    json_end(&reply->json);
    json_number(&reply->json, "count", count);
    json_signed(&reply->json, "sum", (int64_t)sum);
    json_end(&reply->json);
}

static void write_rankings(Reply *reply, const Answer *answer) {
    QueryResult result = *answer->result;
    Query query = {.keys = {{QUERY_KEY_FUNCTION, QUERY_KEY_LINE}, result.table == TAPE_CPU ? 1 : 2},
                   .short_names = true};
    grouping_build(&result.grouping, &result.tally, &query, result.catalog, &result.sites);
    bool differs = view_is_difference(reply->view);
    // As in the summary, what runtimes keep is no leak.
    for (size_t index = 0;
         result.catalog->settings.extent != TAPE_SNAPSHOT && index < result.grouping.rows.count;
         index++) {
        uint64_t *of = result.grouping.rows.items[index].figures.of;
        of[QUERY_LEAKED] -= of[QUERY_RUNTIME];
        of[QUERY_LEAKED_COUNT] -= of[QUERY_RUNTIME_COUNT];
    }
    json_object(&reply->json, "rankings");
    bool spans = tape_table_has_spans(result.table);
    if (differs || (!spans && (answer->query.filter.from || answer->query.filter.to))) {
        write_ranking(reply, "gained", &result, differs ? QUERY_SIZE : QUERY_IMPACT, false);
        write_ranking(reply, "released", &result, differs ? QUERY_SIZE : QUERY_IMPACT, true);
    }
    static const QueryColumn columns[] = {QUERY_PEAK,        QUERY_LEAKED, QUERY_GROWTH,
                                          QUERY_SHORT_LIVED, QUERY_COUNT,  QUERY_SIZE,
                                          QUERY_LATENCY};
    Error ignored;
    for (size_t index = 0; !differs && index < COUNT_OF(columns); index++) {
        QueryColumn column = columns[index];
        bool stands_in = column == QUERY_COUNT; // for the short-lived blocks
        if (column <= QUERY_SIZE && (column == QUERY_SIZE) != spans)
            continue;
        if (stands_in ? !answers_require_column(answer, QUERY_SHORT_LIVED, &ignored)
                      : answers_require_column(answer, column, &ignored))
            write_ranking(reply, query_column_name(column), &result, column, false);
    }
    json_end(&reply->json);
    grouping_free(&result.grouping);
}

static void write_nameless_modules(Reply *reply, const QueryResult *result) {
    bool *lacking = query_modules_lacking_symbols(result);
    json_array(&reply->json, "nameless");
    for (size_t index = 0, count = 0; index < result->catalog->modules.count; index++)
        if (lacking[index] && count++ < MOST_MODULES)
            reply_text(reply, NULL, result->catalog->modules.items[index].path);
    json_end(&reply->json);
    free(lacking);
}

bool view_write_overview(Reply *reply, Error *error) {
    const Answer *answer = answers_get(reply, &(QueryKeys){0}, ANSWER_BOTH, error);
    if (!answer)
        return false;
    const QueryResult *result = answer->result;
    reply_totals(reply, answer);
    json_number(&reply->json, "peak_time", result->tally.heap.peak_time);
    write_rankings(reply, answer);
    write_nameless_modules(reply, result);
    return true;
}
