#include "cli/top_text.h"

#include "base/text.h"
#include "cli/layout.h"
#include "cli/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LABEL_WIDTH = 12,
    LEAST_NAME_WIDTH = 28, // columns of figures give way to this
    MOST_CALLERS = 4,
    STACK_INDENT = 6
};

// From left to right.
static const struct {
    TopColumn column;
    QueryColumn unit;
    int width;
} columns[] = {{TOP_SIZE, QUERY_SIZE, 9},
               {TOP_GROWTH, QUERY_IMPACT, 10},
               {TOP_RATE, QUERY_GROWTH, 12},
               {TOP_COUNT, QUERY_COUNT, 11}};

void top_text_line(TopText *text, const char *format, ...) {
    Error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.message, sizeof line.message, format, arguments);
    va_end(arguments);
    char *printable = text_printable(line.message);
    printable[layout_end_of_fit(printable, text->width) - printable] = '\0';
    ARRAY_PUSH(text->lines, printable);
}

static void add_paragraph(TopText *text, const char *label, const char *message) {
    char *printable = text_printable(message);
    for (const char *rest = printable; *rest; label = "") {
        const char *end = layout_end_of_line(rest, layout_rest(text->width, LABEL_WIDTH));
        top_text_line(text, "%-*s%.*s", LABEL_WIDTH, label, (int)(end - rest), rest);
        rest = end + strspn(end, " ");
    }
    free(printable);
}

static const char *noun(const TopText *text) {
    return report_noun(&(Report){.query = (Query *)text->query});
}

static void add_title(TopText *text) {
    const TopFrame *frame = text->frame;
    const TapeCatalog *catalog = frame->result.catalog;
    const TapeProcess *first = NULL, *last_to_end = NULL;
    size_t running = 0;
    for (size_t index = 0; index < catalog->processes.count; index++) {
        const TapeProcess *process = &catalog->processes.items[index];
        if (process->end > frame->time && running++ == 0)
            first = process;
        if (!last_to_end || process->end >= last_to_end->end)
            last_to_end = process;
    }
    first = first ? first : last_to_end;
    char *name = layout_fit(first ? first->name : "no process", text->width / 2);
    char id[16] = "", others[96] = "";
    if (first)
        snprintf(id, sizeof id, " (%" PRIu32 ")", first->pid);
    if (running > 1)
        snprintf(others, sizeof others, " and %s",
                 report_amount(running - 1, "more process", "more processes").text);
    top_text_line(text, "%s%s%s, at %s%s", name, id, others, units_time(frame->time).text,
                  frame->is_last ? ", the end of the tape" : "");
    free(name);
}

static void add_span_summary(TopText *text) {
    const TopFrame *frame = text->frame;
    TapeTable table = frame->result.table;
    top_text_line(text, "%-*s%s in %s %s%s", LABEL_WIDTH, "So far",
                  query_table_figure(table, QUERY_SIZE, (uint64_t)frame->total[TOP_SIZE]).text,
                  units_count((uint64_t)frame->total[TOP_COUNT]).text, noun(text),
                  frame->total[TOP_COUNT] == 1 ? "" : "s");
    if (frame->has_changes)
        top_text_line(text, "%-*s%s%s", LABEL_WIDTH, "Now",
                      query_table_rate(table, (uint64_t)MAX_OF(frame->total[TOP_RATE], 0)).text,
                      table == TAPE_CPU       ? " of a core"
                      : table == TAPE_BLOCKED ? " seconds of waits end in each second"
                                              : "");
}

