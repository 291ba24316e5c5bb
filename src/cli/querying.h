// The commands' way to the library, with a progress line and with errors as an Error.
#pragma once

#include "library/handles.h"

// Sets an option of the query, named without its dashes.
bool querying_set(HeaptapeQuery *query, const char *option, const char *value, Error *error);

// Shows "reading PATH: 42%" until console_end_progress. `path` must outlive it.
Progress querying_progress(const char *path);

// Opens a tape or another tool's file. End with tape_close.
Tape *querying_open(const char *path, Error *error);
// The QueryResult is its member `result`. End with heaptape_result_free.
HeaptapeResult *querying_run(Tape *tape, const char *path, const HeaptapeQuery *query,
                             Error *error);
// Puts the path before a message about one of several tapes, and returns false.
bool querying_blame(const char *path, Error *error);
