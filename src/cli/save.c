// `heaptape snapshot` and `heaptape save`: each asks a running recording for a tape.
#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/process_request.h"
#include "os/draft.h"
#include "record/control.h"

#include <stdio.h>

static const Option options[] = {
    [PROCESS_REQUEST_OUTPUT] = {"--output", 'o', "FILE",
                                "By default the next STEM.0001.tape beside the recording's\n"
                                "output, whose path is then printed."},
    [PROCESS_REQUEST_FORCE] = {"--force", 0, NULL, "Replace FILE if it exists."}};

static const OptionTable snapshot_table = {
    .command = "snapshot",
    .introduction =
        "Usage: heaptape snapshot PID [-o FILE]\n\n"
        "Writes the live blocks of a process that 'heaptape record' is recording, without\n"
        "stopping it. All that happened before this command is in the snapshot. With the\n"
        "PID of 'heaptape record' itself, it holds all of the recording's processes.\n",
    .examples = "  heaptape snapshot 4121 -o monday.tape\n"
                "  heaptape snapshot 4121 -o friday.tape\n"
                "  heaptape diff monday.tape friday.tape\n",
    .options = options,
    .count = COUNT_OF(options),
};

static const OptionTable save_table = {
    .command = "save",
    .introduction =
        "Usage: heaptape save PID [-o FILE]\n\n"
        "Saves the ring of a recording that runs with --ring: its newest history, and the\n"
        "blocks that were alive when that began. PID is that of any recorded process, or\n"
        "of 'heaptape record' itself.\n",
    .examples = "  heaptape save 4121 -o spike.tape\n"
                "  heaptape report spike.tape --at peak\n",
    .options = options,
    .count = COUNT_OF(options),
};

static bool ask_into_file(const ProcessRequest *request, const ControlRequest *control,
                          ControlReply *reply, Error *error) {
    OsDraft draft;
    if (!os_draft_begin(&draft, request->output,
                        OS_DRAFT_NAMED | (request->replace ? OS_DRAFT_REPLACE : 0)))
        return process_request_cannot_write(request->output, error);
    bool written = control_ask(control, draft.descriptor, reply, error);
    return os_draft_end(&draft, written)
               ? written
               : written && process_request_cannot_write(request->output, error);
}

static bool ask(const ProcessRequest *request, ControlVerb verb, Error *error) {
    ControlRequest control = {.verb = verb, .pid = request->pid};
    ControlReply reply = {0};
    if (!(request->output ? ask_into_file(request, &control, &reply, error)
                          : control_ask(&control, -1, &reply, error)))
        return false;
    if (!request->output)
        puts(reply.text.message);
    console_say("wrote %s: %s at %s, with %s live.",
                request->output ? request->output : reply.text.message,
                verb == CONTROL_SAVE ? "the ring" : "a snapshot", units_time(reply.time).text,
                units_size(reply.bytes).text);
    return true;
}

static int run(const OptionTable *table, ControlVerb verb, char **arguments) {
    ProcessRequest request;
    Error error;
    return command_finish(process_request_read(&request, table, arguments, &error) &&
                              (request.helped || ask(&request, verb, &error)),
                          &error);
}

static int run_snapshot(char **arguments) {
    return run(&snapshot_table, CONTROL_SNAPSHOT, arguments);
}

static int run_save(char **arguments) {
    return run(&save_table, CONTROL_SAVE, arguments);
}

const Command snapshot_command = {&snapshot_table, "Write the live blocks of a recorded process.",
                                  STATUS_ERROR, run_snapshot};
const Command save_command = {&save_table, "Save the ring of a running recording.", STATUS_ERROR,
                              run_save};
