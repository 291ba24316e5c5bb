// Reads the options of `heaptape record`.
#pragma once

#include "cli/options.h"
#include "record/recording.h"

extern const OptionTable record_options_table;

// Sets `*helped` if it has only printed the help. The options refer to the arguments, and need
// record_options_free even after a failure.
bool record_options_read(RecordOptions *options, char **arguments, bool *helped, Error *error);
void record_options_free(RecordOptions *options);
