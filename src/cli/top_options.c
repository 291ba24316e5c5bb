#include "cli/top_options.h"

#include "base/units.h"
#include "cli/querying.h"

#include <string.h>

enum {
    USUAL_ROWS = 10,
    USUAL_INTERVAL = 1000000, // microseconds
    SHORTEST_INTERVAL = 10000
};

enum {
    INTERVAL,
    COUNT,
    PLAIN,
    TOP,
    STACKS,
    ROWS,
    SORT,
    FROM,
    GROUP_BY,
    TABLE
};

// Those after TABLE go straight to the query.
static const Option option_list[] = {
    [INTERVAL] = {"--interval", 0, "TIME", "Between frames; 1s by default."},
    [COUNT] = {"--count", 'n', "N", "Print N plain frames, and exit."},
    [PLAIN] = {"--plain", 0, NULL, "Print frames one after another, on a terminal too."},
    [TOP] = {"--top", 0, "N", "Rows in a plain frame: 10 by default, and 0 for all."},
    [STACKS] = {"--stacks", 0, NULL, "Print each row's whole stack in a plain frame."},
    [ROWS] = {"--rows", 0, NULL, "Print each new wait or call, instead of frames."},
    [SORT] = {"--sort", 0, "COLUMN",
              "growth, since the first frame (the default); rate, since\n"
              "the previous one; size; or count."},
    [FROM] = {"--from", 0, "MOMENT", "Count a FILE's growth from this time, mark, or start."},
    [GROUP_BY] = {"--group-by", 0, "KEY",
                  "stack (the default), line, function, module, process,\nthread, heap, tag, "
                  "reason, lock, waker, call, file,\npeer, device or event."},
    [TABLE] = {"--table", 0, "TABLE",
               "heap, vm, cpu, blocked, io, disk or trace. By default\nthe first recorded."},
    {"--stack", 0, "REGEX", "Only blocks with a frame whose function, file or module\nmatches."},
    {"--focus", 0, "REGEX", "Only blocks allocated under a function that matches."},
    {"--process", 0, "WHO,...", "Only blocks of these processes, by id or name."},
    {"--thread", 0, "WHO,...", "The same for threads."},
    {"--heap", 0, "NAME,...", "The same for heaps."},
    {"--tag", 0, "NAME,...", "The same for tags."},
    {"--reason", 0, "NAME,...", "The same for reasons of waits."},
    {"--call", 0, "NAME,...", "The same for kinds of I/O."},
    {"--file", 0, "NAME,...", "The same for files and connections."},
    {"--size", 0, "MIN..MAX", "Only calls of so many bytes, such as 1M.."},
    {"--lifetime", 0, "MIN..MAX", "Only waits and calls of this length, such as 10ms.."},
    {"--wrapper", 0, "REGEX",
     "Functions that allocate for their callers, which then\ncount as the sites. Repeatable."}};

const OptionTable top_options_table = {
    .command = "top",
    .introduction =
        "Usage: heaptape top PID|FILE [OPTIONS]\n\n"
        "Shows the live bytes, the rates and the growing stacks of a recording as it runs.\n"
        "PID is a recorded process, or 'heaptape record' itself for all of its processes.\n"
        "FILE is a tape, which may still be growing.\n\n"
        "On a terminal, q quits, s sorts, p pauses, the arrows choose a row, and Enter\n"
        "shows its stack. Elsewhere, frames are printed one after another.\n",
    .examples = "  heaptape top 4121\n"
                "  heaptape top server.tape --from warmed-up --group-by function\n"
                "  heaptape top 4121 --interval 1m --top 5 --stacks >> heap.log\n"
                "  heaptape top 4121 --table cpu --group-by function\n"
                "  heaptape top 4121 --table io --rows --lifetime 10ms..\n",
    .options = option_list,
    .count = COUNT_OF(option_list),
};

