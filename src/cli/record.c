// heaptape record
#include "base/memory.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/options.h"
#include "record/recording.h"

#include <inttypes.h>
#include <string.h>

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

enum {
    PID,
    NAME,
    OUTPUT,
    FORCE,
    CWD,
    DURATION,
    NO_CHILDREN,
    VERIFY_STACKS
};

static const Option option_list[] = {
    [PID] = {"--pid", 0, "PID,...", "Attach to these running processes."},
    [NAME] = {"--name", 0, "NAME,...",
              "Record every process of these names, running or yet to\n"
              "start. A path also tells heaptape where the file is."},
    [OUTPUT] = {"--output", 'o', "FILE", "The tape. By default, heaptape.NAME.PID.tape."},
    [FORCE] = {"--force", 0, NULL, "Replace FILE if it exists."},
    [CWD] = {"--cwd", 0, "DIR", "Run the command in this directory."},
    [DURATION] = {"--duration", 0, "TIME",
                  "Stop recording after this long, such as 250ms, 30s or 2h.\n"
                  "Programs run on, and heaptape waits for its command."},
    [NO_CHILDREN] = {"--no-children", 0, NULL, "Do not follow child processes."},
    [VERIFY_STACKS] = {"--verify-stacks", 0, NULL,
                       "Compare every stack with libgcc's. This is a slow test of\n"
                       "heaptape itself."}};

static const OptionTable option_table = {
    "record",
    "Usage: heaptape record [OPTIONS] -- COMMAND...\n"
    "       heaptape record [OPTIONS] --pid PID,...\n"
    "       heaptape record [OPTIONS] --name NAME,...\n\n"
    "Runs a command, and records every allocation of it and its descendants on a tape.\n"
    "Exits with the command's status; with 125 if heaptape fails, 126 if the command\n"
    "cannot be run, and 127 if it is not found.\n\n"
    "Or attaches to running processes, until they end or you press Ctrl-C, and leaves\n"
    "them running; --name waits for new ones until Ctrl-C or --duration. Exits with 0,\n"
    "or with 125 if it cannot attach.\n",
    "  heaptape record -- clang++ -c x.cpp\n"
    "  heaptape record -o build.tape --cwd project -- make -j4\n"
    "  heaptape record --duration 10m -o server.tape -- ./server --port 8080\n"
    "  heaptape record --pid 4121 --duration 30s\n"
    "  sudo heaptape record --name nginx,redis-server -o services.tape\n",
    option_list, COUNT_OF(option_list)};

static void say(const char *news) {
    console_say("%s", news);
}

static void show_recording(const RecordTotals *totals) {
    console_progress("%s, %s allocations, %s live, %s peak, tape %s", units_time(totals->time).text,
                     units_count(totals->allocations).text, units_size(totals->live_bytes).text,
                     units_size(totals->peak_bytes).text, units_size(totals->tape_bytes).text);
}

static void show_symbolizing(uint64_t done, uint64_t all) {
    console_progress("finding symbols: %s of %s frames", units_count(done).text,
                     units_count(all).text);
}

static void say_finished(const RecordOptions *options, const char *path,
                         const RecordTotals *totals) {
    if (options->verify_stacks)
        console_say("compared %" PRIu64 " stacks with libgcc's: %" PRIu64 " differ.",
                    totals->stacks_verified, totals->stacks_different);
    console_say("recorded %s allocation%s of %s process%s in %s, with a peak of %s.%s",
                units_count(totals->allocations).text, totals->allocations == 1 ? "" : "s",
                units_count(totals->processes).text, totals->processes == 1 ? "" : "es",
                units_time(totals->time).text, units_size(totals->peak_bytes).text,
                totals->complete ? "" : " The tape is incomplete.");
    if (!totals->in_file)
        return;
    const char *quote = strpbrk(path, " \"$&()*;<>?[]`|") ? "'" : "";
    console_say("wrote %s. To read it: heaptape report %s%s%s", units_size(totals->tape_bytes).text,
                quote, path, quote);
}

