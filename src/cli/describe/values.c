#include "cli/describe/values.h"

#include "cli/report_request.h"
#include "cli/top_frame.h"
#include "export/export.h"
#include "query/tables.h"

#include <stdio.h>
#include <string.h>

static bool is_key(const char *word, Error *error) {
    QueryKey key;
    return query_parse_key(word, strlen(word), &key, error);
}

static bool is_type(const char *word, Error *error) {
    QueryType type;
    return query_parse_type(word, strlen(word), &type, error);
}

static bool is_table(const char *word, Error *error) {
    TapeTable table;
    return query_parse_table(word, &table, error);
}

static bool is_column(const char *word, Error *error) {
    QueryColumn column;
    return query_parse_column(word, &column, error) ||
           query_find_name(top_column_names, TOP_COLUMNS, word, strlen(word), "column", error) >= 0;
}

static bool is_format(const char *word, Error *error) {
    ReportFormat format;
    return report_request_parse_format(word, &format, error) || export_find_format(word, error);
}

static const struct {
    const char *name;
    ValueKind kind;
    bool (*accepts)(const char *word, Error *error);
} known[] = {{"FILE", VALUE_FILE, NULL},       {"OUT", VALUE_FILE, NULL},
             {"DIR", VALUE_FOLDER, NULL},      {"[=DIR]", VALUE_FOLDER, NULL},
             {"PID,...", VALUE_PID, NULL},     {"KEY", VALUE_WORD, is_key},
             {"KEY,...", VALUE_WORDS, is_key}, {"TYPE,...", VALUE_WORDS, is_type},
             {"TABLE", VALUE_WORD, is_table},  {"COLUMN", VALUE_WORD, is_column},
             {"FORMAT", VALUE_WORD, is_format}};

static void add_word(Values *values, const char *word) {
    size_t length = strlen(word), used = strlen(values->words);
    for (const char *old = values->words; (old = strchr(old, ' ')); old++)
        if (strcspn(old + 1, " ") == length && strncasecmp(old + 1, word, length) == 0)
            return;
    snprintf(values->words + used, sizeof values->words - used, " %s", word);
}

Values values_of_option(const Option *option) {
    if (!option->value)
        return (Values){VALUE_NONE, ""};
    if (strcmp(option->value, "MOMENT") == 0)
        return (Values){VALUE_WORD, " start end peak"};
    size_t index = 0;
    while (index < COUNT_OF(known) && strcmp(known[index].name, option->value) != 0)
        index++;
    if (index == COUNT_OF(known))
        return (Values){VALUE_OTHER, ""};
    Values values = {known[index].kind, ""};
    for (const char *next = option->help; known[index].accepts && *next;) {
        int length = (int)strcspn(next, " \n,.:;()");
        char word[32];
        snprintf(word, sizeof word, "%.*s", length, next);
        Error ignored;
        if (known[index].accepts(word, &ignored))
            add_word(&values, word);
        next += MAX_OF(length, 1);
    }
    return values;
}

Values values_of_operands(const OptionTable *table) {
    char usage[128];
    snprintf(usage, sizeof usage, "%.*s", (int)strcspn(table->introduction, "\n"),
             table->introduction);
    return (Values){strstr(usage, " COMMAND")    ? VALUE_COMMAND
                    : strstr(usage, " PID|FILE") ? VALUE_PID_OR_FILE
                    : strstr(usage, " PID")      ? VALUE_PID
                                                 : VALUE_FILE,
                    ""};
}
