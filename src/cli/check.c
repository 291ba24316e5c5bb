// `heaptape check`: holds a tape's peak, leaks and allocations against limits.
#include "cli/check.h"

#include "base/units.h"
#include "cli/command.h"
#include "cli/querying.h"
#include "cli/report_request.h"
#include "query/history.h"

#include <string.h>

enum {
    MAX_PEAK,
    MAX_LEAKED,
    MAX_ALLOCATIONS,
    BASELINE,
    MAX_GROWTH,
    IGNORE_RUNTIME
};

static const Option options[] = {
    [MAX_PEAK] = {"--max-peak", 0, "SIZE", "The most bytes held at once."},
    [MAX_LEAKED] = {"--max-leaked", 0, "SIZE", "The most bytes never freed."},
    [MAX_ALLOCATIONS] = {"--max-allocations", 0, "N", "The most allocation calls."},
    [BASELINE] = {"--baseline", 0, "FILE", "A tape to compare with; needs --max-growth."},
    [MAX_GROWTH] = {"--max-growth", 0, "PERCENT",
                    "By how much each of those three may exceed the\nbaseline's."},
    [IGNORE_RUNTIME] = {"--ignore-runtime", 0, NULL,
                        "What the C and C++ runtimes keep until exit is no\nleak."},
};

static const OptionTable option_table = {
    .command = "check",
    .introduction =
        "Usage: heaptape check FILE LIMIT... [OPTIONS]\n\n"
        "Exits with 0 if the selected blocks keep every limit, and otherwise with 1, after\n"
        "naming the stacks to blame. An incomplete or empty tape never passes.\n"
        "Suppressions lower only the leaked bytes. The formats are text and json.\n",
    .examples = "  heaptape check app.tape --max-peak 512M --max-allocations 1000000\n"
                "  heaptape check app.tape --max-leaked 0 --ignore-runtime\n"
                "  heaptape check app.tape --max-leaked 4K --suppressions known.supp\n"
                "  heaptape check app.tape --baseline main.tape --max-growth 5%\n",
    .options = options,
    .count = COUNT_OF(options),
    .groups = {&query_options, &report_request_options},
};

static const CheckLimit measures[CHECK_MEASURES] = {
    [MAX_PEAK] = {.name = "peak", .column = QUERY_PEAK},
    [MAX_LEAKED] = {.name = "leaked", .column = QUERY_LEAKED},
    [MAX_ALLOCATIONS] = {.name = "allocations", .column = QUERY_COUNT}};

typedef struct {
    Check check;
    bool given[COUNT_OF(options)];
    uint64_t limits[CHECK_MEASURES];
    Suppressions suppressions; // taken out of the filter, which would drop whole blocks
} Request;

static bool parse_count(const char *text, uint64_t *count, Error *error) {
    return units_parse_count(text, 0, UINT64_MAX, count) ||
           error_set(error, "'%s' is not a number of allocations. Write it like 0 or 250000.",
                     text);
}

static bool parse_percent(const char *text, double *percent, Error *error) {
    char *end;
    *percent = strtod(text, &end);
    return (end > text && end == text + strspn(text, "0123456789.") && !end[*end == '%']) ||
           error_set(error, "'%s' is not a percentage. Write it like 0, 5, 5%% or 2.5%%.", text);
}

static bool take(void *context, int option, const char *value, Error *error) {
    Request *request = context;
    Check *check = &request->check;
    if (option == OPTION_OPERAND)
        return report_request_take_path(&check->report, "check", value, error);
    if (request->given[option] && option != IGNORE_RUNTIME)
        return error_set(error, "%s is given twice. Give it once.", options[option].name);
    request->given[option] = true;
    switch (option) {
    case MAX_ALLOCATIONS:
        return parse_count(value, &request->limits[option], error);
    case BASELINE:
        check->baseline_path = value;
        return true;
    case MAX_GROWTH:
        return parse_percent(value, &check->percent, error);
    case IGNORE_RUNTIME:
        return check->report.query->runtime_apart = true;
    default:
        return units_parse_size(value, &request->limits[option], error);
    }
}

static bool check_request(const Request *request, Error *error) {
    const bool *given = request->given;
    const Report *report = &request->check.report;
    if (!report->path)
        return error_set(error, "check needs a tape: heaptape check FILE LIMIT... See 'heaptape "
                                "check --help'.");
    if (given[BASELINE] != given[MAX_GROWTH])
        return error_set(error, "--baseline FILE and --max-growth PERCENT go together. Give both.");
    if (!given[MAX_PEAK] && !given[MAX_LEAKED] && !given[MAX_ALLOCATIONS] && !given[BASELINE])
        return error_set(error, "check needs a limit: --max-peak, --max-leaked, --max-allocations, "
                                "or --baseline with --max-growth.");
    if (report->sorted)
        return error_set(error,
                         "check orders stacks by the limit that they break. Leave out --sort.");
    return report->format != REPORT_CSV ||
           error_set(error, "'csv' is not a format of check. Choose from: text, json.");
}

typedef struct {
    Tape *tape;
    HeaptapeResult *answer;
    QueryFigures forgiven;
    QueryFigures total;
} Measured;

