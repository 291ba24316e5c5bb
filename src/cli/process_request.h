// What snapshot, save and dump have in common: each writes a file about one process.
#pragma once

#include "cli/options.h"

// The places of the options in such a command's table. Only dump has the last.
enum {
    PROCESS_REQUEST_OUTPUT,
    PROCESS_REQUEST_FORCE,
    PROCESS_REQUEST_MINI
};

typedef struct {
    uint32_t pid;
    const char *output; // NULL for the default
    bool replace, mini;
    bool helped; // it has only printed the help
} ProcessRequest;

bool process_request_read(ProcessRequest *request, const OptionTable *table, char **arguments,
                          Error *error);

// Explains errno after a draft of this path has failed, and returns false.
bool process_request_cannot_write(const char *path, Error *error);
