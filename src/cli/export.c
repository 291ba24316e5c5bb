// `heaptape export`: writes the selected blocks in another tool's format.
#include "export/export.h"

#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/query_options.h"
#include "cli/querying.h"
#include "os/os.h"

#include <stdio.h>

enum {
    FORMAT,
    OUTPUT,
    FORCE,
    SORT,
    INVERT
};

static const Option options[] = {
    [FORMAT] = {"--format", 0, "FORMAT",
                "heaptrack  for heaptrack_gui and heaptrack_print;\n"
                "           compressed if OUT ends in .gz or .zst\n"
                "massif     for ms_print and massif-visualizer\n"
                "pprof      for go tool pprof\n"
                "folded     one line for each stack\n"
                "svg        a flame graph with zoom and search\n"
                "html       the viewer, as one page that needs no tape\n"
                "sqlite     a database with a row for each block"},
    [OUTPUT] = {"--output", 'o', "OUT", "The file to write, or - for standard output."},
    [FORCE] = {"--force", 0, NULL, "Replace OUT if it exists."},
    [SORT] = {"--sort", 0, "COLUMN",
              "What folded and svg measure: size (the default),\n"
              "count, peak, leaked, leaked_count, impact,\nshort_lived, growth or latency."},
    [INVERT] = {"--invert", 0, NULL, "Start folded and svg at the sites, above callers."},
};

static const OptionTable option_table = {
    .command = "export",
    .introduction =
        "Usage: heaptape export FILE --format FORMAT -o OUT [OPTIONS]\n\n"
        "Writes the selected blocks of a tape, or of a heaptrack or winheaptrack file,\n"
        "for another tool. OUT appears only once it is whole.\n",
    .examples = "  heaptape export app.tape --format svg -o peak.svg --sort peak\n"
                "  heaptape export app.tape --format folded -o - --leaked\n"
                "  heaptape export app.tape --format heaptrack -o app.heaptrack.zst\n"
                "  heaptape export app.tape --format pprof -o app.pb.gz --from 10s --to 20s\n"
                "  heaptape export app.tape --format sqlite -o large.db --size 1M..\n",
    .options = options,
    .count = COUNT_OF(options),
    .groups = {&query_options},
};

typedef struct {
    Export export;
    HeaptapeQuery *query;
} Request;

static bool take_option(void *context, int option, const char *value, Error *error) {
    Request *request = context;
    switch (option) {
    case OPTION_OPERAND:
        if (request->export.source)
            return error_set(error,
                             "export takes one tape, but got '%s' and '%s'. Name the "
                             "output with -o.",
                             request->export.source, value);
        request->export.source = value;
        return true;
    case FORMAT:
        return (request->export.format = export_find_format(value, error)) != NULL;
    case OUTPUT:
        request->export.path = value;
        return true;
    case FORCE:
        return request->export.replace = true;
    case SORT:
        return query_parse_column(value, &request->query->query.sort, error);
    case INVERT:
        return request->export.invert = true;
    default:
        return false;
    }
}

static bool check_request(Request *request, Error *error) {
    if (!request->export.source)
        return error_set(error, "export needs a tape: heaptape export FILE --format FORMAT -o OUT. "
                                "See 'heaptape export --help'.");
    if (!request->export.format)
        return error_set(error, "export needs --format, with one of: heaptrack, massif, pprof, "
                                "folded, svg, html, sqlite.");
    if (!request->export.path || !*request->export.path)
        return error_set(error, "export needs -o OUT: a file to write, or - for standard output.");
    if (os_file_same(request->export.source, request->export.path))
        return error_set(error, "%s is the file that is being exported. Give -o another name.",
                         request->export.path);
    return export_prepare(&request->export, &request->query->query, error);
}

static void show_writing(void *path, double done) {
    console_progress("writing %s: %.0f%%", (const char *)path, 100 * done);
}

static void tell_outcome(const Export *export, const QueryResult *result) {
    const TapeWarning *warning;
    for (size_t index = 0; (warning = query_next_warning(result, &index));)
        console_say("warning: %s", warning->text);
    if (query_sample_interval(result) != 0)
        console_say("these figures are estimates, from samples.");
    if (tape_catalog_lacks_history(result->catalog))
        console_say("the tape holds only the blocks that were alive at its end, and so does this.");
    if (*export->note)
        console_say("%s", export->note);
    uint64_t count = result->tally.total.of[QUERY_COUNT];
    if (strcmp(export->path, "-") != 0)
        console_say("wrote %s, from %s %s%s.", export->path, units_count(count).text,
                    tape_table_has_spans(result->table) ? query_table_noun(result->table) : "block",
                    count == 1 ? "" : "s");
}

static bool write_export(Request *request, Error *error) {
    Export *export = &request->export;
    export->progress = (Progress){.report = show_writing, .context = (void *)export->path};
    if (!export_begin(export, error))
        return false;
    Tape *tape = querying_open(request->export.source, error);
    HeaptapeResult *answer =
        tape ? querying_run(tape, request->export.source, request->query, error) : NULL;
    if (!answer)
        export_cancel(export);
    bool written =
        answer && export_finish(export, tape, &request->query->query, &answer->result, error);
    console_end_progress();
    if (written)
        tell_outcome(export, &answer->result);
    heaptape_result_free(answer);
    tape_close(tape);
    return written;
}

static int run(char **arguments) {
    Request request = {.query = heaptape_query_new()};
    Error error;
    bool helped;
    bool succeeded =
        query_options_read(&option_table, arguments, request.query, take_option, &request, &helped,
                           &error) &&
        (helped || (check_request(&request, &error) && write_export(&request, &error)));
    heaptape_query_free(request.query);
    return command_finish(succeeded, &error);
}

const Command export_command = {&option_table, "Write a tape in another tool's format.",
                                STATUS_ERROR, run};
