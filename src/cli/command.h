// The commands of the program. Each has a file of its own.
#pragma once

enum {
    STATUS_CHECK_FAILED = 1,
    STATUS_ERROR = 2,
    STATUS_RECORD_FAILED = 125
};

typedef struct {
    const char *name;
    const char *summary;
    int failure_status;
    // Receives the arguments after the command's name, and returns the exit status.
    int (*run)(char **arguments);
} Command;

extern const Command record_command, mark_command, snapshot_command, save_command, top_command,
    report_command, diff_command, check_command, view_command, export_command, symbolize_command;
