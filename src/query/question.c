#include "query/question.h"

#include <stdio.h>
#include <string.h>

static const char *const key_names[QUERY_KEY_COUNT] = {"process",  "thread", "module",
                                                       "function", "line",   "stack"};
static const char *const column_names[QUERY_COLUMN_COUNT] = {
    "count", "size", "impact", "peak", "leaked", "leaked_count", "short_lived"};

const char *query_key_name(QueryKey key) {
    return key_names[key];
}

const char *query_column_name(QueryColumn column) {
    return column_names[column];
}

// Returns the index of the name, or -1.
static int find_name(const char *const *names, int count, const char *text, size_t length,
                     const char *kind, Error *error) {
    for (int index = 0; index < count; index++)
        if (strlen(names[index]) == length && memcmp(names[index], text, length) == 0)
            return index;
    char valid[256] = "";
    for (int index = 0; index < count; index++) {
        size_t used = strlen(valid);
        snprintf(valid + used, sizeof valid - used, "%s%s", index ? ", " : "", names[index]);
    }
    error_set(error, "'%.*s' is not a %s. Choose from: %s.", (int)length, text, kind, valid);
    return -1;
}

bool query_parse_keys(const char *text, QueryKeys *keys, Error *error) {
    keys->count = 0;
    do {
        size_t length = strcspn(text, ",");
        int key = find_name(key_names, QUERY_KEY_COUNT, text, length, "key to group by", error);
        if (key < 0)
            return false;
        if (query_has_key(keys, (QueryKey)key))
            return error_set(error, "the key '%s' is given twice. Name it once.", key_names[key]);
        keys->items[keys->count++] = (QueryKey)key;
        text += length;
    } while (*text++ == ',');
    return true;
}

bool query_parse_column(const char *text, QueryColumn *column, Error *error) {
    int index = find_name(column_names, QUERY_COLUMN_COUNT, text, strlen(text), "column", error);
    if (index >= 0)
        *column = (QueryColumn)index;
    return index >= 0;
}

bool query_has_key(const QueryKeys *keys, QueryKey key) {
    for (size_t index = 0; index < keys->count; index++)
        if (keys->items[index] == key)
            return true;
    return false;
}
