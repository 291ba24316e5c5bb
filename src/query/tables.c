#include "query/tables.h"

#include <stdio.h>
#include <string.h>

#define KEY(name) (1U << QUERY_KEY_##name)
#define COMMON_KEYS                                                                                \
    (KEY(TYPE) | KEY(PROCESS) | KEY(THREAD) | KEY(MODULE) | KEY(FUNCTION) | KEY(LINE) |            \
     KEY(STACK) | KEY(SIZE) | KEY(LIFETIME))

static const char *const names[TAPE_TABLES] = {"heap", "vm",   "cpu",  "blocked",
                                               "io",   "disk", "trace"};

static const struct {
    const char *noun;
    uint32_t keys;
    const char *how; // to have it recorded
} tables[TAPE_TABLES] = {
    [TAPE_HEAP] = {"block", KEY(HEAP) | KEY(TAG), "it was recorded with --no-heap"},
    [TAPE_VM] = {"mapping", KEY(HEAP) | KEY(TAG), "it was recorded with --no-vm"},
    [TAPE_CPU] = {"sample", 0, "record with --cpu for that"},
    [TAPE_BLOCKED] = {"wait", KEY(REASON) | KEY(LOCK) | KEY(WAKER) | KEY(WAKER_STACK) | KEY(ON_CPU),
                      "record with --blocked for that"},
    [TAPE_IO] = {"call", KEY(CALL) | KEY(FILE) | KEY(PEER) | KEY(TAG), "record with --io for that"},
    [TAPE_DISK] = {"request", KEY(CALL) | KEY(DEVICE),
                   "record with --io, as root on Linux, for that"},
    [TAPE_TRACE] = {"hit", KEY(EVENT), "record with --tracepoint NAME for that"}};

const char *query_table_name(TapeTable table) {
    return names[table];
}

bool query_parse_table(const char *text, TapeTable *table, Error *error) {
    int index = query_find_name(names, TAPE_TABLES, text, strlen(text), "table", error);
    if (index >= 0)
        *table = (TapeTable)index;
    return index >= 0;
}

const char *query_table_noun(TapeTable table) {
    return tables[table].noun;
}

bool query_table_has_key(TapeTable table, QueryKey key) {
    return (COMMON_KEYS | tables[table].keys) >> key & 1;
}

bool query_table_has_column(TapeTable table, QueryColumn column) {
    if (column == QUERY_LATENCY)
        return table == TAPE_IO || table == TAPE_DISK;
    return column <= QUERY_SIZE || !tape_table_has_spans(table);
}

bool query_table_require(const TapeCatalog *catalog, TapeTable table, Error *error) {
    uint32_t recorded = catalog->settings.tables;
    if (recorded >> table & 1)
        return true;
    if (catalog->origin)
        return error_set(error, "%s has no %s table. Record the program with 'heaptape record'.",
                         catalog->origin, names[table]);
    char others[128] = "";
    for (TapeTable other = 0; table == TAPE_HEAP && other < TAPE_TABLES; other++)
        if (recorded >> other & 1)
            snprintf(others + strlen(others), sizeof others - strlen(others), "%s--table %s",
                     *others ? " or " : " For what it has, add ", names[other]);
    return error_set(error, "this tape has no %s table: %s.%s%s", names[table], tables[table].how,
                     others, *others ? "." : "");
}

static bool refuse_key(TapeTable table, QueryKey key, Error *error) {
    TapeTable other = 0;
    while (!query_table_has_key(other, key))
        other++;
    return error_set(error, "%ss have no %s. That is for --table %s.", tables[table].noun,
                     query_key_name(key), names[other]);
}

bool query_table_accepts(const Query *query, Error *error) {
    const QueryFilter *filter = &query->filter;
    for (QueryKey key = 0; key < QUERY_KEY_COUNT; key++)
        if (!query_table_has_key(filter->table, key) &&
            (query_has_key(&query->keys, key) || (key <= QUERY_LAST_LABEL && filter->labels[key])))
            return refuse_key(filter->table, key, error);
    if (query_has_key(&query->keys, QUERY_KEY_ON_CPU) &&
        query_has_key(&query->keys, QUERY_KEY_SIZE))
        return error_set(
            error,
            "on_cpu and size do not go together. For the length of a wait, group by lifetime.");
    return !tape_table_has_spans(filter->table) ||
           (!filter->leaked && filter->suppressions.count == 0) ||
           error_set(error, "%ss do not leak. Leave out %s.", tables[filter->table].noun,
                     filter->leaked ? "--leaked" : "--suppressions");
}

UnitsText query_table_figure(TapeTable table, QueryColumn column, uint64_t magnitude) {
    if (column == QUERY_COUNT || column == QUERY_LEAKED_COUNT || column == QUERY_SHORT_LIVED ||
        column == QUERY_RUNTIME_COUNT || table == TAPE_TRACE)
        return units_count(magnitude);
    return column == QUERY_LATENCY || tape_table_measures_time(table) ? units_nanoseconds(magnitude)
                                                                      : units_size(magnitude);
}

UnitsText query_table_rate(TapeTable table, uint64_t rate) {
    UnitsText result;
    if (table == TAPE_CPU)
        snprintf(result.text, sizeof result.text, "%.0f%%", (double)rate / 1e7);
    else if (table == TAPE_BLOCKED)
        snprintf(result.text, sizeof result.text, "%.1f", (double)rate / 1e9);
    else
        snprintf(result.text, sizeof result.text, "%.28s/s",
                 query_table_figure(table, QUERY_SIZE, rate).text);
    return result;
}
