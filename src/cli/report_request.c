#include "cli/report_request.h"

#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/layout.h"
#include "cli/querying.h"

#include <string.h>

enum {
    SITES_TOP = 5,
    TABLE_TOP = 20,
    SITES_WIDTH = 100 // where standard output has none
};

enum {
    GROUP_BY,
    INVERT,
    FLAT,
    SORT,
    TOP,
    FORMAT
};

static const Option options[] = {
    [GROUP_BY] = {"--group-by", 0, "KEY,...",
                  "A row for each combination of: type, process,\n"
                  "thread, heap, tag, module, function, line, stack, size,\n"
                  "lifetime. As the last key, stack draws a call tree.\n"
                  "For waits also: reason, lock, waker, waker_stack, on_cpu.\n"
                  "For I/O: call, file, peer, device. For hits: event."},
    [INVERT] = {"--invert", 0, NULL, "A tree of callers instead of callees."},
    [FLAT] = {"--flat", 0, NULL, "Whole stacks, one by one, instead of a tree."},
    [SORT] = {"--sort", 0, "COLUMN",
              "size (the default), count, impact, peak, leaked,\n"
              "leaked_count, short_lived, growth, runtime_kept or\n"
              "runtime_kept_count; for I/O, latency."},
    [TOP] = {"--top", 0, "N",
             "The most rows, or branches of a tree; 0 is all. By\n"
             "default 5 for a list of sites, 20 for other text,\nand all for JSON and CSV."},
    [FORMAT] = {"--format", 0, "FORMAT", "text (the default), json or csv."},
};

const OptionGroup report_request_options = {"Showing them", options, COUNT_OF(options)};

static bool parse_top(const char *text, size_t *top, Error *error) {
    uint64_t count;
    if (!units_parse_count(text, 0, UINT64_MAX, &count))
        return error_set(error, "'%s' is not a number of rows. Give --top 10, say, or 0 for all.",
                         text);
    *top = count == 0 || count > SIZE_MAX ? SIZE_MAX : (size_t)count;
    return true;
}

bool report_request_parse_format(const char *text, ReportFormat *format, Error *error) {
    static const char *const names[] = {"text", "json", "csv"};
    int index = query_find_name(names, COUNT_OF(names), text, strlen(text), "format", error);
    *format = (ReportFormat)MAX_OF(index, 0);
    return index >= 0;
}

static bool take_view_option(Report *report, const Option *option, const char *value,
                             Error *error) {
    switch (option - options) {
    case GROUP_BY:
        return querying_set(report->handle, "group-by", value, error);
    case INVERT:
        return report->invert = true;
    case FLAT:
        return report->flat = true;
    case SORT:
        report->sorted = true;
        return querying_set(report->handle, "sort", value, error);
    case TOP:
        return parse_top(value, &report->top, error);
    default:
        return report_request_parse_format(value, &report->format, error);
    }
}

static int read_and_answer(const ReportCommand *command, void *context, Report *report,
                           char **arguments, Error *error) {
    OptionReader reader = {.table = command->options, .arguments = arguments};
    for (;;) {
        const char *value;
        int option = query_options_next(&reader, report->handle, &value, error);
        if (option == OPTION_HELP)
            return 0;
        if (option == OPTION_END)
            return command->answer(context, error);
        if (option == OPTION_ERROR ||
            !(option == OPTION_SHARED ? take_view_option(report, reader.shared, value, error)
                                      : command->take(context, option, value, error)))
            return STATUS_ERROR;
    }
}

int report_request_run(const ReportCommand *command, void *context, Report *report,
                       char **arguments) {
    report->handle = heaptape_query_new();
    report->query = &report->handle->query;
    Error error;
    int status = read_and_answer(command, context, report, arguments, &error);
    heaptape_query_free(report->handle);
    if (status == STATUS_ERROR)
        console_say("%s", error.message);
    return status != STATUS_ERROR && console_finish_output() ? status : STATUS_ERROR;
}

bool report_request_take_path(Report *report, const char *command, const char *path, Error *error) {
    if (report->path)
        return error_set(error, "%s takes one tape, but got '%s' and '%s'.", command, report->path,
                         path);
    report->path = path;
    return true;
}

static bool check_request(const Report *report, Error *error) {
    const Query *query = report->query;
    const QueryKeys *keys = &query->keys;
    bool stack = query_has_key(keys, QUERY_KEY_STACK);
    if (report->invert && (report->flat || report->blocks))
        return error_set(error, "--invert turns a tree over, and %s draws none. Give one of them.",
                         report->flat ? "--flat" : "--rows");
    if (report->invert && stack && keys->items[keys->count - 1] != QUERY_KEY_STACK)
        return error_set(error, "--invert needs a tree. Make stack the last key of --group-by.");
    if (!report->blocks)
        return query->order == QUERY_BY_COLUMN ||
               error_set(error, "--sort %s orders single blocks, and needs 'report --rows'.",
                         query->order == QUERY_BY_TIME ? "time" : "lifetime");
    if (keys->count > stack)
        return error_set(error, "--rows lists single blocks, which --group-by would sum. Give one "
                                "of them; only '--group-by stack' goes with --rows.");
    return query->sort < QUERY_GROWTH || query->sort == QUERY_LATENCY ||
           error_set(error, "a single block has no %s. Sort by size, lifetime or time, say.",
                     query_column_name(query->sort));
}

static ReportView choose_view(Report *report) {
    QueryKeys *keys = &report->query->keys;
    bool wants_stacks = report->invert || report->flat ||
                        (report->query->filter.focus && keys->count == 0 && !report->blocks);
    if (wants_stacks && !query_has_key(keys, QUERY_KEY_STACK))
        keys->items[keys->count++] = QUERY_KEY_STACK;
    if (report->blocks)
        return REPORT_BLOCKS;
    if (keys->count == 0) {
        // A function's samples are spread over its lines.
        *keys = (QueryKeys){{QUERY_KEY_FUNCTION, QUERY_KEY_LINE},
                            report_table(report) == TAPE_CPU ? 1 : 2};
        return REPORT_SITES;
    }
    QueryKey last = keys->items[keys->count - 1];
    if (report->format != REPORT_TEXT)
        return REPORT_TABLE;
    if (last == QUERY_KEY_STACK && !report->flat && !query_has_key(keys, QUERY_KEY_WAKER_STACK)) {
        keys->count--;
        return REPORT_TREES;
    }
    return keys->count == 1 && query_key_is_range(last) ? REPORT_HISTOGRAM : REPORT_TABLE;
}

bool report_request_settle(Report *report, Error *error) {
    if (!check_request(report, error))
        return false;
    report->view = choose_view(report);
    bool text = report->format == REPORT_TEXT, sites = report->view == REPORT_SITES;
    if (report->top == 0 && (!text || report->view == REPORT_HISTOGRAM))
        report->top = SIZE_MAX;
    if (report->top == 0)
        report->top = sites && !report->sorted ? SITES_TOP : TABLE_TOP;
    report->query->short_names = text;
    report->query->skip_growth = report->blocks;
    report->width = layout_output_width();
    if (sites && report->width == LAYOUT_UNLIMITED)
        report->width = SITES_WIDTH;
    return true;
}

void report_request_attach(Report *report, QueryResult *result) {
    report->result = result;
    Error ignored;
    for (QueryColumn column = 0; column < QUERY_COLUMN_COUNT; column++)
        if (!query_require_column(result->catalog, report->query, column, &ignored))
            report->unknown |= 1U << column;
}
