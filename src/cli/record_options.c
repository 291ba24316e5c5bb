#include "cli/record_options.h"

#include "base/memory.h"
#include "base/units.h"
#include "cli/options.h"
#include "record/saving/triggers.h"

#include <string.h>

enum {
    LEAST_RING_SIZE = 4 << 10,
    USUAL_CPU_RATE = 999, // not in step with timers
    MOST_CPU_RATE = 20000,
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
    CPU,
    CPU_RATE,
    BLOCKED,
    IO,
    TRACEPOINT,
    NO_HEAP,
    NO_VM,
    SNAPSHOT_EVERY,
    RING,
    SAVE_WHEN,
    REARM,
    DUMP_ON_CRASH,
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
    [CPU] = {"--cpu", 0, NULL, "Also sample the stacks of running threads."},
    [CPU_RATE] = {"--cpu-rate", 0, "N", "The same, N times a second instead of 999."},
    [BLOCKED] = {"--blocked", 0, NULL, "Also record each wait, with its reason and its waker."},
    [IO] = {"--io", 0, NULL, "Also record each call on a file or a socket."},
    [TRACEPOINT] = {"--tracepoint", 0, "NAME,...",
                    "Also record the stacks at these tracepoints of Linux,\n"
                    "such as syscalls:sys_enter_openat. Needs root."},
    [NO_HEAP] = {"--no-heap", 0, NULL, "Do not record the heap. The rest costs little."},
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
    [DUMP_ON_CRASH] = {"--dump-on-crash", 0, "[=DIR]",
                       "When a process crashes, write its core file or minidump\n"
                       "into DIR, by default beside the tape."},
    [KEEP] = {"--keep", 0, "N",
              "Keep only the newest N periodic snapshots and rings, and\n"
              "the newest N crash dumps in their folder."},
    [SERVE] = {"--serve", 0, "[ADDRESS:]PORT",
               "Offer the live heap at /debug/pprof/heap, by default on\n"
               "127.0.0.1. Port 0 picks a free one."},
    [VERIFY_STACKS] = {"--verify-stacks", 0, NULL,
                       "Compare every stack with the system's. This is a slow test\n"
                       "of heaptape itself."}};

const OptionTable record_options_table = {
    .command = "record",
    .introduction =
        "Usage: heaptape record [OPTIONS] -- COMMAND...\n"
        "       heaptape record [OPTIONS] --pid PID,...\n"
        "       heaptape record [OPTIONS] --name NAME,...\n\n"
        "Runs a command, and records every allocation of it and its descendants on a tape.\n"
        "Exits with the command's status; with 125 if heaptape fails, 126 if the command\n"
        "cannot be run, and 127 if it is not found.\n\n"
        "Or attaches to running processes, until they end or you press Ctrl-C, and leaves\n"
        "them running; --name waits for new ones until Ctrl-C or --duration. Exits with 0,\n"
        "or with 125 if it cannot attach.\n",
    .examples = "  heaptape record -- clang++ -c x.cpp\n"
                "  heaptape record -o build.tape --cwd project -- make -j4\n"
                "  heaptape record --duration 10m -o server.tape -- ./server --port 8080\n"
                "  heaptape record --pid 4121 --duration 30s\n"
                "  heaptape record --pid 4121 --live --sample 512K --snapshot-every 1h --keep 48\n"
                "  heaptape record --live --sample 512K --serve 6060 -- ./server\n"
                "  heaptape record --ring 64M --save-when 'rss>2G' -- ./server\n"
                "  sudo heaptape record --name nginx,redis-server -o services.tape\n",
    .options = option_list,
    .count = COUNT_OF(option_list),
};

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

// Adds the names in a list with commas. `expected` completes the message for an empty one.
static bool take_names(char ***names, size_t *count, const char *list, const char *expected,
                       Error *error) {
    for (const char *next = list;; next++) {
        size_t length = strcspn(next, ",");
        if (length == 0 || next[length - 1] == '/')
            return error_set(error, "%s, and not '%s'.", expected, list);
        *names = memory_resize(*names, *count + 1, sizeof(char *));
        (*names)[(*count)++] = memory_format("%.*s", (int)length, next);
        next += length;
        if (!*next)
            return true;
    }
}

static bool take_rate(RecordOptions *options, const char *text, Error *error) {
    uint64_t rate;
    bool parsed = units_parse_count(text, 1, MOST_CPU_RATE, &rate);
    options->cpu = true;
    options->cpu_rate = (uint32_t)rate;
    return parsed ||
           error_set(error, "--cpu-rate takes samples a second, from 1 to %d, and not '%s'.",
                     MOST_CPU_RATE, text);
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
    return units_parse_count(text, 1, UINT64_MAX, &options->keep) ||
           error_set(error, "--keep takes a number of files, 1 or more, and not '%s'.", text);
}

static bool take_option(RecordOptions *options, int option, const char *value, Error *error) {
    switch (option) {
    case PID:
        return take_pids(options, value, error);
    case NAME:
        return take_names(&options->names, &options->name_count, value,
                          "--name takes names of programs, as in nginx,redis-server", error);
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
    case CPU:
        return options->cpu = true;
    case CPU_RATE:
        return take_rate(options, value, error);
    case BLOCKED:
        return options->blocked = true;
    case IO:
        return options->io = true;
    case TRACEPOINT:
        return take_names(&options->tracepoints, &options->tracepoint_count, value,
                          "--tracepoint takes names such as sched:sched_process_fork", error);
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
    case DUMP_ON_CRASH:
        options->dump_on_crash = true;
        options->dump_folder = value;
        return !value || *value || error_set(error, "--dump-on-crash= needs the name of a folder.");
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
    if (record_options_tables(options) == 0)
        return error_set(error, "--no-heap and --no-vm leave nothing to record. Drop one, or add "
                                "--cpu, --blocked or --io.");
    if (options->live && record_options_watch_threads(options))
        return error_set(error, "--live keeps no history, and samples, waits and calls are nothing "
                                "else. To bound their size, use --ring SIZE instead.");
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
           options->dump_on_crash ||
           error_set(error, "--keep limits the files of --snapshot-every or --ring, or of "
                            "--dump-on-crash. Add one.");
}

bool record_options_read(RecordOptions *options, char **arguments, bool *helped, Error *error) {
    *options = (RecordOptions){.follow_children = true, .cpu_rate = USUAL_CPU_RATE};
    OptionReader reader = {.table = &record_options_table, .arguments = arguments};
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
    for (size_t index = 0; index < options->tracepoint_count; index++)
        free(options->tracepoints[index]);
    free(options->tracepoints);
    free(options->names);
    free(options->pids);
    free(options->conditions);
}
