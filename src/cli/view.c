// `heaptape view`: serves a tape, or the difference of two, to a browser.
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/query_options.h"
#include "cli/querying.h"
#include "os/desktop.h"
#include "os/os.h"
#include "os/path.h"
#include "serve/viewer.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
    PORT,
    NO_OPEN,
    SOURCE
};

enum {
    WAITING_STEP = 100000 // microseconds
};

static const Option options[] = {
    [PORT] = {"--port", 0, "N", "The port on 127.0.0.1. By default, any free one."},
    [NO_OPEN] = {"--no-open", 0, NULL, "Only print the URL; start no browser."},
    [SOURCE] = {"--source", 0, "DIR",
                "Also show source files from this folder, besides\nthe current one. Repeatable."},
};

static const OptionTable option_table = {
    .command = "view",
    .introduction =
        "Usage: heaptape view FILE [OPTIONS]\n"
        "       heaptape view OLD NEW [OPTIONS]\n\n"
        "Shows a tape, or the difference of two, in a browser. It prints a URL and serves\n"
        "it, to this machine only, until Ctrl-C. A tape that is still being recorded is\n"
        "followed. The options that select blocks say where the page starts.\n",
    .examples =
        "  heaptape view app.tape\n"
        "  heaptape view before.tape after.tape\n"
        "  heaptape view app.tape --leaked --source ~/src/app\n"
        "  heaptape view app.tape --port 8080 --no-open    # for ssh -L 8080:localhost:8080\n",
    .options = options,
    .count = COUNT_OF(options),
    .groups = {&query_options},
};

typedef struct {
    ViewerOptions viewer;
    HeaptapeQuery *query;
    ARRAY_OF(char *) sources;
    bool stays_shut;
} Request;

static volatile sig_atomic_t is_interrupted;

static void note_interrupt(int number) {
    (void)number;
    is_interrupted = true;
}

static bool add_source(Request *request, const char *folder, Error *error) {
    char *real = os_path_kind(folder) == OS_PATH_FOLDER ? os_path_resolve(folder) : NULL;
    if (!real)
        return error_set(error, "'%s' is not a folder that source files can be read from.", folder);
    ARRAY_PUSH(request->sources, real);
    return true;
}

static bool take_path(const char **paths, const char *path, Error *error) {
    if (paths[MERGE_OLD])
        return error_set(error, "view takes at most two tapes, but got '%s' as a third.", path);
    paths[MERGE_OLD] = paths[MERGE_NEW];
    paths[MERGE_NEW] = path;
    return true;
}

static bool take_option(void *context, int option, const char *value, Error *error) {
    Request *request = context;
    switch (option) {
    case OPTION_OPERAND:
        return take_path(request->viewer.paths, value, error);
    case PORT:
        request->viewer.port = value;
        return units_parse_count(value, 0, UINT16_MAX, &(uint64_t){0}) ||
               error_set(error,
                         "'%s' is not a port. Give a number up to 65535: the viewer serves "
                         "only this machine.",
                         value);
    case NO_OPEN:
        return request->stays_shut = true;
    case SOURCE:
        return add_source(request, value, error);
    default:
        return false;
    }
}

static bool check_request(const Request *request, Error *error) {
    const QueryFilter *filter = &request->query->query.filter;
    if (request->viewer.paths[MERGE_OLD] && (filter->from || filter->to || filter->types))
        return error_set(error, "two tapes are compared at one moment of each, which --at names. "
                                "--from, --to and --type are for one tape.");
    return request->viewer.paths[MERGE_NEW] ||
           error_set(error, "view needs a tape: heaptape view FILE. See 'heaptape view --help'.");
}

static bool serve(Request *request, Error *error) {
    request->viewer.base = &request->query->query;
    request->viewer.sources =
        (ViewFolders){(const char *const *)request->sources.items, request->sources.count};
    request->viewer.progress = querying_progress(request->viewer.paths[MERGE_NEW]);
    Viewer *viewer = viewer_start(&request->viewer, error);
    console_end_progress();
    if (!viewer)
        return false;
    signal(SIGINT, note_interrupt);
    signal(SIGTERM, note_interrupt);
    char *url = viewer_url(viewer), *ticket = viewer_ticket_url(viewer);
    bool is_printed = puts(url) >= 0 && fflush(stdout) == 0;
    if (is_printed)
        console_say(!request->stays_shut && os_desktop_open(ticket)
                        ? "opening that in your browser. Ctrl-C ends the viewer."
                        : "open that in a browser. Ctrl-C ends the viewer.");
    while (is_printed && !is_interrupted)
        os_sleep(WAITING_STEP);
    viewer_stop(viewer);
    free(url);
    free(ticket);
    return true;
}

static int run(char **arguments) {
    Request request = {.viewer.port = "0", .query = heaptape_query_new()};
    Error error;
    bool helped;
    bool succeeded = add_source(&request, ".", &error) &&
                     query_options_read(&option_table, arguments, request.query, take_option,
                                        &request, &helped, &error) &&
                     (helped || (check_request(&request, &error) && serve(&request, &error)));
    for (size_t index = 0; index < request.sources.count; index++)
        free(request.sources.items[index]);
    free((void *)request.sources.items);
    heaptape_query_free(request.query);
    return command_finish(succeeded, &error);
}

const Command view_command = {&option_table, "Explore a tape, or compare two, in a browser.",
                              STATUS_ERROR, run};