static bool take_number(int option, const char *text, unsigned least, uint64_t *number,
                        Error *error) {
    return units_parse_count(text, least, UINT64_MAX, number) ||
           error_set(error, "%s takes a number, %u or more, and not '%s'.",
                     option_list[option].name, least, text);
}

static bool take_target(TopSource *source, const char *text, Error *error) {
    if (source->path || source->pid)
        return error_set(error, "top watches one process or tape, but got '%s' as a second.", text);
    if (units_parse_count(text, 0, UINT64_MAX, &(uint64_t){0}))
        return options_parse_pid(&top_options_table, text, &source->pid, error);
    source->path = text;
    return true;
}

// A recording sums its blocks for top, so their own sizes and ages are not known.
static bool take_key(TopOptions *options, const char *text, Error *error) {
    static const char *const keys[] = {"stack", "line", "function", "module", "process", "thread",
                                       "heap",  "tag",  "reason",   "lock",   "waker",   "call",
                                       "file",  "peer", "device",   "event"};
    return query_find_name(keys, COUNT_OF(keys), text, strlen(text), "key for top", error) >= 0 &&
           query_parse_key(text, strlen(text), &options->query->query.keys.items[0], error);
}

static bool take_sort(TopOptions *options, const char *text, Error *error) {
    int column =
        query_find_name(top_column_names, TOP_COLUMNS, text, strlen(text), "column of top", error);
    options->sort = (TopColumn)MAX_OF(column, 0);
    return options->sorted = column >= 0;
}

static bool take_option(TopOptions *options, int option, const char *value, Error *error) {
    TopSource *source = &options->source;
    switch (option) {
    case OPTION_ERROR:
        return false;
    case OPTION_OPERAND:
        return take_target(source, value, error);
    case INTERVAL:
        return units_parse_time(value, &source->interval, error) &&
               (source->interval >= SHORTEST_INTERVAL ||
                error_set(error, "--interval must be at least %s.",
                          units_time(SHORTEST_INTERVAL).text));
    case COUNT:
        options->plain = true;
        return take_number(option, value, 1, &options->count, error);
    case PLAIN:
        return options->plain = true;
    case TOP:
        return take_number(option, value, 0, &options->top, error);
    case STACKS:
        return options->with_stacks = true;
    case ROWS:
        return options->rows = options->plain = true;
    case SORT:
        return take_sort(options, value, error);
    case FROM:
        source->from = value;
        return true;
    case GROUP_BY:
        return take_key(options, value, error);
    default:
        source->chooses_table &= option != TABLE;
        return querying_set(options->query, option_list[option].name + strlen("--"), value, error);
    }
}

bool top_options_read(TopOptions *options, char **arguments, Error *error) {
    *options = (TopOptions){.query = heaptape_query_new(), .top = USUAL_ROWS};
    Query *query = &options->query->query;
    query->keys = (QueryKeys){{QUERY_KEY_STACK}, 1};
    query->skip_growth = query->short_names = true;
    TopSource *source = &options->source;
    *source = (TopSource){.query = query, .chooses_table = true, .interval = USUAL_INTERVAL};
    OptionReader reader = {.table = &top_options_table, .arguments = arguments};
    const char *value;
    for (int option; (option = options_next(&reader, &value, error)) != OPTION_END;) {
        if (option == OPTION_HELP)
            return options->helped = true;
        if (!take_option(options, option, value, error))
            return false;
    }
    if (!source->path && !source->pid)
        return error_set(error, "top needs a recorded process or a tape: heaptape top PID|FILE.");
    if (!tape_table_has_spans(query->filter.table) &&
        (options->rows || query->filter.size.given || query->filter.lifetime.given))
        return error_set(
            error,
            "in top, --rows, --size and --lifetime are for waits and calls. Add --table io, say.");
    return source->path || !source->from ||
           error_set(error, "--from needs history, which only a tape has. Give top its FILE.");
}

void top_options_free(TopOptions *options) {
    top_source_free(&options->source);
    heaptape_query_free(options->query);
}
