// `heaptape diff`: the blocks alive at one moment, minus those alive at another.
#include "query/diff.h"

#include "cli/command.h"
#include "cli/fields.h"
#include "cli/layout.h"
#include "cli/querying.h"
#include "cli/report_request.h"

#include <stdio.h>
#include <string.h>

static const OptionTable option_table = {
    .command = "diff",
    .introduction =
        "Usage: heaptape diff OLD NEW [--at MOMENT] [OPTIONS]\n"
        "       heaptape diff FILE --from MOMENT --to MOMENT [OPTIONS]\n\n"
        "Shows how the live blocks differ between the ends of two tapes, or between two\n"
        "moments of one. The stacks of two tapes match by function, so a rebuild that\n"
        "only moves lines shows no change. Processes and threads match by name. For\n"
        "samples, waits and calls, each side is all of them up to its moment.\n",
    .examples = "  heaptape diff before.tape after.tape\n"
                "  heaptape diff before.tape after.tape --at peak --group-by stack\n"
                "  heaptape diff app.tape --from 10s --to end --group-by thread,function\n"
                "  heaptape diff before.tape after.tape --leaked --format json | jq .total.size\n",
    .groups = {&query_options, &report_request_options},
};

typedef struct {
    const char *path;
    char *moment;
    bool all_leaks; // also those of processes that had ended by then
    Tape *tape;
    HeaptapeResult *answer;
} Side;

typedef struct {
    Report report;
    Side sides[MERGE_SIDES];
} Comparison;

static bool take(void *context, int option, const char *value, Error *error) {
    (void)option;
    Side *sides = ((Comparison *)context)->sides;
    if (sides[MERGE_NEW].path)
        return error_set(error, "diff takes at most two tapes, but got '%s' as a third.", value);
    sides[sides[MERGE_OLD].path ? MERGE_NEW : MERGE_OLD].path = value;
    return true;
}

static bool check_request(const Comparison *comparison, Error *error) {
    const Query *query = comparison->report.query;
    bool two = comparison->sides[MERGE_NEW].path, window = report_has_window(&comparison->report);
    if (!comparison->sides[MERGE_OLD].path || (!two && !window))
        return error_set(error, "diff needs two tapes, or one tape with --from and --to. See "
                                "'heaptape diff --help'.");
    if (two && window)
        return error_set(error, "--from and --to compare two moments of one tape. For a moment of "
                                "each of two tapes, give --at.");
    if (!two && query->filter.at)
        return error_set(error, "--at names a moment of each of two tapes. For one tape, give only "
                                "--from and --to.");
    if (query->filter.types || query_has_key(&query->keys, QUERY_KEY_TYPE))
        return error_set(error,
                         "diff compares moments, and only a window gives blocks a type. Try: "
                         "heaptape report FILE --from A --to B --group-by type");
    if (two && query_has_key(&query->keys, QUERY_KEY_WAKER_STACK))
        return error_set(error,
                         "the stacks of wakers are not matched between tapes. Group by waker.");
    return query->sort <= QUERY_PEAK || query->sort == QUERY_LATENCY ||
           error_set(error,
                     "diff has no column '%s'. Sort by size or count; for leaks, add --leaked.",
                     query_column_name(query->sort));
}

// Takes the moments out of the filter, since each side gets its own.
static void choose_moments(Comparison *comparison) {
    QueryFilter *filter = &comparison->report.query->filter;
    Side *older = &comparison->sides[MERGE_OLD], *newer = &comparison->sides[MERGE_NEW];
    const char *both = filter->at ? filter->at : "end";
    older->moment = memory_copy_text(newer->path ? both : filter->from ? filter->from : "start");
    newer->moment = memory_copy_text(filter->to ? filter->to : both);
    older->all_leaks = newer->all_leaks = newer->path && filter->leaked && !filter->at;
    free(filter->at);
    filter->at = NULL;
}

static bool open_tapes(Comparison *comparison, Error *error) {
    Side *older = &comparison->sides[MERGE_OLD], *newer = &comparison->sides[MERGE_NEW];
    older->tape = querying_open(older->path, error);
    if (!older->tape)
        return false;
    if (newer->path) {
        newer->tape = querying_open(newer->path, error);
        if (newer->tape)
            diff_allow_absent_owners(
                &comparison->report.query->filter,
                (const TapeCatalog *[]){tape_catalog(newer->tape), tape_catalog(older->tape)});
        return newer->tape != NULL;
    }
    newer->path = older->path;
    newer->tape = older->tape;
    return query_select_table(older->tape, comparison->report.query, error) &&
           moment_find_window(older->tape, older->moment, newer->moment, &(Window){0}, error);
}

static bool take_census(Side *side, const Report *report, Error *error) {
    HeaptapeQuery query = *report->handle;
    diff_choose_moment(&query.query.filter, side->moment, side->all_leaks);
    side->answer = querying_run(side->tape, side->path, &query, error);
    if (!side->answer)
        return querying_blame(side->path, error);
    diff_keep_census(&side->answer->result);
    return true;
}

