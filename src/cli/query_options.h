// The options that select blocks, which report, diff, check, view and export share, and the
// commands' way to the library: open a tape and run a query, each with a progress line.
//
//     HeaptapeQuery *query = heaptape_query_new();     // the Query is query->query
//     OptionReader reader = {.table = &own, .arguments = arguments, .groups = {&query_options}};
//     while ((option = query_options_next(&reader, query, &value, error)) != OPTION_END) ...
#pragma once

#include "cli/options.h"
#include "library/handles.h"

extern const OptionGroup query_options;

// As options_next, but it sets those of `query_options` in the query itself, and reads on.
int query_options_next(OptionReader *reader, HeaptapeQuery *query, const char **value,
                       Error *error);

typedef bool OptionTaker(void *context, int option, const char *value, Error *error);
// Reads all arguments, for a command without other shared options. `take` gets its own options and
// its operands. It stops at --help, and sets `helped`.
bool query_options_read(const OptionTable *table, char **arguments, HeaptapeQuery *query,
                        OptionTaker *take, void *context, bool *helped, Error *error);

// Sets any other option of the query, named without its dashes.
bool query_options_set(HeaptapeQuery *query, const char *option, const char *value, Error *error);

// Shows "reading PATH: 42%" until console_end_progress. `path` must outlive it.
Progress query_options_progress(const char *path);

// Opens a tape or another tool's file. End with tape_close.
Tape *query_options_open(const char *path, Error *error);
// The QueryResult is its member `result`. End with heaptape_result_free.
HeaptapeResult *query_options_run(Tape *tape, const char *path, const HeaptapeQuery *query,
                                  Error *error);
// Puts the path before a message about one of several tapes, and returns false.
bool query_options_blame(const char *path, Error *error);
