// What the summary and the tables have in common.
#include "cli/report.h"

#include "base/text.h"
#include "cli/layout.h"
#include "query/short_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_NAMED_MODULES = 5
};

UnitsText report_value(TapeTable table, uint64_t value, QueryColumn column, bool is_change) {
    uint64_t magnitude = is_change ? query_magnitude(value) : value;
    const char *sign = !is_change || value == 0 ? "" : magnitude == value ? "+" : "-";
    UnitsText result;
    snprintf(result.text, sizeof result.text, "%s%.28s%s", sign,
             query_table_figure(table, column, magnitude).text, column == QUERY_GROWTH ? "/s" : "");
    return result;
}

UnitsText report_figure(const Report *report, const QueryFigures *figures, QueryColumn column) {
    return report_value(report_table(report), figures->of[column], column,
                        report->difference || column == QUERY_IMPACT || column == QUERY_GROWTH);
}

UnitsText report_percent(uint64_t part, uint64_t whole) {
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (part > 0 && percent < 1)
        return (UnitsText){"<1%"};
    if (part < whole && percent > 99)
        return (UnitsText){">99%"};
    UnitsText result;
    snprintf(result.text, sizeof result.text, "%.0f%%", percent);
    return result;
}

ReportAmount report_amount(uint64_t count, const char *one, const char *several) {
    ReportAmount amount;
    snprintf(amount.text, sizeof amount.text, "%s %s", units_count(count).text,
             count == 1 ? one : several);
    return amount;
}

const char *report_noun(const Report *report) {
    return query_table_noun(report_table(report));
}

ReportAmount report_blocks(const Report *report, const QueryFigures *figures, QueryColumn column) {
    ReportAmount amount;
    snprintf(amount.text, sizeof amount.text, "%s %s%s",
             report_figure(report, figures, column).text, report_noun(report),
             query_magnitude(figures->of[column]) == 1 ? "" : "s");
    return amount;
}

bool report_owner_id(const Report *report, QueryKey key, uint32_t index, uint64_t *id) {
    const TapeCatalog *catalog = report->result->catalog;
    return catalog == tape_catalog(report->tape) && query_owner_id(catalog, key, index, id);
}

char *report_owner_name(const Report *report, QueryKey key, uint32_t index) {
    const char *name = grouping_owner_name(report->result->catalog, key, index);
    uint64_t id;
    return report_owner_id(report, key, index, &id) ? memory_format("%s (%" PRIu64 ")", name, id)
                                                    : memory_copy_text(name);
}

char *report_call_name(const StackCall *call) {
    return call->function ? short_name(call->function) : stack_call_address(call);
}

char *report_call_place(const StackCall *call) {
    if (call->file && call->line)
        return memory_format("%s:%" PRIu32, text_base_name(call->file), call->line);
    if (call->file)
        return memory_copy_text(text_base_name(call->file));
    return memory_copy_text(call->function && call->module ? call->module : "");
}

size_t report_print_call(const StackCall *call, size_t room) {
    char *name = report_call_name(call), *whole_place = report_call_place(call);
    char *place = layout_fit(whole_place, room / 2 - 1);
    size_t columns = *place ? layout_columns(place) + 2 : 0;
    columns += layout_print(name, room - columns);
    printf("%s%s", *place ? "  " : "", place);
    free(name);
    free(whole_place);
    free(place);
    return columns;
}

static size_t print_kind_of_warnings(const Report *report, bool gaps, const char *label) {
    const TapeWarning *warning;
    size_t count = 0;
    for (size_t index = 0; (warning = query_next_warning(report->result, &index)); count++)
        if (warning->gap == gaps)
            layout_paragraph(report->width, label, "%s", warning->text);
    return count;
}

static bool print_tape_warnings(const Report *report) {
    bool complete = tape_catalog_complete(report->result->catalog, report->result->table);
    if (!complete && tape_table_has_spans(report->result->table))
        layout_paragraph(report->width,
                         "Warning: ", "These figures are incomplete: %ss may be missing.",
                         report_noun(report));
    else if (!complete)
        layout_paragraph(report->width, "Warning: ",
                         "These figures are incomplete. Allocations may be missing, and a block "
                         "whose free is missing counts as leaked.");
    print_kind_of_warnings(report, true, "       - ");
    size_t count = print_kind_of_warnings(report, false, "Note: ");
    uint64_t interval = query_sample_interval(report->result);
    if (interval != 0)
        layout_paragraph(report->width, "Note: ",
                         "These figures are estimates, from one sample for each %s allocated. One "
                         "of %s is within about 10%%, and smaller ones are rougher.",
                         units_size(interval).text, units_size(100 * interval).text);
    return count > 0 || interval != 0;
}

static bool print_missing_symbols(const Report *report) {
    const TapeCatalog *catalog = report->result->catalog;
    bool *lacking = query_modules_lacking_symbols(report->result);
    char names[1024] = "";
    size_t count = 0;
    for (size_t index = 0; index < catalog->modules.count; index++) {
        const TapeModule *module = &catalog->modules.items[index];
        if (!lacking[index] || count++ >= MOST_NAMED_MODULES)
            continue;
        if (module->no_symbols)
            layout_paragraph(report->width, "Note: ", "%s", module->no_symbols);
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "",
                 text_base_name(module->path));
    }
    free(lacking);
    if (count == 0)
        return false;
    char more[48] = "";
    if (count > MOST_NAMED_MODULES)
        snprintf(more, sizeof more, " and %zu more", count - MOST_NAMED_MODULES);
    // Another tool's file lacks what it takes to find symbols later.
    char *remedy = catalog->origin ? memory_copy_text("")
                                   : memory_format(" With the debug files in DIR, run: heaptape "
                                                   "symbolize %s --symbols DIR",
                                                   report->path);
    layout_paragraph(report->width, "Note: ",
                     "Symbols are missing for %s%s, so some frames show as module+offset.%s", names,
                     more, remedy);
    free(remedy);
    return true;
}

void report_print_warnings(const Report *report) {
    bool warned = print_tape_warnings(report);
    if (print_missing_symbols(report) || warned)
        putchar('\n');
}

void report_print_rows(const Report *report) {
    if (report->result->grouping.rows.count == 0 && report->difference)
        puts("Nothing changed.");
    else if (report->result->grouping.rows.count == 0)
        printf("No %ss are selected.\n", report_noun(report));
    else if (report->view == REPORT_BLOCKS)
        report_print_blocks(report);
    else if (report->view == REPORT_TREES)
        report_print_trees(report);
    else
        report_print_table(report);
}
