// What `heaptape check` found: a line for each limit, and the stacks to blame for those exceeded.
#include "cli/check.h"

#include "cli/fields.h"
#include "cli/json.h"
#include "cli/layout.h"

#include <stdio.h>
#include <string.h>

bool check_passed(const Check *check) {
    for (size_t index = 0; index < check->limits.count; index++)
        if (check_exceeds(&check->limits.items[index]))
            return false;
    return check->faults.count == 0;
}

// With a baseline, only the difference has the warnings of both tapes.
static Report report_of_warnings(Check *check) {
    Report report = check->report;
    if (check->baseline_path)
        report.result = &check->diff.result;
    return report;
}

static bool can_blame(const Check *check, const CheckLimit *limit) {
    return !check->lacks_history || limit->column == QUERY_LEAKED;
}

// The rows that add to a limit's figure, or to its growth. They borrow from the check's, which
// they sort, and live in `storage`.
static Report report_of_blame(Check *check, const CheckLimit *limit, QueryResult *storage) {
    Report report = check->report;
    QueryResult *whole = limit->relative ? &check->diff.result : report.result;
    grouping_sort(&whole->grouping, limit->column);
    *storage = *whole;
    Grouping *grouping = &storage->grouping;
    bool is_one_tree = report.query->keys.count == 0;
    while (!is_one_tree && grouping->rows.count > 0 &&
           (int64_t)grouping->rows.items[grouping->rows.count - 1].figures.of[limit->column] <= 0)
        grouping->rows.count--;
    if (!can_blame(check, limit))
        grouping->rows.count = 0;
    report.result = storage;
    report.difference = limit->relative;
    report.query->sort = limit->column;
    return report;
}

// Where rounding would make a figure look like its limit, both are exact.
static ReportAmount figure_text(const CheckLimit *limit, uint64_t figure) {
    UnitsText value = report_value(TAPE_HEAP, limit->value, limit->column, false);
    UnitsText most = report_value(TAPE_HEAP, limit->limit, limit->column, false);
    ReportAmount amount;
    if (check_exceeds(limit) && strcmp(value.text, most.text) == 0)
        return report_amount(figure, "byte", "bytes");
    snprintf(amount.text, sizeof amount.text, "%s",
             report_value(TAPE_HEAP, figure, limit->column, false).text);
    return amount;
}

static void print_limit(const Check *check, const CheckLimit *limit) {
    char label[32], growth[32] = "up";
    snprintf(label, sizeof label, "%-6s%-13s", check_exceeds(limit) ? "FAIL" : "ok", limit->name);
    ReportAmount value = figure_text(limit, limit->value);
    if (!limit->relative) {
        layout_paragraph(check->report.width, label, "%s, %s the limit of %s", value.text,
                         check_exceeds(limit) ? "over" : "within",
                         figure_text(limit, limit->limit).text);
        return;
    }
    if (limit->value == limit->baseline)
        snprintf(growth, sizeof growth, "unchanged");
    else if (limit->baseline > 0)
        snprintf(growth, sizeof growth, "%+.2f%%",
                 100 * ((double)limit->value - (double)limit->baseline) / (double)limit->baseline);
    layout_paragraph(check->report.width, label,
                     "%s, %s from the baseline's %s; the limit is +%g%%", value.text, growth,
                     figure_text(limit, limit->baseline).text, check->percent);
}

static void print_blame(Check *check, const CheckLimit *limit) {
    QueryResult storage;
    Report report = report_of_blame(check, limit, &storage);
    char title[64];
    snprintf(title, sizeof title, "To blame for %s%s", limit->relative ? "the growth of " : "",
             limit->column == QUERY_PEAK     ? "the peak"
             : limit->column == QUERY_LEAKED ? "the leaks"
                                             : "the allocations");
    if (!can_blame(check, limit)) {
        printf("\n%s: unknown without the history. Record without --live to see it.\n", title);
    } else if (report.view == REPORT_SITES) {
        report_print_ranking(&report, limit->column, title, false);
    } else {
        printf("\n%s\n", title);
        report_print_rows(&report);
    }
}

