// Reads a command's options from a table, which also gives its help, its part of the manual page
// and its completions.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;  // "--output"
    char letter;       // 'o', or 0
    const char *value; // "FILE"; "[=FILE]" for one that may be left out; NULL for a switch
    const char *help;  // may hold several lines
} Option;

// Options that several commands have, under a heading of their own in the help.
typedef struct {
    const char *heading;
    const Option *options;
    size_t count;
} OptionGroup;

enum {
    OPTION_MOST_GROUPS = 2
};

typedef struct {
    const char *command;
    const char *introduction; // usage and purpose, shown before the options
    const char *examples;
    const Option *options;
    size_t count;
    const OptionGroup *groups[OPTION_MOST_GROUPS]; // the table hides an option of the same name
} OptionTable;

// Every command has it, without listing it.
extern const Option options_help;

// Counts through the table and then its groups. Returns NULL after the last.
const Option *options_at(const OptionTable *table, size_t index);
// Whether an earlier option of the table has the same name.
bool options_is_hidden(const OptionTable *table, const Option *option);
bool options_value_is_optional(const Option *option);

// Set `table` and `arguments`, which ends with NULL, and leave the rest zero.
typedef struct {
    const OptionTable *table;
    char **arguments;     // those not yet read
    const Option *shared; // after OPTION_SHARED
    bool only_operands;
} OptionReader;

enum {
    OPTION_END = -1,
    OPTION_OPERAND = -2,
    OPTION_HELP = -3, // -h or --help; the help has been printed
    OPTION_ERROR = -4,
    OPTION_SHARED = -5 // one of a group
};

// Returns the next option's index in the table, or one of the values above. Accepts `--name VALUE`,
// `--name=VALUE`, `-n VALUE` and `-nVALUE`. Abbreviations are refused: a new option would break
// them.
int options_next(OptionReader *reader, const char **value, Error *error);

bool options_parse_pid(const OptionTable *table, const char *text, uint32_t *pid, Error *error);