void top_text_summary(TopText *text) {
    const TopFrame *frame = text->frame;
    const char *about = query_sample_interval(&frame->result) ? "about " : "";
    bool filtered = report_has_filter(&(Report){.query = (Query *)text->query});
    char resident[64] = "";
    if (frame->result.resident.peak > 0)
        snprintf(resident, sizeof resident, "; %s resident",
                 units_size(frame->result.resident.peak).text);
    add_title(text);
    if (tape_table_has_spans(frame->result.table)) {
        add_span_summary(text);
        return;
    }
    top_text_line(text, "%-*s%s%s in %s%s %s%s%s", LABEL_WIDTH, "Live", about,
                  units_size((uint64_t)frame->total[TOP_SIZE]).text,
                  units_count((uint64_t)frame->total[TOP_COUNT]).text, filtered ? " selected" : "",
                  noun(text), frame->total[TOP_COUNT] == 1 ? "" : "s", resident);
    if (!frame->has_changes) {
        top_text_line(text, "%-*s%s", LABEL_WIDTH, "Growth",
                      frame->is_last ? "unknown: the tape has no history"
                                     : "known from the next frame on");
        return;
    }
    top_text_line(text, "%-*s%s%s since %s; now %s", LABEL_WIDTH, "Growth", about,
                  report_value(text->query->filter.table, (uint64_t)frame->total[TOP_GROWTH],
                               QUERY_SIZE, true)
                      .text,
                  frame->first_time ? units_time(frame->first_time).text : "the start",
                  report_value(text->query->filter.table, (uint64_t)frame->total[TOP_RATE],
                               QUERY_GROWTH, true)
                      .text);
    top_text_line(text, "%-*s%s%s/s in %s %s%s/s%s", LABEL_WIDTH, "Allocating", about,
                  units_size(frame->byte_rate).text, units_count(frame->allocation_rate).text,
                  noun(text), frame->allocation_rate == 1 ? "" : "s",
                  filtered ? ", selected or not" : "");
}

static void add_warnings(TopText *text, bool gaps, const char *label) {
    const TapeWarning *warning;
    for (size_t index = 0; (warning = query_next_warning(&text->frame->result, &index));) {
        if (warning->gap == gaps && warning->text != text->frame->needless_warning)
            add_paragraph(text, label, warning->text);
    }
}

static bool has_joined_late(const TapeCatalog *catalog) {
    for (size_t index = 0; index < catalog->surveys.count; index++)
        if (catalog->surveys.items[index].limits & TAPE_SURVEY_LATE)
            return true;
    return false;
}

void top_text_notes(TopText *text) {
    add_warnings(text, true, "Incomplete");
    uint64_t interval = query_sample_interval(&text->frame->result);
    if (interval != 0) {
        char *note = memory_format("from one sample for each %s; rough below %s",
                                   units_size(interval).text, units_size(100 * interval).text);
        add_paragraph(text, "Estimates", note);
        free(note);
    }
    if (!tape_table_has_spans(text->frame->result.table) &&
        has_joined_late(text->frame->result.catalog))
        add_paragraph(text, "Note", "Memory from before an attach or a fork is not counted.");
    add_warnings(text, false, "Note");
}

// The size and the sorted column always show, and the others while there is room.
static bool is_shown(const TopText *text, size_t wanted) {
    size_t used = LEAST_NAME_WIDTH + 1;
    for (size_t index = 0; index < COUNT_OF(columns); index++)
        if (index <= wanted || columns[index].column == text->sort)
            used += (size_t)columns[index].width + 1;
    return wanted == 0 || columns[wanted].column == text->sort || used <= text->width;
}

static void put_cell(Buffer *line, size_t index, const char *cell) {
    char *padded = memory_format("%*s ", columns[index].width, cell);
    buffer_append(line, padded);
    free(padded);
}

static void finish_line(TopText *text, Buffer *cells, const char *name) {
    top_text_line(text, "%.*s %s", (int)cells->size, (const char *)cells->bytes, name);
    buffer_free(cells);
}

static UnitsText title_of(const char *name, bool is_sorted) {
    UnitsText title;
    snprintf(title.text, sizeof title.text, "%s%s", is_sorted ? "*" : "", name);
    for (char *letter = title.text; *letter; letter++)
        *letter = (char)toupper(*letter);
    return title;
}

void top_text_heading(TopText *text) {
    Buffer cells = {0};
    for (size_t index = 0; index < COUNT_OF(columns); index++) {
        if (!is_shown(text, index))
            continue;
        TopColumn column = columns[index].column;
        put_cell(&cells, index, title_of(top_column_names[column], column == text->sort).text);
    }
    finish_line(text, &cells, title_of(query_key_name(text->query->keys.items[0]), false).text);
}

