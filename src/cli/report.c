// `heaptape report`: runs one query, and shows the answer.
#include "cli/command.h"
#include "cli/dump_report.h"
#include "cli/querying.h"
#include "cli/report_request.h"
#include "query/history.h"

static const Option options[] = {
    {"--rows", 0, NULL,
     "Single blocks or calls instead of groups. They can also\nbe sorted by lifetime or time."},
};

static const OptionTable option_table = {
    .command = "report",
    .introduction =
        "Usage: heaptape report FILE [OPTIONS]\n\n"
        "Summarises a tape: totals, a timeline, and the sites that hold, leak, grow and\n"
        "allocate the most. A site is the innermost call in the program's own code,\n"
        "outside allocators and containers. With --group-by or --rows it prints a table,\n"
        "a histogram or a call tree instead. A block must pass every filter.\n\n"
        "FILE may also be a core file or a minidump. The report then has the cause and\n"
        "every thread's stack, and takes --tape, --symbols and --format.\n",
    .examples = "  heaptape report app.tape\n"
                "  heaptape report app.tape --leaked --group-by stack\n"
                "  heaptape report app.tape --at peak --invert\n"
                "  heaptape report app.tape --from 10s --to 20s --group-by type,function\n"
                "  heaptape report app.tape --focus '^Parser::' --sort count\n"
                "  heaptape report app.tape --lifetime ..1ms --group-by size\n"
                "  heaptape report app.tape --rows --size 1M.. --format csv\n"
                "  heaptape report app.tape --table cpu --group-by stack\n"
                "  heaptape report app.tape --table io --rows --lifetime 10ms..\n"
                "  heaptape report app.tape --leaked --format json | jq .total.size\n",
    .options = options,
    .count = COUNT_OF(options),
    .groups = {&query_options, &report_request_options},
};

static bool take(void *context, int option, const char *value, Error *error) {
    Report *report = context;
    if (option == OPTION_OPERAND)
        return report_request_take_path(report, "report", value, error);
    return report->blocks = true;
}

static bool is_summary(const Report *report) {
    return report->view == REPORT_SITES && report->format == REPORT_TEXT;
}

// Asks again without the suppressions, and as cheaply as can be.
static bool measure_suppressed(Report *report, Error *error) {
    if (report->query->filter.suppressions.count == 0 ||
        !(is_summary(report) || report->format == REPORT_JSON))
        return true;
    HeaptapeQuery plain = {{.filter = report->query->filter, .skip_growth = true}};
    plain.query.filter.suppressions = (Suppressions){0};
    HeaptapeResult *all = querying_run(report->tape, report->path, &plain, error);
    if (!all)
        return false;
    for (QueryColumn column = QUERY_COUNT; column <= QUERY_SIZE; column++)
        report->suppressed.of[column] =
            all->result.tally.total.of[column] - report->result->tally.total.of[column];
    heaptape_result_free(all);
    return true;
}

static void show(const Report *report) {
    if (report->format == REPORT_JSON) {
        report_print_json_start(report);
        report_print_json_recording(report);
        if (report_table(report) == TAPE_BLOCKED && report->view == REPORT_SITES)
            report_print_json_chains(report);
        report_print_json_end(report);
    } else if (report->format == REPORT_CSV) {
        report_print_csv(report);
    } else {
        report_print_warnings(report);
        if (is_summary(report) && tape_table_has_spans(report_table(report)))
            report_print_span_summary(report);
        else if (is_summary(report))
            report_print_summary(report);
        else
            report_print_rows(report);
        if (query_has_key(&report->query->keys, QUERY_KEY_HEAP))
            report_print_heaps(report);
    }
}

static bool ask_and_show(Report *report, Error *error) {
    const TapeCatalog *catalog = tape_catalog(report->tape);
    if (report->blocks && !query_require(catalog, TAPE_LACKS_LIFETIMES, "single blocks", error))
        return false;
    report->query->runtime_apart = is_summary(report) && catalog->settings.extent != TAPE_SNAPSHOT;
    report->query->timeline_steps = is_summary(report) ? report_chart_steps(report->width) : 0;
    report->query->wants_totals_only = report->view == REPORT_SITES && !report->sorted &&
                                       report->format != REPORT_CSV &&
                                       !report_has_selection(report);
    HeaptapeResult *answer = querying_run(report->tape, report->path, report->handle, error);
    if (!answer)
        return false;
    report_request_attach(report, &answer->result);
    if (history_has_lost_blocks(report->tape))
        report->unknown = ~0U;
    bool measured = measure_suppressed(report, error);
    if (measured)
        show(report);
    heaptape_result_free(answer);
    return measured;
}

static int answer(void *context, Error *error) {
    Report *report = context;
    if (!report->path) {
        error_set(error,
                  "report needs a tape: heaptape report FILE. See 'heaptape report --help'.");
        return STATUS_ERROR;
    }
    if (!report_request_settle(report, error))
        return STATUS_ERROR;
    report->tape = querying_open(report->path, error);
    if (!report->tape)
        return STATUS_ERROR;
    bool shown = ask_and_show(report, error);
    tape_close(report->tape);
    return shown ? 0 : STATUS_ERROR;
}

static int run(char **arguments) {
    if (dump_report_is_asked(arguments))
        return dump_report_run(arguments);
    Report report = {0};
    return report_request_run(&(ReportCommand){&option_table, take, answer}, &report, &report,
                              arguments);
}

const Command report_command = {&option_table, "Summarise a tape, or query it.", STATUS_ERROR, run};
