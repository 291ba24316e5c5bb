// The commands of the program. Each has a file of its own.
#pragma once

#include "cli/options.h"

enum {
    STATUS_CHECK_FAILED = 1,
    STATUS_ERROR = 2,
    STATUS_RECORD_FAILED = 125
};

typedef struct {
    const OptionTable *options; // with its name
    const char *summary;
    int failure_status;
    // Receives the arguments after the command's name, and returns the exit status.
    int (*run)(char **arguments);
} Command;

extern const Command record_command, mark_command, snapshot_command, save_command, dump_command,
    top_command, report_command, diff_command, check_command, view_command, export_command,
    symbolize_command;

// Ends a command: says why it failed, or else flushes its output. Returns the exit status.
int command_finish(bool succeeded, const Error *error);

// All of them, in the order of the help. Ends with NULL.
extern const Command *const commands[];
