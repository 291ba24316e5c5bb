// heaptape mark
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/options.h"
#include "record/control.h"

#include <string.h>

static const OptionTable option_table = {
    .command = "mark",
    .introduction =
        "Usage: heaptape mark PID LABEL\n\n"
        "Names this moment in the recording of a process, for --from, --to and --at.\n"
        "PID is that of any recorded process, or of 'heaptape record' itself. All that\n"
        "happened before this command comes before the mark, and all that happens after\n"
        "it comes after.\n",
    .examples = "  heaptape mark 4121 warm\n"
                "  heaptape mark 4121 loaded\n"
                "  heaptape diff server.tape --from warm --to loaded\n",
};

static bool make_request(const char *pid, const char *label, ControlRequest *request,
                         Error *error) {
    *request = (ControlRequest){.verb = CONTROL_MARK};
    if (!options_parse_pid(&option_table, pid, &request->pid, error))
        return false;
    if (!*label || strlen(label) > WIRE_MAX_LABEL)
        return error_set(error, "a label must have 1 to %d bytes.", WIRE_MAX_LABEL);
    memcpy(request->label, label, strlen(label));
    return true;
}

static bool is_taken(const char *label) {
    uint64_t time;
    Error ignored;
    return strcmp(label, "start") == 0 || strcmp(label, "end") == 0 || strcmp(label, "peak") == 0 ||
           units_parse_time(label, &time, &ignored);
}

static bool mark(const char *pid, const char *label, Error *error) {
    ControlRequest request;
    ControlReply reply;
    if (!make_request(pid, label, &request, error) || !control_ask(&request, -1, &reply, error))
        return false;
    console_say("marked '%s' at %s.", label, units_time(reply.time).text);
    if (is_taken(label))
        console_say("that label has a meaning of its own in queries. Write mark:%s there.", label);
    return true;
}

static int run(char **arguments) {
    OptionReader reader = {.table = &option_table, .arguments = arguments};
    const char *operands[2], *value;
    size_t count = 0;
    Error error;
    int option;
    while ((option = options_next(&reader, &value, &error)) == OPTION_OPERAND && count < 2)
        operands[count++] = value;
    if (option == OPTION_HELP)
        return console_finish_output() ? 0 : STATUS_ERROR;
    if (option == OPTION_END && count == 2) {
        if (mark(operands[0], operands[1], &error))
            return 0;
    } else if (option != OPTION_ERROR) {
        error_set(&error, "mark takes a process id and one label: heaptape mark PID LABEL.");
    }
    console_say("%s", error.message);
    return STATUS_ERROR;
}

const Command mark_command = {&option_table, "Name this moment in a running recording.",
                              STATUS_ERROR, run};