// The peak and the allocations need the history, or its totals. Only a ring forgets leaks.
static bool find_total(const Request *request, Measured *measured, Error *error) {
    const QueryResult *result = &measured->answer->result;
    const Report *report = &request->check.report;
    bool peak = request->given[MAX_PEAK] || request->given[BASELINE];
    measured->total = result->tally.total;
    if (tape_start(measured->tape).time > 0 && !report->query->filter.from)
        return error_set(
            error,
            "this ring lacks the first %s: the peak and the allocations of that time, and the "
            "leaks of any process that ended in it. To check what it holds, add --from start.",
            units_time(tape_start(measured->tape).time).text);
    if (!tape_catalog_lacks_history(result->catalog) || (!peak && !request->given[MAX_ALLOCATIONS]))
        return true;
    HistoryTotals totals = history_totals(result->catalog, result->table);
    if (report_has_selection(report))
        return history_require(result->catalog, "the peak or the allocations of a selection",
                               error);
    measured->total.of[QUERY_PEAK] = totals.peak;
    measured->total.of[QUERY_COUNT] = totals.allocations;
    return !peak || totals.has_peak || history_require(result->catalog, "the peak", error);
}

static bool measure(Request *request, const char *path, Measured *measured, Error *error) {
    Check *check = &request->check;
    if (tape_table_has_spans(report_table(&check->report)))
        return error_set(error,
                         "check has limits for memory alone, so --table must be heap or vm.");
    measured->tape = querying_open(path, error);
    if (!measured->tape)
        return false;
    measured->answer = querying_run(measured->tape, path, check->report.handle, error);
    if (!measured->answer)
        return querying_blame(path, error);
    if (check->report.query->filter.from)
        query_count_only_new_blocks(&measured->answer->result, check->report.query);
    if (request->suppressions.count > 0)
        measured->forgiven = query_forgive_leaks(&measured->answer->result, check->report.query,
                                                 &request->suppressions);
    if (!find_total(request, measured, error))
        return querying_blame(path, error);
    const QueryResult *result = &measured->answer->result;
    if (!tape_catalog_complete(result->catalog, result->table))
        ARRAY_PUSH(check->faults,
                   memory_format("%s is incomplete, so its figures prove nothing.", path));
    else if (tape_end(measured->tape).block == 0 &&
             history_totals(result->catalog, result->table).allocations == 0)
        ARRAY_PUSH(check->faults, memory_format("%s is empty: it holds no allocation.", path));
    return true;
}

static void set_limits(Request *request, const QueryFigures *total, const QueryFigures *baseline) {
    Check *check = &request->check;
    for (size_t index = 0; index < CHECK_MEASURES; index++) {
        CheckLimit limit = measures[index];
        limit.value = total->of[limit.column];
        limit.limit = request->limits[index];
        if (request->given[index])
            ARRAY_PUSH(check->limits, limit);
        if (!baseline)
            continue;
        limit.relative = true;
        limit.baseline = baseline->of[limit.column];
        // The nudge keeps a growth of exactly the limit, such as 1.1% of 1000, from rounding down.
        double allowance = (double)limit.baseline * check->percent / 100 * (1 + 1e-15);
        limit.limit = limit.baseline + (uint64_t)MIN_OF(allowance, 0x1p62);
        ARRAY_PUSH(check->limits, limit);
    }
}

static int judge(Request *request, const Measured *tape, const Measured *baseline) {
    Check *check = &request->check;
    Report *report = &check->report;
    report->tape = tape->tape;
    report->suppressed.of[QUERY_COUNT] = tape->forgiven.of[QUERY_LEAKED_COUNT];
    report->suppressed.of[QUERY_SIZE] = tape->forgiven.of[QUERY_LEAKED];
    report_request_attach(report, &tape->answer->result);
    const QueryResult *old = baseline->answer ? &baseline->answer->result : NULL;
    set_limits(request, &tape->total, old ? &baseline->total : NULL);
    check->lacks_history = tape_catalog_lacks_history(report->result->catalog) ||
                           (old && tape_catalog_lacks_history(old->catalog));
    if (old)
        diff_build(&check->diff, (const QueryResult *[]){report->result, old},
                   (const char *[]){report->path, check->baseline_path}, report->query);
    (report->format == REPORT_JSON ? check_print_json : check_print_text)(check);
    diff_free(&check->diff);
    return check_passed(check) ? 0 : STATUS_CHECK_FAILED;
}

static void settle_query(Request *request) {
    Report *report = &request->check.report;
    Query *query = report->query;
    query->skip_growth = true;
    request->suppressions = query->filter.suppressions;
    query->filter.suppressions = (Suppressions){0};
    if (report->view == REPORT_SITES && report->format == REPORT_JSON)
        query->keys.items[query->keys.count++] = QUERY_KEY_STACK;
}

static int answer(void *context, Error *error) {
    enum {
        JSON_TOP = 20
    };
    Request *request = context;
    Check *check = &request->check;
    if (check->report.top == 0 && check->report.format == REPORT_JSON)
        check->report.top = JSON_TOP;
    if (!check_request(request, error) || !report_request_settle(&check->report, error))
        return STATUS_ERROR;
    settle_query(request);
    Measured tapes[2] = {0};
    int status = STATUS_ERROR;
    if (measure(request, check->report.path, &tapes[0], error) &&
        (!check->baseline_path || measure(request, check->baseline_path, &tapes[1], error)))
        status = judge(request, &tapes[0], &tapes[1]);
    for (size_t index = 0; index < COUNT_OF(tapes); index++) {
        heaptape_result_free(tapes[index].answer);
        heaptape_close(handles_of_tape(tapes[index].tape));
    }
    for (size_t index = 0; index < check->faults.count; index++)
        free(check->faults.items[index]);
    free(check->faults.items);
    free(check->limits.items);
    suppressions_free(&request->suppressions);
    return status;
}

static int run(char **arguments) {
    Request request = {0};
    return report_request_run(&(ReportCommand){&option_table, take, answer}, &request,
                              &request.check.report, arguments);
}

const Command check_command = {&option_table, "Fail if a tape exceeds limits, or a baseline.",
                               STATUS_ERROR, run};
