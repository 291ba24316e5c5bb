// The file that a recording goes to. An old one is replaced only once the command has started.
#pragma once

#include "os/os.h"
#include "record/recording.h"

typedef struct {
    char *path;
    int descriptor; // for the tape's writer to take over
    bool created, replaces, is_file;
    OsReplacement replacement;
} Output;

// `program` and `pid` are for the default name.
bool output_open(Output *output, const RecordOptions *options, const char *program, uint32_t pid,
                 Error *error);
// Puts the file in the old one's place, if there is one.
bool output_commit(Output *output, Error *error);
// Leaves things as they were before output_open.
void output_discard(Output *output);
// Returns false for a pipe or a device.
bool output_size(const Output *output, uint64_t *size);
