// What a shell should offer for an option's value, or for a command's operands.
#pragma once

#include "cli/options.h"

typedef enum {
    VALUE_NONE,  // a switch
    VALUE_OTHER, // nothing can be offered
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_PID,
    VALUE_PID_OR_FILE,
    VALUE_COMMAND, // a program and its arguments
    VALUE_WORD,
    VALUE_WORDS, // with commas between them
    VALUE_KINDS
} ValueKind;

typedef struct {
    ValueKind kind;
    char words[512]; // a space before each
} Values;

// Goes by the name of the value, such as FILE or KEY. The words are those in the option's help that
// the parser for that name accepts.
Values values_of_option(const Option *option);
// Goes by the first line of the usage.
Values values_of_operands(const OptionTable *table);