static void print_notes(const Check *check) {
    const Report *report = &check->report;
    const QueryFigures *total = &report->result->tally.total;
    if (report->suppressed.of[QUERY_COUNT] > 0)
        layout_paragraph(report->width, "Note: ", "Suppressions took %s in %s off the leaks.",
                         units_size(report->suppressed.of[QUERY_SIZE]).text,
                         report_blocks(report, &report->suppressed, QUERY_COUNT).text);
    if (report->query->runtime_apart && total->of[QUERY_RUNTIME] > 0)
        layout_paragraph(report->width, "Note: ", "--ignore-runtime took %s off the leaks.",
                         units_size(total->of[QUERY_RUNTIME]).text);
    if (report->result->tally.cells.count == 0 && check->faults.count == 0 && !check->lacks_history)
        layout_paragraph(report->width, "Note: ", "No blocks are selected.");
    for (size_t index = 0; index < check->limits.count; index++) {
        const CheckLimit *limit = &check->limits.items[index];
        if (limit->column == QUERY_LEAKED && !limit->relative && check_exceeds(limit) &&
            total->of[QUERY_RUNTIME] > 0 && !report->query->runtime_apart)
            layout_paragraph(report->width, "Note: ",
                             "Of the leaks, the C and C++ runtimes keep %s until exit. "
                             "--ignore-runtime leaves that out.",
                             units_size(total->of[QUERY_RUNTIME]).text);
    }
}

void check_print_text(Check *check) {
    Report warnings = report_of_warnings(check);
    report_print_warnings(&warnings);
    report_print_selection(&check->report);
    for (size_t index = 0; index < check->faults.count; index++)
        layout_paragraph(check->report.width, "FAIL  ", "%s", check->faults.items[index]);
    for (size_t index = 0; index < check->limits.count; index++)
        print_limit(check, &check->limits.items[index]);
    print_notes(check);
    for (size_t index = 0; index < check->limits.count; index++)
        if (check_exceeds(&check->limits.items[index]))
            print_blame(check, &check->limits.items[index]);
    puts(check_passed(check) ? "\nThe check passed." : "\nThe check failed.");
}

static void print_json_limit(Check *check, const CheckLimit *limit) {
    Fields fields = {.format = FIELDS_JSON};
    fields_begin(&fields);
    fields_text(&fields, "name", limit->name);
    fields_name(&fields, "passed");
    fputs(json_boolean(!check_exceeds(limit)), stdout);
    fields_number(&fields, "value", limit->value, true);
    fields_number(&fields, "limit", limit->limit, true);
    fields_number(&fields, "baseline", limit->baseline, limit->relative);
    fields_name(&fields, "rows");
    if (check_exceeds(limit)) {
        QueryResult storage;
        Report report = report_of_blame(check, limit, &storage);
        report_print_json_rows(&report);
    } else {
        fputs("[]", stdout);
    }
    fields_end(&fields);
}

void check_print_json(Check *check) {
    Report warnings = report_of_warnings(check);
    report_print_json_start(&warnings);
    report_print_json_recording(&check->report);
    printf("  \"passed\": %s,\n  \"faults\": [", json_boolean(check_passed(check)));
    for (size_t index = 0; index < check->faults.count; index++) {
        fputs(index ? ", " : "", stdout);
        json_print_string(check->faults.items[index]);
    }
    fputs("],\n  \"total\": ", stdout);
    report_print_json_total(&check->report);
    fputs(",\n  \"checks\": [", stdout);
    for (size_t index = 0; index < check->limits.count; index++) {
        fputs(index ? ",\n  " : "\n  ", stdout);
        print_json_limit(check, &check->limits.items[index]);
    }
    puts("]\n}");
}
