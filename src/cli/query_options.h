// The options that select blocks, which report, diff, check, view and export share.
//
//     HeaptapeQuery *query = heaptape_query_new();     // the Query is query->query
//     const OptionTable own = {..., .groups = {&query_options}};
//     OptionReader reader = {.table = &own, .arguments = arguments};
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
