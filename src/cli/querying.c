#include "cli/querying.h"

#include "cli/console.h"

static bool fail_as_library(Error *error) {
    return error_set(error, "%s", heaptape_error());
}

bool querying_set(HeaptapeQuery *query, const char *option, const char *value, Error *error) {
    return heaptape_query_set(query, option, value) || fail_as_library(error);
}

static void show_progress(void *path, double done) {
    console_progress("reading %s: %.0f%%", (const char *)path, 100 * done);
}

Progress querying_progress(const char *path) {
    return (Progress){.report = show_progress, .context = (void *)path};
}

Tape *querying_open(const char *path, Error *error) {
    HeaptapeTape *tape = heaptape_open(path, show_progress, (void *)path);
    console_end_progress();
    if (!tape)
        fail_as_library(error);
    return handles_tape(tape);
}

HeaptapeResult *querying_run(Tape *tape, const char *path, const HeaptapeQuery *query,
                             Error *error) {
    HeaptapeResult *result =
        heaptape_run(handles_of_tape(tape), query, show_progress, (void *)path);
    console_end_progress();
    if (!result)
        fail_as_library(error);
    return result;
}

bool querying_blame(const char *path, Error *error) {
    Error plain = *error;
    return error_set(error, "%s: %s", path, plain.message);
}
