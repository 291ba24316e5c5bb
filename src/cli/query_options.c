#include "cli/query_options.h"

#include "cli/console.h"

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
    {"--lifetime", 0, "MIN..MAX", "Such as ..1ms or 10s..; an unfreed block has its age."},
    {"--process", 0, "WHO,...", "Blocks allocated by these processes, by id or name."},
    {"--thread", 0, "WHO,...", "The same for threads."},
    {"--heap", 0, "NAME,...", "The same for heaps."},
    {"--tag", 0, "NAME,...", "The same for tags."},
    {"--table", 0, "TABLE", "heap (the default), or vm for mappings."},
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

static bool fail_as_library(Error *error) {
    return error_set(error, "%s", heaptape_error());
}

bool query_options_set(HeaptapeQuery *query, const char *option, const char *value, Error *error) {
    return heaptape_query_set(query, option, value) || fail_as_library(error);
}

int query_options_next(OptionReader *reader, HeaptapeQuery *query, const char **value,
                       Error *error) {
    for (;;) {
        int option = options_next(reader, value, error);
        if (option != OPTION_SHARED || !is_query_option(reader->shared))
            return option;
        if (!query_options_set(query, reader->shared->name + strlen("--"), *value, error))
            return OPTION_ERROR;
    }
}

bool query_options_read(const OptionTable *table, char **arguments, HeaptapeQuery *query,
                        OptionTaker *take, void *context, bool *helped, Error *error) {
    OptionReader reader = {.table = table, .arguments = arguments, .groups = {&query_options}};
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

static void show_progress(void *path, double done) {
    console_progress("reading %s: %.0f%%", (const char *)path, 100 * done);
}

Progress query_options_progress(const char *path) {
    return (Progress){.report = show_progress, .context = (void *)path};
}

Tape *query_options_open(const char *path, Error *error) {
    HeaptapeTape *tape = heaptape_open(path, show_progress, (void *)path);
    console_end_progress();
    if (!tape)
        fail_as_library(error);
    return handles_tape(tape);
}

HeaptapeResult *query_options_run(Tape *tape, const char *path, const HeaptapeQuery *query,
                                  Error *error) {
    HeaptapeResult *result =
        heaptape_run(handles_of_tape(tape), query, show_progress, (void *)path);
    console_end_progress();
    if (!result)
        fail_as_library(error);
    return result;
}

bool query_options_blame(const char *path, Error *error) {
    Error plain = *error;
    return error_set(error, "%s: %s", path, plain.message);
}
