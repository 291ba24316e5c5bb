// Reads the options of `heaptape top`.
#pragma once

#include "cli/options.h"
#include "cli/top_source.h"
#include "library/handles.h"

extern const OptionTable top_options_table;

typedef struct {
    HeaptapeQuery *query;
    TopSource source;
    TopColumn sort;
    bool sorted;      // the user named a column
    bool plain;       // also on a terminal
    bool with_stacks; // in plain frames
    bool rows;        // single spans instead of frames
    uint64_t count;   // of frames; 0 for no limit
    uint64_t top;     // rows of a plain frame; 0 for all
    bool helped;      // it has only printed the help
} TopOptions;

// The options refer to the arguments, and need top_options_free even after a failure.
bool top_options_read(TopOptions *options, char **arguments, Error *error);
void top_options_free(TopOptions *options);
