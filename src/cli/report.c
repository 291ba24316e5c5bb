// `heaptape report`: turns options into a query, runs it, and picks the way to print the answer.
#include "cli/report.h"

#include "cli/command.h"
#include "cli/console.h"
#include "cli/layout.h"
#include "cli/options.h"

#include <string.h>

enum {
    SUMMARY_TOP = 5,
    TABLE_TOP = 20,
    SUMMARY_WIDTH = 100 // where standard output has none
};

enum {
    LEAKED,
    STACK,
    GROUP_BY,
    SORT,
    TOP,
    FORMAT
};

static const Option options[] = {
    [LEAKED] = {"--leaked", 0, NULL, "Only blocks that the program never freed."},
    [STACK] = {"--stack", 0, "REGEX",
               "Only blocks with a frame whose function, file or\nmodule matches."},
    [GROUP_BY] = {"--group-by", 0, "KEY,...",
                  "A table instead of the summary. Keys: process,\n"
                  "thread, module, function, line, stack."},
    [SORT] = {"--sort", 0, "COLUMN",
              "size (the default), count, peak, impact, leaked,\n"
              "leaked_count or short_lived. The summary then\nranks sites by that alone."},
    [TOP] = {"--top", 0, "N",
             "The most rows to show; 0 is all. By default 5 for\n"
             "each list of the summary, 20 for a table, and all\nfor JSON."},
    [FORMAT] = {"--format", 0, "FORMAT", "text (the default) or json."},
};

static const OptionTable option_table = {
    .command = "report",
    .introduction =
        "Usage: heaptape report FILE [OPTIONS]\n\n"
        "Summarises a tape: totals, a timeline, and the sites that hold, leak and\n"
        "allocate the most. A site is the innermost call in the program's own code,\n"
        "outside allocators and containers. Filters apply to the summary and to tables.\n",
    .examples = "  heaptape report app.tape\n"
                "  heaptape report app.tape --leaked --group-by stack\n"
                "  heaptape report app.tape --stack '^Parser::' --sort count\n"
                "  heaptape report app.tape --group-by thread,function --sort peak --top 50\n"
                "  heaptape report app.tape --leaked --format json | jq .total.size\n",
    .options = options,
    .count = COUNT_OF(options),
};

typedef struct {
    Report report;
    bool json, helped;
} Request;

static bool parse_top(const char *text, size_t *top, Error *error) {
    if (!*text || text[strspn(text, "0123456789")])
        return error_set(error, "'%s' is not a number of rows. Give --top 10, say, or 0 for all.",
                         text);
    unsigned long long count = strtoull(text, NULL, 10);
    *top = count == 0 || count > SIZE_MAX ? SIZE_MAX : (size_t)count;
    return true;
}

static bool parse_format(const char *text, bool *json, Error *error) {
    *json = strcmp(text, "json") == 0;
    return *json || strcmp(text, "text") == 0 ||
           error_set(error, "'%s' is not a format. Choose from: text, json.", text);
}

static bool take_pattern(Report *report, const char *text, Error *error) {
    if (report->stack_pattern)
        return error_set(error, "--stack is given twice. For either of two patterns, write 'A|B'.");
    report->stack_pattern = text;
    report->query.filter.stack = pattern_compile(text, error);
    return report->query.filter.stack != NULL;
}

static bool take_path(Report *report, const char *path, Error *error) {
    if (report->path)
        return error_set(error, "report takes one tape, but got '%s' and '%s'.", report->path,
                         path);
    report->path = path;
    return true;
}

static bool take_option(Request *request, int option, const char *value, Error *error) {
    Report *report = &request->report;
    switch (option) {
    case OPTION_OPERAND:
        return take_path(report, value, error);
    case LEAKED:
        report->query.filter.leaked = true;
        return true;
    case STACK:
        return take_pattern(report, value, error);
    case GROUP_BY:
        return query_set(&report->query, "group-by", value, error);
    case SORT:
        report->sorted = true;
        return query_parse_column(value, &report->query.sort, error);
    case TOP:
        return parse_top(value, &report->top, error);
    case FORMAT:
        return parse_format(value, &request->json, error);
    default:
        return false;
    }
}

static bool parse_request(Request *request, char **arguments, Error *error) {
    OptionReader reader = {.table = &option_table, .arguments = arguments};
    const char *value;
    for (int option; (option = options_next(&reader, &value, error)) != OPTION_END;) {
        request->helped = option == OPTION_HELP;
        if (request->helped)
            return true;
        if (!take_option(request, option, value, error))
            return false;
    }
    return request->report.path ||
           error_set(error, "report needs a tape: heaptape report FILE. See 'heaptape report "
                            "--help'.");
}

static void show_progress(void *context, double done) {
    const Report *report = context;
    console_progress("reading %s: %.0f%%", report->path, 100 * done);
}

static void fill_defaults(Report *report, bool json, bool summary) {
    if (report->query.keys.count == 0)
        report->query.keys = (QueryKeys){{QUERY_KEY_FUNCTION, QUERY_KEY_LINE}, 2};
    if (report->top == 0)
        report->top = json ? SIZE_MAX : summary && !report->sorted ? SUMMARY_TOP : TABLE_TOP;
    report->query.short_names = !json;
    report->width = layout_output_width();
    if (summary && report->width == LAYOUT_UNLIMITED)
        report->width = SUMMARY_WIDTH;
    if (summary)
        report->query.timeline_steps = report_chart_steps(report->width);
    report->query.progress = (Progress){.report = show_progress, .context = report};
}

static bool answer(Request *request, Error *error) {
    Report *report = &request->report;
    bool summary = !request->json && report->query.keys.count == 0;
    fill_defaults(report, request->json, summary);
    Tape *tape = tape_open(report->path, &report->query.progress, error);
    if (!tape)
        return false;
    bool answered = query_run(tape, &report->query, &report->result, error);
    console_end_progress();
    if (answered) {
        if (request->json)
            report_print_json(report);
        else if (summary)
            report_print_summary(report);
        else
            report_print_table(report);
        query_result_free(&report->result);
    }
    tape_close(tape);
    return answered;
}

static int run(char **arguments) {
    Request request = {.report.query.sort = QUERY_SIZE};
    Error error;
    bool succeeded =
        parse_request(&request, arguments, &error) && (request.helped || answer(&request, &error));
    pattern_free(request.report.query.filter.stack);
    if (!succeeded)
        console_say("%s", error.message);
    return succeeded && console_finish_output() ? 0 : STATUS_ERROR;
}

const Command report_command = {"report", "Summarise a tape, or query it.", STATUS_ERROR, run};
