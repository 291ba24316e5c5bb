#include "query/question.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char *const key_names[QUERY_KEY_COUNT] = {
    "type",     "process", "thread", "heap", "tag",      "reason",      "lock",
    "waker",    "call",    "file",   "peer", "device",   "event",       "module",
    "function", "line",    "stack",  "size", "lifetime", "waker_stack", "on_cpu"};
static const char *const column_names[QUERY_COLUMN_COUNT] = {
    "count",        "size",        "impact", "peak",         "leaked",
    "leaked_count", "short_lived", "growth", "runtime_kept", "runtime_kept_count",
    "latency"};
static const char *const type_names[QUERY_TYPE_COUNT] = {"AOFO", "AIFO", "AOFI", "AIFI"};

void query_init(Query *query) {
    *query = (Query){.sort = QUERY_SIZE};
}

void query_free(Query *query) {
    QueryFilter *filter = &query->filter;
    char *texts[] = {filter->from, filter->to, filter->at, filter->process, filter->thread};
    for (size_t index = 0; index < COUNT_OF(texts); index++)
        free(texts[index]);
    for (QueryKey key = QUERY_FIRST_LABEL; key <= QUERY_LAST_LABEL; key++)
        free(filter->labels[key]);
    pattern_free(filter->stack);
    pattern_free(filter->focus);
    suppressions_free(&filter->suppressions);
    for (size_t index = 0; index < query->wrappers.count; index++)
        pattern_free(query->wrappers.items[index]);
    free(query->wrappers.items);
    for (size_t index = 0; index < query->settings.count; index++)
        free(query->settings.items[index].value);
    free(query->settings.items);
    query_init(query);
}

const char *query_key_name(QueryKey key) {
    return key_names[key];
}

const char *query_column_name(QueryColumn column) {
    return column_names[column];
}

const char *query_type_name(QueryType type) {
    return type_names[type];
}

int query_find_name(const char *const *names, int count, const char *text, size_t length,
                    const char *kind, Error *error) {
    for (int index = 0; index < count; index++)
        if (strlen(names[index]) == length && strncasecmp(names[index], text, length) == 0)
            return index;
    char valid[512] = "";
    for (int index = 0; index < count; index++) {
        size_t used = strlen(valid);
        snprintf(valid + used, sizeof valid - used, "%s%s", index ? ", " : "", names[index]);
    }
    error_set(error, "'%.*s' is not a %s. Choose from: %s.", (int)length, text, kind, valid);
    return -1;
}

bool query_parse_key(const char *text, size_t length, QueryKey *key, Error *error) {
    int index = query_find_name(key_names, QUERY_KEY_COUNT, text, length, "key to group by", error);
    *key = (QueryKey)MAX_OF(index, 0);
    return index >= 0;
}

bool query_parse_column(const char *text, QueryColumn *column, Error *error) {
    int index =
        query_find_name(column_names, QUERY_COLUMN_COUNT, text, strlen(text), "column", error);
    if (index >= 0)
        *column = (QueryColumn)index;
    return index >= 0;
}

bool query_parse_type(const char *text, size_t length, QueryType *type, Error *error) {
    int index = query_find_name(type_names, QUERY_TYPE_COUNT, text, length, "lifetime type", error);
    *type = (QueryType)MAX_OF(index, 0);
    return index >= 0;
}

bool query_has_key(const QueryKeys *keys, QueryKey key) {
    for (size_t index = 0; index < keys->count; index++)
        if (keys->items[index] == key)
            return true;
    return false;
}