static void print_json_side(const char *name, const Side *side) {
    const Tally *tally = &side->answer->result.tally;
    Fields fields = {.format = FIELDS_JSON};
    printf("  \"%s\": ", name);
    fields_begin(&fields);
    fields_text(&fields, "path", side->path);
    fields_number(&fields, "time_us", tally->window.to.time, true);
    fields_number(&fields, "count", tally->total.of[QUERY_COUNT], true);
    fields_number(&fields, "size", tally->total.of[QUERY_SIZE], true);
    fields_end(&fields);
    puts(",");
}

static void print_side(const Report *report, const char *label, const Side *side) {
    const Tally *tally = &side->answer->result.tally;
    char *moment = report_moment_name(side->moment, tally->window.to.time);
    layout_paragraph(
        report->width, label, "%s in %s, %s %s of %s",
        query_table_figure(report_table(report), QUERY_SIZE, tally->total.of[QUERY_SIZE]).text,
        report_blocks(&(Report){.query = report->query}, &tally->total, QUERY_COUNT).text,
        tape_table_has_spans(report_table(report)) ? "up to" : "at", moment, side->path);
    free(moment);
}

static void print_text(const Comparison *comparison) {
    const Report *report = &comparison->report;
    const QueryFigures *total = &report->result->tally.total;
    report_print_warnings(report);
    const Side *newer = &comparison->sides[MERGE_NEW];
    if (!newer->all_leaks && !tape_table_has_spans(report_table(report)) &&
        strcmp(newer->moment, "end") == 0 && newer->tape != comparison->sides[MERGE_OLD].tape &&
        tape_catalog(newer->tape)->settings.extent != TAPE_SNAPSHOT &&
        tape_catalog(newer->tape)->processes.count > 1)
        layout_paragraph(report->width, "Note: ",
                         "Processes that ended before the last one hold nothing at the end. "
                         "--leaked compares what they all left behind.");
    report_print_selection(report);
    print_side(report, "Old           ", &comparison->sides[MERGE_OLD]);
    print_side(report, "New           ", &comparison->sides[MERGE_NEW]);
    layout_paragraph(report->width, "Change        ", "%s, %s",
                     report_figure(report, total, QUERY_SIZE).text,
                     report_blocks(report, total, QUERY_COUNT).text);
    if (report->view == REPORT_SITES && report->result->grouping.rows.count > 0) {
        report_print_ranking(report, report->query->sort, "Grew", false);
        report_print_ranking(report, report->query->sort, "Shrank", true);
    } else {
        putchar('\n');
        report_print_rows(report);
    }
}

static void show(Comparison *comparison) {
    Report *report = &comparison->report;
    const Side *older = &comparison->sides[MERGE_OLD], *newer = &comparison->sides[MERGE_NEW];
    Diff diff;
    diff_build(&diff, (const QueryResult *[]){&newer->answer->result, &older->answer->result},
               (const char *[]){newer->path, older->path}, report->query);
    if (report->view != REPORT_TREES) // which show how a row's stacks cancel out
        diff_drop_even_rows(&diff);
    report->path = newer->path;
    report->tape = newer->tape;
    report->result = &diff.result;
    report->difference = true;
    report->unknown = ~0U << (QUERY_PEAK + 1) & ~(1U << QUERY_LATENCY);
    if (report->format == REPORT_JSON) {
        report_print_json_start(report);
        print_json_side("old", older);
        print_json_side("new", newer);
        report_print_json_end(report);
    } else if (report->format == REPORT_CSV) {
        report_print_csv(report);
    } else {
        print_text(comparison);
    }
    diff_free(&diff);
}

static int answer(void *context, Error *error) {
    Comparison *comparison = context;
    Report *report = &comparison->report;
    Side *older = &comparison->sides[MERGE_OLD], *newer = &comparison->sides[MERGE_NEW];
    if (!check_request(comparison, error) || !report_request_settle(report, error))
        return STATUS_ERROR;
    report->query->skip_growth = true;
    choose_moments(comparison);
    bool answered = open_tapes(comparison, error) && take_census(older, report, error) &&
                    take_census(newer, report, error);
    if (answered)
        show(comparison);
    for (Side *side = comparison->sides; side < comparison->sides + MERGE_SIDES; side++) {
        heaptape_result_free(side->answer);
        free(side->moment);
    }
    if (newer->tape != older->tape)
        heaptape_close(handles_of_tape(newer->tape));
    heaptape_close(handles_of_tape(older->tape));
    return answered ? 0 : STATUS_ERROR;
}

static int run(char **arguments) {
    Comparison comparison = {0};
    return report_request_run(&(ReportCommand){&option_table, take, answer}, &comparison,
                              &comparison.report, arguments);
}

const Command diff_command = {
    &option_table, "Compare the live blocks of two tapes, or two moments.", STATUS_ERROR, run};
