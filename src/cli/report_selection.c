// Says in words which blocks a query selects.
#include "cli/report.h"

#include "cli/layout.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    char text[4096];
} Clauses;

PRINTF_LIKE(2, 3) static void add(Clauses *clauses, const char *format, ...) {
    if (*clauses->text)
        strncat(clauses->text, ", ", sizeof clauses->text - strlen(clauses->text) - 1);
    size_t used = strlen(clauses->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clauses->text + used, sizeof clauses->text - used, format, arguments);
    va_end(arguments);
}

static void add_range(Clauses *clauses, const char *lead, const QueryRange *range,
                      UnitsText (*unit)(uint64_t)) {
    if (!range->given)
        return;
    if (range->most == UINT64_MAX)
        add(clauses, "%s %s or more", lead, unit(range->least).text);
    else if (range->least == range->most)
        add(clauses, "%s %s", lead, unit(range->least).text);
    else if (range->least == 0)
        add(clauses, "%s at most %s", lead, unit(range->most).text);
    else
        add(clauses, "%s %s to %s", lead, unit(range->least).text, unit(range->most).text);
}

static void add_types(Clauses *clauses, unsigned types, bool spans) {
    static const char *const meanings[QUERY_TYPE_COUNT] = {
        [QUERY_AOFO] = "alive throughout",
        [QUERY_AIFO] = "allocated in the window and still held",
        [QUERY_AOFI] = "older than the window and freed in it",
        [QUERY_AIFI] = "allocated and freed in the window"};
    static const char *const span_meanings[QUERY_TYPE_COUNT] = {
        [QUERY_AOFO] = "lasting throughout",
        [QUERY_AIFO] = "that begin in the window and end after it",
        [QUERY_AOFI] = "that begin before the window and end in it",
        [QUERY_AIFI] = "wholly in the window"};
    for (QueryType type = 0; type < QUERY_TYPE_COUNT; type++)
        if (types >> type & 1)
            add(clauses, "%s%s (%s)", types & ((1U << type) - 1) ? "or " : "",
                (spans ? span_meanings : meanings)[type], query_type_name(type));
}

static Clauses describe_filter(const QueryFilter *filter) {
    Clauses clauses = {""};
    if (filter->leaked)
        add(&clauses, "never freed");
    if (filter->at)
        add(&clauses, "alive at %s", filter->at);
    bool spans = tape_table_has_spans(filter->table);
    add_types(&clauses, filter->types, spans);
    add_range(&clauses, "of", &filter->size,
              tape_table_measures_time(filter->table) ? units_nanoseconds : units_size);
    add_range(&clauses, spans ? "lasting" : "living", &filter->lifetime, units_time);
    if (filter->process)
        add(&clauses, "of process %s", filter->process);
    if (filter->thread)
        add(&clauses, "of thread %s", filter->thread);
    for (QueryKey key = QUERY_FIRST_LABEL; key <= QUERY_LAST_LABEL; key++)
        if (filter->labels[key] && key == QUERY_KEY_TAG)
            add(&clauses, "tagged %s", filter->labels[key]);
        else if (filter->labels[key])
            add(&clauses, "%s %s %s", key == QUERY_KEY_HEAP ? "of" : "with", query_key_name(key),
                filter->labels[key]);
    if (filter->focus)
        add(&clauses, "under a function that matches '%s'", pattern_source(filter->focus));
    if (filter->stack)
        add(&clauses, "whose stack matches '%s'", pattern_source(filter->stack));
    return clauses;
}

bool report_has_window(const Report *report) {
    return report->query->filter.from || report->query->filter.to ||
           (report->result && report->result->tally.window.from.time > 0);
}

bool report_has_filter(const Report *report) {
    const QueryFilter *filter = &report->query->filter;
    return *describe_filter(filter).text || filter->suppressions.count > 0;
}

bool report_has_selection(const Report *report) {
    return report->query->filter.from || report->query->filter.to || report_has_filter(report);
}

char *report_moment_name(const char *moment, uint64_t time) {
    Error ignored;
    if (units_parse_time(moment, &(uint64_t){0}, &ignored))
        return memory_copy_text(units_time(time).text);
    return memory_format("%s (%s)", moment, units_time(time).text);
}

void report_print_selection(const Report *report) {
    const QueryFilter *filter = &report->query->filter;
    if (report_has_window(report) && !report->difference) {
        const Window *window = &report->result->tally.window;
        char *from = report_moment_name(filter->from ? filter->from : "start", window->from.time);
        char *to = report_moment_name(filter->to ? filter->to : "end", window->to.time);
        layout_paragraph(report->width, "Window        ", "from %s to %s", from, to);
        free(from);
        free(to);
    }
    Clauses clauses = describe_filter(filter);
    if (*clauses.text)
        layout_paragraph(report->width, "Selected      ", "%ss %s", report_noun(report),
                         clauses.text);
}