static bool take_pids(RecordOptions *options, const char *list, Error *error) {
    for (const char *next = list;; next++) {
        char *end;
        unsigned long pid = strtoul(next, &end, 10);
        if (*next < '0' || *next > '9' || pid == 0 || pid > INT32_MAX || (*end && *end != ','))
            return error_set(error, "--pid takes process ids, as in 4121,4122, and not '%s'.",
                             list);
        size_t place = 0;
        while (place < options->pid_count && options->pids[place] != pid)
            place++;
        if (place == options->pid_count) {
            options->pids = memory_resize(options->pids, place + 1, sizeof *options->pids);
            options->pids[options->pid_count++] = (uint32_t)pid;
        }
        next = end;
        if (!*next)
            return true;
    }
}

static bool take_names(RecordOptions *options, const char *list, Error *error) {
    for (const char *next = list;; next++) {
        size_t length = strcspn(next, ",");
        if (length == 0 || next[length - 1] == '/')
            return error_set(
                error, "--name takes names of programs, as in nginx,redis-server, and not '%s'.",
                list);
        options->names = memory_resize(options->names, options->name_count + 1, sizeof(char *));
        options->names[options->name_count++] = memory_format("%.*s", (int)length, next);
        next += length;
        if (!*next)
            return true;
    }
}

static bool take_option(RecordOptions *options, int option, const char *value, Error *error) {
    switch (option) {
    case PID:
        return take_pids(options, value, error);
    case NAME:
        return take_names(options, value, error);
    case OUTPUT:
        options->output = value;
        return *value || error_set(error, "--output needs the name of a file.");
    case FORCE:
        options->replace_output = true;
        return true;
    case CWD:
        options->directory = value;
        return true;
    case DURATION:
        return units_parse_time(value, &options->duration, error) &&
               (options->duration > 0 || error_set(error, "--duration must be more than zero."));
    case NO_CHILDREN:
        options->follow_children = false;
        return true;
    case VERIFY_STACKS:
        options->verify_stacks = true;
        return true;
    default:
        return false;
    }
}

static bool check_choice(const RecordOptions *options, Error *error) {
    if (options->pid_count > 0 && options->name_count > 0)
        return error_set(error, "--pid and --name do not go together. Choose one.");
    if (options->pid_count + options->name_count == 0)
        return options->command ||
               error_set(error, "record needs a command, as in 'heaptape record -- ./app input', "
                                "or --pid or --name.");
    if (options->command)
        return error_set(error, "record either runs a command or attaches. Leave out '%s'.",
                         options->command[0]);
    return !(options->directory || options->verify_stacks) ||
           error_set(error, "%s is only for a command that heaptape runs.",
                     options->directory ? "--cwd" : "--verify-stacks");
}

static int record(RecordOptions *options, char **arguments) {
    OptionReader reader = {.table = &option_table, .arguments = arguments};
    Error error;
    bool sound = true;
    for (int option = 0; sound && !options->command && option != OPTION_END;) {
        const char *value = NULL;
        option = options_next(&reader, &value, &error);
        if (option == OPTION_HELP)
            return console_finish_output() ? 0 : STATUS_RECORD_FAILED;
        if (option == OPTION_OPERAND)
            options->command = reader.arguments - 1;
        else if (option != OPTION_END)
            sound = take_option(options, option, value, &error);
    }
    if (!sound || !check_choice(options, &error)) {
        say(error.message);
        return STATUS_RECORD_FAILED;
    }
    static const RecordObserver observer = {say, show_recording, show_symbolizing, say_finished};
    int status;
    RecordOutcome outcome = recording_run(options, &observer, &status, &error);
    if (outcome == RECORD_DONE)
        return status;
    say(error.message);
    return outcome == RECORD_NOT_FOUND    ? STATUS_NOT_FOUND
           : outcome == RECORD_CANNOT_RUN ? STATUS_CANNOT_RUN
                                          : STATUS_RECORD_FAILED;
}

static int run(char **arguments) {
    RecordOptions options = {.follow_children = true};
    int status = record(&options, arguments);
    for (size_t index = 0; index < options.name_count; index++)
        free(options.names[index]);
    free(options.names);
    free(options.pids);
    return status;
}

const Command record_command = {"record",
                                "Record the allocations of a command or a running process.",
                                STATUS_RECORD_FAILED, run};
