// Turns options, as users write them, into a query.
#include "base/units.h"
#include "query/tables.h"

#include <string.h>

static bool set_text(char **text, const char *option, const char *value, Error *error) {
    if (*text)
        return error_set(error, "--%s is given twice. Give it once.", option);
    if (!*value)
        return error_set(error, "--%s needs a value, and got an empty one.", option);
    *text = memory_copy_text(value);
    return true;
}

static bool add_to_list(char **list, const char *option, const char *value, Error *error) {
    char *old = *list;
    if (!old || !*value)
        return set_text(old ? &(char *){NULL} : list, option, value, error);
    *list = memory_format("%s,%s", old, value);
    free(old);
    return true;
}

static bool set_pattern(Pattern **pattern, const char *option, const char *value, Error *error) {
    if (*pattern)
        return error_set(error, "--%s is given twice. For either of two patterns, write 'A|B'.",
                         option);
    *pattern = pattern_compile(value, error);
    return *pattern != NULL;
}

typedef bool QuantityParser(const char *text, uint64_t *value, Error *error);

static bool set_range(QueryRange *range, const char *option, const char *value,
                      QuantityParser *parse, Error *error) {
    if (range->given)
        return error_set(error, "--%s is given twice. Write one range, as MIN..MAX.", option);
    char *least = memory_copy_text(value), *dots = strstr(least, "..");
    const char *most = dots ? dots + 2 : least;
    if (dots)
        *dots = '\0';
    QueryRange parsed = {true, 0, UINT64_MAX};
    bool sound = *least || *most ||
                 error_set(error, "'%s' is not a range for --%s. Write MIN..MAX, MIN.. or ..MAX.",
                           value, option);
    sound = sound && (!*least || parse(least, &parsed.least, error)) &&
            (!*most || parse(most, &parsed.most, error));
    free(least);
    if (sound && parsed.least > parsed.most)
        return error_set(error, "--%s %s ends before it starts. Write MIN..MAX.", option, value);
    if (sound)
        *range = parsed;
    return sound;
}

static bool set_types(unsigned *types, const char *text, Error *error) {
    unsigned wanted = *types;
    do {
        size_t length = strcspn(text, ",");
        QueryType type;
        if (!query_parse_type(text, length, &type, error))
            return false;
        wanted |= 1U << type;
        text += length;
    } while (*text++ == ',');
    *types = wanted;
    return true;
}

static bool add_keys(QueryKeys *keys, const char *text, Error *error) {
    QueryKeys longer = *keys;
    do {
        size_t length = strcspn(text, ",");
        QueryKey key;
        if (!query_parse_key(text, length, &key, error))
            return false;
        if (query_has_key(&longer, key))
            return error_set(error, "the key '%s' is given twice. Name it once.",
                             query_key_name(key));
        longer.items[longer.count++] = key;
        text += length;
    } while (*text++ == ',');
    *keys = longer;
    return true;
}

static bool set_sort(Query *query, const char *value, Error *error) {
    query->order = strcmp(value, "lifetime") == 0 ? QUERY_BY_LIFETIME
                   : strcmp(value, "time") == 0   ? QUERY_BY_TIME
                                                  : QUERY_BY_COLUMN;
    if (query->order != QUERY_BY_COLUMN || query_parse_column(value, &query->sort, error))
        return true;
    Error plain = *error;
    return error_set(error, "%s With --rows, also: lifetime, time.", plain.message);
}

static bool add_wrapper(Query *query, const char *value, Error *error) {
    Pattern *pattern = pattern_compile(value, error);
    if (pattern)
        ARRAY_PUSH(query->wrappers, pattern);
    return pattern != NULL;
}

// clang-format off
enum { TABLE, FROM, TO, AT, TYPE, LEAKED, STACK, FOCUS, SIZE, LIFETIME, PROCESS, THREAD,
       SUPPRESSIONS, WRAPPER, GROUP_BY, SORT, FIRST_LABEL };
static const char *const options[] = {
    "table", "from", "to", "at", "type", "leaked", "stack", "focus", "size", "lifetime", "process",
    "thread", "suppressions", "wrapper", "group-by", "sort",
    "heap", "tag", "reason", "lock", "waker", "call", "file", "peer", "device", "event"};
// clang-format on
_Static_assert(COUNT_OF(options) - FIRST_LABEL == QUERY_LAST_LABEL + 1 - QUERY_FIRST_LABEL,
               "an option for each label");

static bool apply(Query *query, int index, const char *value, Error *error) {
    QueryFilter *filter = &query->filter;
    const char *option = options[index];
    if (index == LEAKED) {
        filter->leaked |= !value;
        return !value || error_set(error, "--leaked takes no value.");
    }
    if (!value)
        return error_set(error, "--%s needs a value.", option);
    switch (index) {
    case TABLE:
        return query_parse_table(value, &filter->table, error);
    case FROM:
        return set_text(&filter->from, option, value, error);
    case TO:
        return set_text(&filter->to, option, value, error);
    case AT:
        return set_text(&filter->at, option, value, error);
    case TYPE:
        return set_types(&filter->types, value, error);
    case STACK:
        return set_pattern(&filter->stack, option, value, error);
    case FOCUS:
        return set_pattern(&filter->focus, option, value, error);
    case SIZE:
        return set_range(&filter->size, option, value, units_parse_size, error);
    case LIFETIME:
        return set_range(&filter->lifetime, option, value, units_parse_time, error);
    case PROCESS:
        return add_to_list(&filter->process, option, value, error);
    case THREAD:
        return add_to_list(&filter->thread, option, value, error);
    case SUPPRESSIONS:
        return suppressions_load(&filter->suppressions, value, error);
    case WRAPPER:
        return add_wrapper(query, value, error);
    case GROUP_BY:
        return add_keys(&query->keys, value, error);
    case SORT:
        return set_sort(query, value, error);
    default:
        return add_to_list(&filter->labels[QUERY_FIRST_LABEL + index - FIRST_LABEL], option, value,
                           error);
    }
}

bool query_set(Query *query, const char *option, const char *value, Error *error) {
    int index =
        query_find_name(options, COUNT_OF(options), option, strlen(option), "query option", error);
    if (index < 0 || !apply(query, index, value, error))
        return false;
    ARRAY_PUSH(query->settings,
               (QuerySetting){options[index], value ? memory_copy_text(value) : NULL});
    return true;
}
