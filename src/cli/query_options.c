#include "cli/query_options.h"

#include "cli/querying.h"

#include <string.h>

static const Option options[] = {
    {"--from", 0, "MOMENT",
     "The start of the window: a time such as 1.5s, start,\n"
     "end, peak, a mark's label, or mark:LABEL#N."},
    {"--to", 0, "MOMENT", "Its end. Blocks that were alive in it are selected."},
    {"--type", 0, "TYPE,...",
     "Allocated and Freed, Inside or Outside the window:\n"
     "AIFO (growth), AOFI (released), AIFI (churn), AOFO."},
    {"--at", 0, "MOMENT", "Blocks alive at that moment."},
    {"--leaked", 0, NULL, "Blocks that the program never freed."},
    {"--stack", 0, "REGEX", "Blocks with a frame whose function, file or module\nmatches."},
    {"--focus", 0, "REGEX",
     "Blocks allocated under a function that matches.\nA tree starts there."},
    {"--size", 0, "MIN..MAX", "Such as 1K..4K, 1M.. or ..64; both ends count."},
    {"--lifetime", 0, "MIN..MAX",
     "Such as ..1ms or 10s..; an unfreed block has its age,\na wait its length, and a call its "
     "latency."},
    {"--process", 0, "WHO,...", "Blocks allocated by these processes, by id or name."},
    {"--thread", 0, "WHO,...", "The same for threads."},
    {"--heap", 0, "NAME,...", "The same for heaps."},
    {"--tag", 0, "NAME,...", "The same for tags."},
    {"--table", 0, "TABLE",
     "heap (the default), vm for mappings, cpu for samples,\nblocked for waits, io for calls, "
     "disk, or trace."},
    {"--reason", 0, "NAME,...", "Waits with these reasons, such as lock or preempted."},
    {"--lock", 0, "ADDRESS,...", "Waits for these locks."},
    {"--waker", 0, "WHO,...", "Waits that these threads ended."},
    {"--call", 0, "NAME,...", "These kinds of I/O, such as write or fsync."},
    {"--file", 0, "NAME,...", "Calls on these files or connections."},
    {"--peer", 0, "ADDRESS,...", "Calls on sockets that lead there."},
    {"--device", 0, "NAME,...", "Requests to these disks."},
    {"--event", 0, "NAME,...", "Hits of these tracepoints."},
    {"--suppressions", 0, "FILE", "Drop the leaks that match a line leak:PATTERN."},
    {"--wrapper", 0, "REGEX",
     "Functions that allocate for their callers, which\nthen count as the sites. Repeatable."},
};

const OptionGroup query_options = {"Selecting blocks", options, COUNT_OF(options)};

static bool is_query_option(const Option *option) {
    for (size_t index = 0; index < COUNT_OF(options); index++)
        if (option == &options[index])
            return true;
    return false;
}

int query_options_next(OptionReader *reader, HeaptapeQuery *query, const char **value,
                       Error *error) {
    for (;;) {
        int option = options_next(reader, value, error);
        if (option != OPTION_SHARED || !is_query_option(reader->shared))
            return option;
        if (!querying_set(query, reader->shared->name + strlen("--"), *value, error))
            return OPTION_ERROR;
    }
}

bool query_options_read(const OptionTable *table, char **arguments, HeaptapeQuery *query,
                        OptionTaker *take, void *context, bool *helped, Error *error) {
    OptionReader reader = {.table = table, .arguments = arguments};
    for (;;) {
        const char *value;
        int option = query_options_next(&reader, query, &value, error);
        *helped = option == OPTION_HELP;
        if (*helped || option == OPTION_END)
            return true;
        if (option == OPTION_ERROR || !take(context, option, value, error))
            return false;
    }
}
