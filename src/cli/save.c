// `heaptape snapshot` and `heaptape save`: each asks a running recording for a tape.
#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/options.h"
#include "os/draft.h"
#include "record/control.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    OUTPUT,
    FORCE
};

static const Option options[] = {
    [OUTPUT] = {"--output", 'o', "FILE",
                "By default the next STEM.0001.tape beside the recording's\n"
                "output, whose path is then printed."},
    [FORCE] = {"--force", 0, NULL, "Replace FILE if it exists."}};

static const OptionTable snapshot_table = {
    "snapshot",
    "Usage: heaptape snapshot PID [-o FILE]\n\n"
    "Writes the live blocks of a process that 'heaptape record' is recording, without\n"
    "stopping it. All that happened before this command is in the snapshot. With the\n"
    "PID of 'heaptape record' itself, it holds all of the recording's processes.\n",
    "  heaptape snapshot 4121 -o monday.tape\n"
    "  heaptape snapshot 4121 -o friday.tape\n"
    "  heaptape diff monday.tape friday.tape\n",
    options, COUNT_OF(options)};

static const OptionTable save_table = {
    "save",
    "Usage: heaptape save PID [-o FILE]\n\n"
    "Saves the ring of a recording that runs with --ring: its newest history, and the\n"
    "blocks that were alive when that began. PID is that of any recorded process, or\n"
    "of 'heaptape record' itself.\n",
    "  heaptape save 4121 -o spike.tape\n"
    "  heaptape report spike.tape --at peak\n",
    options, COUNT_OF(options)};

typedef struct {
    ControlRequest control;
    const char *output;
    bool replace, helped;
} Request;

static bool read_request(const OptionTable *table, char **arguments, Request *request,
                         Error *error) {
    OptionReader reader = {.table = table, .arguments = arguments};
    const char *value;
    size_t operands = 0;
    for (int option; (option = options_next(&reader, &value, error)) != OPTION_END;) {
        if (option == OPTION_HELP)
            return request->helped = true;
        if (option == OPTION_ERROR ||
            (option == OPTION_OPERAND && operands++ == 0 &&
             !options_parse_pid(table, value, &request->control.pid, error)))
            return false;
        request->output = option == OUTPUT ? value : request->output;
        request->replace |= option == FORCE;
    }
    if (operands != 1)
        return error_set(error, "%s takes one process id: heaptape %s PID [-o FILE].",
                         table->command, table->command);
    return !request->output || *request->output ||
           error_set(error, "--output needs the name of a file.");
}

static bool cannot_write(const char *path, Error *error) {
    if (errno == EEXIST)
        return error_set(error, "%s exists. Add --force to replace it.", path);
    if (errno == ESPIPE)
        return error_set(
            error, "%s is no file, and a pipe could hold up the recording. Give -o a file.", path);
    return error_set(error, "cannot write %s: %s.", path, strerror(errno));
}

static bool ask_into_file(const Request *request, ControlReply *reply, Error *error) {
    OsDraft draft;
    if (!os_draft_begin(&draft, request->output,
                        OS_DRAFT_NAMED | (request->replace ? OS_DRAFT_REPLACE : 0)))
        return cannot_write(request->output, error);
    bool written = control_ask(&request->control, draft.descriptor, reply, error);
    return os_draft_end(&draft, written) ? written
                                         : written && cannot_write(request->output, error);
}

static bool ask(const Request *request, Error *error) {
    ControlReply reply = {0};
    if (!(request->output ? ask_into_file(request, &reply, error)
                          : control_ask(&request->control, -1, &reply, error)))
        return false;
    if (!request->output)
        puts(reply.text.message);
    console_say("wrote %s: %s at %s, with %s live.",
                request->output ? request->output : reply.text.message,
                request->control.verb == CONTROL_SAVE ? "the ring" : "a snapshot",
                units_time(reply.time).text, units_size(reply.bytes).text);
    return true;
}

static int run(const OptionTable *table, ControlVerb verb, char **arguments) {
    Request request = {.control.verb = verb};
    Error error;
    if (read_request(table, arguments, &request, &error) &&
        (request.helped || ask(&request, &error)))
        return console_finish_output() ? 0 : STATUS_ERROR;
    console_say("%s", error.message);
    return STATUS_ERROR;
}

static int run_snapshot(char **arguments) {
    return run(&snapshot_table, CONTROL_SNAPSHOT, arguments);
}

static int run_save(char **arguments) {
    return run(&save_table, CONTROL_SAVE, arguments);
}

const Command snapshot_command = {"snapshot", "Write the live blocks of a recorded process.",
                                  STATUS_ERROR, run_snapshot};
const Command save_command = {"save", "Save the ring of a running recording.", STATUS_ERROR,
                              run_save};
