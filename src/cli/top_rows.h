// `heaptape top --rows`: prints single spans as they reach the tape.
#pragma once

#include "cli/top_options.h"

// Zero is before the first frame.
typedef struct {
    uint64_t next; // the number of the first span that is new
    bool has_begun;
} TopRows;

// Of a tape that still grows, the first call prints only the last interval, or all after --from.
void top_rows_print(TopRows *rows, const TopOptions *options, TopFrame *frame);
