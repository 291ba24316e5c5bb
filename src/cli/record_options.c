#include "cli/record_options.h"

#include "base/memory.h"
#include "base/units.h"
#include "cli/options.h"
#include "record/saving/triggers.h"

#include <string.h>

enum {
    LEAST_RING_SIZE = 4 << 10,
    LEAST_SNAPSHOT_INTERVAL = 10000 // microseconds
};

enum {
    PID,
    NAME,
    OUTPUT,
    FORCE,
    CWD,
    DURATION,
    NO_CHILDREN,
    LIVE,
    SAMPLE,
    NO_HEAP,
    NO_VM,
    SNAPSHOT_EVERY,
    RING,
    SAVE_WHEN,
    REARM,
    KEEP,
    SERVE,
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
    [LIVE] = {"--live", 0, NULL, "Keep the totals and the live blocks, but no history."},
    [SAMPLE] = {"--sample", 0, "SIZE",
                "Record one allocation for each SIZE bytes, on average,\n"
                "such as 512K. Reports then give estimates."},
    [NO_HEAP] = {"--no-heap", 0, NULL, "Record only mappings, which costs almost nothing."},
    [NO_VM] = {"--no-vm", 0, NULL, "Do not record mappings."},
    [SNAPSHOT_EVERY] = {"--snapshot-every", 0, "TIME",
                        "Write the live blocks beside the tape, this often, as\n"
                        "STEM.0001.tape and so on."},
    [RING] = {"--ring", 0, "SIZE",
              "Keep only the newest SIZE of history, in memory. It is\n"
              "saved at the end, and by 'heaptape save'."},
    [SAVE_WHEN] = {"--save-when", 0, "COND",
                   "Also save the ring when 'rss>SIZE', 'private>SIZE' or\n"
                   "'heap>SIZE' becomes true; the same with <, or with + for\n"
                   "\"grew by\"; or when run:COMMAND exits with 0. Repeatable."},
    [REARM] = {"--rearm", 0, "TIME",
               "After a save, wait this long, and then save again if a\n"
               "condition holds."},
    [KEEP] = {"--keep", 0, "N", "Keep only the newest N periodic snapshots and rings."},
    [SERVE] = {"--serve", 0, "[ADDRESS:]PORT",
               "Offer the live heap at /debug/pprof/heap, by default on\n"
               "127.0.0.1. Port 0 picks a free one."},
    [VERIFY_STACKS] = {"--verify-stacks", 0, NULL,
                       "Compare every stack with the system's. This is a slow test\n"
                       "of heaptape itself."}};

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
    "  heaptape record --pid 4121 --live --sample 512K --snapshot-every 1h --keep 48\n"
    "  heaptape record --live --sample 512K --serve 6060 -- ./server\n"
    "  heaptape record --ring 64M --save-when 'rss>2G' -- ./server\n"
    "  sudo heaptape record --name nginx,redis-server -o services.tape\n",
    option_list, COUNT_OF(option_list)};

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

static bool take_time(int option, const char *text, uint64_t least, uint64_t *time, Error *error) {
    if (!units_parse_time(text, time, error))
        return false;
    return *time >= least || error_set(error, "%s must be %s%s.", option_list[option].name,
                                       least > 1 ? "at least " : "more than zero",
                                       least > 1 ? units_time(least).text : "");
}

static bool take_sample(RecordOptions *options, const char *text, Error *error) {
    uint64_t *size = &options->sample_interval;
    return units_parse_size(text, size, error) &&
           ((*size > 0 && *size <= RECORD_MOST_SAMPLE_INTERVAL) ||
            error_set(error, "--sample takes a size from 1 B to %s, such as 512K.",
                      units_size(RECORD_MOST_SAMPLE_INTERVAL).text));
}

static bool take_condition(RecordOptions *options, const char *text, Error *error) {
    options->conditions =
        memory_resize(options->conditions, options->condition_count + 1, sizeof(RecordCondition));
    return triggers_parse(text, &options->conditions[options->condition_count++], error);
}

static bool take_keep(RecordOptions *options, const char *text, Error *error) {
    options->keep = strtoull(text, NULL, 10);
    return (!text[strspn(text, "0123456789")] && options->keep > 0) ||
           error_set(error, "--keep takes a number of files, 1 or more, and not '%s'.", text);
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
        return take_time(option, value, 1, &options->duration, error);
    case LIVE:
        return options->live = true;
    case SAMPLE:
        return take_sample(options, value, error);
    case NO_HEAP:
        return options->no_heap = true;
    case NO_VM:
        return options->no_vm = true;
    case SNAPSHOT_EVERY:
        return take_time(option, value, LEAST_SNAPSHOT_INTERVAL, &options->snapshot_interval,
                         error);
    case RING:
        return units_parse_size(value, &options->ring_size, error) &&
               (options->ring_size >= LEAST_RING_SIZE ||
                error_set(error, "--ring must be at least %s. 64M holds millions of events.",
                          units_size(LEAST_RING_SIZE).text));
    case SAVE_WHEN:
        return take_condition(options, value, error);
    case REARM:
        return take_time(option, value, 1, &options->rearm_time, error);
    case KEEP:
        return take_keep(options, value, error);
    case SERVE:
        options->serve = value;
        return true;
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

static bool check_needs(const RecordOptions *options, Error *error) {
    if (options->no_heap && options->no_vm)
        return error_set(error, "--no-heap and --no-vm leave nothing to record. Drop one.");
    if (options->no_heap && options->sample_interval)
        return error_set(error,
                         "--sample thins the heap table, which --no-heap leaves out. Drop one.");
    if (options->no_heap && options->serve)
        return error_set(error,
                         "--serve offers the heap table, which --no-heap leaves out. Drop one.");
    if (options->live && options->ring_size)
        return error_set(error, "--live keeps no history, and --ring the newest. Choose one.");
    if (options->condition_count > 0 && !options->ring_size)
        return error_set(error, "--save-when saves the ring. Add --ring SIZE, such as --ring 64M.");
    if (options->rearm_time && options->condition_count == 0)
        return error_set(error, "--rearm needs a condition to rearm. Add --save-when.");
    for (size_t index = 0; options->no_heap && index < options->condition_count; index++)
        if (options->conditions[index].measure == RECORD_HEAP)
            return error_set(error, "'%s' can never fire with --no-heap. Try rss or private.",
                             options->conditions[index].text);
    return !options->keep || options->ring_size || options->snapshot_interval ||
           error_set(error, "--keep limits the files of --snapshot-every or --ring. Add one.");
}

bool record_options_read(RecordOptions *options, char **arguments, bool *helped, Error *error) {
    *options = (RecordOptions){.follow_children = true};
    OptionReader reader = {.table = &option_table, .arguments = arguments};
    for (int option = 0; !options->command && option != OPTION_END;) {
        const char *value = NULL;
        option = options_next(&reader, &value, error);
        *helped = option == OPTION_HELP;
        if (*helped)
            return true;
        if (option == OPTION_OPERAND)
            options->command = reader.arguments - 1;
        else if (option != OPTION_END && !take_option(options, option, value, error))
            return false;
    }
    return check_choice(options, error) && check_needs(options, error);
}

void record_options_free(RecordOptions *options) {
    for (size_t index = 0; index < options->name_count; index++)
        free(options->names[index]);
    free(options->names);
    free(options->pids);
    free(options->conditions);
}
