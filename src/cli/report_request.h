// Reads what report, diff and check have in common from the command line, and runs it.
#pragma once

#include "cli/report.h"

// How the answer is shown.
extern const OptionGroup report_request_options;

typedef struct {
    const OptionTable *options; // with the groups query_options and report_request_options
    // Receives the command's own options, and its operands.
    bool (*take)(void *context, int option, const char *value, Error *error);
    // Returns the exit status. STATUS_ERROR needs a message.
    int (*answer)(void *context, Error *error);
} ReportCommand;

// Fills `report` from the arguments, has the command answer, and returns the exit status.
int report_request_run(const ReportCommand *command, void *context, Report *report,
                       char **arguments);

bool report_request_parse_format(const char *text, ReportFormat *format, Error *error);

// Takes the operand of a command that reads one tape.
bool report_request_take_path(Report *report, const char *command, const char *path, Error *error);

// Chooses the view and the defaults that follow from it. Fails for options that contradict.
bool report_request_settle(Report *report, Error *error);

// Attaches an answer, and notes the columns that it cannot tell.
void report_request_attach(Report *report, QueryResult *result);