// Its name, and its place if there is room. These three return new, printable strings.
static char *describe_call(const StackCall *call, size_t room) {
    char *name = report_call_name(call), *place = report_call_place(call);
    char *both = memory_format("%s%s%s", name, *place ? "  " : "", place);
    char *text = text_printable(both);
    if (layout_columns(text) > room) {
        free(text);
        text = layout_fit(name, room);
    }
    free(name);
    free(place);
    free(both);
    return text;
}

// The site, and as many of its named callers as fit.
static char *describe_stack(const QueryResult *result, uint32_t stack, size_t room) {
    const TapeCatalog *catalog = result->catalog;
    StackPosition position = sites_of(&result->sites, stack);
    if (!stack_has_call(catalog, position))
        return memory_copy_text("(no stack)");
    StackCall site = stack_call(catalog, position);
    if (site.function)
        site.module = NULL; // says less than the callers
    char *line = describe_call(&site, room);
    const char *callee = site.function;
    for (size_t callers = 0; callers < MOST_CALLERS;) {
        position = sites_own_caller(&result->sites, catalog, position);
        if (!stack_has_call(catalog, position))
            break;
        StackCall call = stack_call(catalog, position);
        if (!call.function || call.function == callee)
            continue;
        callee = call.function;
        char *name = report_call_name(&call), *printable = text_printable(name);
        char *longer = memory_format("%s < %s", line, printable);
        bool fits = layout_columns(longer) <= room;
        free(fits ? line : longer);
        line = fits ? longer : line;
        callers = fits ? callers + 1 : MOST_CALLERS;
        free(name);
        free(printable);
    }
    return line;
}

static char *describe_row(const TopText *text, const TopRow *row, size_t room) {
    const QueryResult *result = &text->frame->result;
    QueryKey key = text->query->keys.items[0];
    if (key == QUERY_KEY_STACK)
        return describe_stack(result, row->stack, room);
    char *name = grouping_key_text(&result->grouping, result->catalog, row->group, key);
    uint64_t id;
    char *whole = query_owner_id(result->catalog, key, row->group->keys[key], &id)
                      ? memory_format("%s (%" PRIu64 ")", name, id)
                      : memory_copy_text(name);
    char *fitted = layout_fit(whole, room);
    free(name);
    free(whole);
    return fitted;
}

void top_text_row(TopText *text, const TopRow *row) {
    Buffer cells = {0};
    for (size_t index = 0; index < COUNT_OF(columns); index++) {
        if (!is_shown(text, index))
            continue;
        TopColumn column = columns[index].column;
        bool is_change = column == TOP_GROWTH || column == TOP_RATE;
        UnitsText figure = report_value(text->query->filter.table, (uint64_t)row->of[column],
                                        columns[index].unit, is_change);
        put_cell(&cells, index, is_change && row->of[column] == 0 ? "-" : figure.text);
    }
    char *name = describe_row(text, row, layout_rest(text->width, cells.size + 1));
    finish_line(text, &cells, name);
    free(name);
}

void top_text_stack(TopText *text, const TopRow *row) {
    const QueryResult *result = &text->frame->result;
    const TapeCatalog *catalog = result->catalog;
    StackPosition site = sites_of(&result->sites, row->stack);
    if (text->query->keys.items[0] != QUERY_KEY_STACK)
        top_text_line(text, "%*s(its largest stack)", STACK_INDENT, "");
    for (StackPosition at = {row->stack, 0}; stack_has_call(catalog, at);
         at = stack_caller(catalog, at)) {
        StackCall call = stack_call(catalog, at);
        char *line = describe_call(&call, layout_rest(text->width, STACK_INDENT));
        bool is_site = at.stack == site.stack && at.symbol == site.symbol;
        top_text_line(text, "%*s%s", STACK_INDENT, is_site ? "> " : "", line);
        free(line);
    }
    StackEnding ending = stack_ending(catalog, row->stack);
    if (ending != STACK_WHOLE)
        top_text_line(text, "%*s(%s)", STACK_INDENT, "",
                      ending == STACK_CUT ? "cut here: the stack was deeper than the limit"
                                          : "unfinished: the next frame has no unwind information");
}

void top_text_cut(TopText *text, size_t count) {
    while (text->lines.count > count)
        free(text->lines.items[--text->lines.count]);
}

void top_text_free(TopText *text) {
    top_text_cut(text, 0);
    free(text->lines.items);
}
