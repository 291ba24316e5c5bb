// Reads a command's options from a table, which also gives its help.
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    const char *name;  // "--output"
    char letter;       // 'o', or 0
    const char *value; // "FILE", or NULL for a switch
    const char *help;  // may hold several lines
} Option;

typedef struct {
    const char *command;
    const char *introduction; // usage and purpose, shown before the options
    const char *examples;
    const Option *options;
    size_t count;
} OptionTable;

// Set `table` and `arguments`, which ends with NULL, and leave the rest zero.
typedef struct {
    const OptionTable *table;
    char **arguments; // those not yet read
    bool only_operands;
} OptionReader;

enum {
    OPTION_END = -1,
    OPTION_OPERAND = -2,
    OPTION_HELP = -3, // -h or --help; the help has been printed
    OPTION_ERROR = -4
};

// Returns the next option's index in the table, or one of the values above. Accepts `--name VALUE`,
// `--name=VALUE`, `-n VALUE` and `-nVALUE`. Abbreviations are refused: a new option would break
// them.
int options_next(OptionReader *reader, const char **value, Error *error);
