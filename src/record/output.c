#include "record/output.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/path.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_NAME = 64,
    MOST_ATTEMPTS = 100000
};

static void create_default(Output *output, const char *program, uint32_t pid) {
    char name[LONGEST_NAME + 1];
    snprintf(name, sizeof name, "%s", text_base_name(program));
    for (char *next = name; *next; next++)
        *next = isalnum((unsigned char)*next) || strchr("+-.", *next) ? *next : '_';
    for (int attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
        free(output->path);
        output->path = attempt == 1 ? memory_format("heaptape.%s.%u.tape", name, pid)
                                    : memory_format("heaptape.%s.%u-%d.tape", name, pid, attempt);
        output->descriptor = os_file_create(output->path);
        if (output->descriptor >= 0 || errno != EEXIST)
            return;
    }
}

static bool open_existing(Output *output, bool replace, Error *error) {
    OsPathKind kind = os_path_kind(output->path);
    if (kind == OS_PATH_FOLDER)
        return error_set(error, "cannot write %s: it is a directory. Name a file.", output->path);
    if (kind == OS_PATH_STREAM) {
        output->descriptor = os_path_open_stream(output->path);
    } else if (!replace) {
        return error_set(error, "%s exists. Choose another name, or replace it with --force.",
                         output->path);
    } else if (kind == OS_PATH_OTHER) {
        return error_set(error, "cannot write %s: it is not a regular file.", output->path);
    } else {
        output->is_file = output->replaces =
            os_replacement_begin(&output->replacement, output->path, false);
        output->descriptor = output->replacement.descriptor;
    }
    return output->descriptor >= 0 ||
           error_set(error, "cannot write %s: %s.", output->path, strerror(errno));
}

bool output_open(Output *output, const RecordOptions *options, const char *program, uint32_t pid,
                 Error *error) {
    *output = (Output){.descriptor = -1};
    if (options->output) {
        output->path = memory_copy_text(options->output);
        output->descriptor = os_file_create(output->path);
    } else {
        create_default(output, program, pid);
    }
    output->is_file = output->created = output->descriptor >= 0;
    if (output->created)
        return true;
    if (errno == EEXIST && options->output)
        return open_existing(output, options->replace_output, error);
    return error_set(error, "cannot create %s: %s. Choose another place with -o.", output->path,
                     strerror(errno));
}

bool output_commit(Output *output, Error *error) {
    bool replaces = output->replaces;
    output->created = output->replaces = false;
    return !replaces || os_replacement_end(&output->replacement, true) ||
           error_set(error, "cannot replace %s: %s.", output->path, strerror(errno));
}

void output_discard(Output *output) {
    if (output->replaces)
        os_replacement_end(&output->replacement, false);
    if (output->created)
        os_path_remove(output->path);
    output->created = output->replaces = false;
}

bool output_size(const Output *output, uint64_t *size) {
    int descriptor = output->is_file ? os_file_open(output->path, size) : -1;
    return descriptor >= 0 && os_file_close(descriptor);
}
