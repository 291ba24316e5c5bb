#include "import/import.h"

#include "import/heaptrack.h"
#include "os/draft.h"
#include "os/os.h"

#include <errno.h>
#include <string.h>

#define CONVERTING 0.95 // of the work; the rest is opening the tape

// Returns -1 for a tape, and for whatever tape_open will explain better.
static int open_other_file(const char *path, uint64_t *size) {
    int descriptor = os_file_open(path, size);
    char start[5];
    if (descriptor < 0 ||
        (os_file_read(descriptor, 0, start, sizeof start) && memcmp(start + 1, "TAPE", 4) != 0))
        return descriptor;
    os_file_close(descriptor);
    return -1;
}

static void refuse(const Lines *lines, Line first, const char *path, Error *error) {
    const char *failure = unpack_failure(lines->unpacker);
    // The first line is gone if more was read after it.
    size_t length = lines->number == 1 && lines->start > 0 ? line_length(&first) : 0;
    if (failure && lines->number == 0)
        error_set(error, "cannot open %s: %s.", path, failure);
    else if (length == 5 && memcmp(first.next + 1, "TAPE", 4) == 0)
        error_set(error, "%s is a compressed tape. Decompress it first.", path);
    else if (length >= 2 &&
             (!memcmp(first.next, "\xff\xfe", 2) || !memcmp(first.next, "\xfe\xff", 2)))
        error_set(error, "%s is UTF-16 text. If it is a heaptrack file, save it as UTF-8.", path);
    else
        error_set(error,
                  "%s is not a tape, nor a heaptrack or winheaptrack file. Make a tape with "
                  "'heaptape record'.",
                  path);
}

static bool lacks_scratch(const char *path, const char *cause, Error *error) {
    return error_set(error, "cannot convert %s: %s Set TMPDIR to a writable folder with room.",
                     path, cause);
}

// Takes over `descriptor`.
static bool write_tape(Lines *lines, Line first, const char *path, int descriptor,
                       const Progress *progress, Error *error) {
    char *name = memory_format("a temporary tape in %s", os_scratch_folder());
    Error failure;
    TapeWriter *writer = tape_writer_open(descriptor, name, 0, &failure);
    free(name);
    if (!writer)
        return lacks_scratch(path, failure.message, error);
    uint64_t duration = 0;
    bool converted = heaptrack_convert(lines, first, path, writer, progress, &duration, error);
    bool written = tape_writer_close(writer, duration, &failure);
    return converted && (written || lacks_scratch(path, failure.message, error));
}

static Tape *convert(Lines *lines, Line first, const char *path, const Progress *progress,
                     Error *error) {
    int writer, reader;
    if (!os_scratch_open(&writer, &reader)) {
        Error failure;
        error_set(&failure, "cannot create a temporary tape in %s: %s.", os_scratch_folder(),
                  strerror(errno));
        lacks_scratch(path, failure.message, error);
        return NULL;
    }
    Progress writing = progress_part(progress, 0, CONVERTING);
    Progress reading = progress_part(progress, CONVERTING, 1);
    uint64_t size;
    if (write_tape(lines, first, path, writer, &writing, error) &&
        (os_file_size(reader, &size) ||
         error_set(error, "cannot convert %s: %s.", path, strerror(errno))))
        return tape_open_descriptor(reader, size, path, &reading, error);
    os_file_close(reader);
    return NULL;
}

Tape *import_open(const char *path, const Progress *progress, Error *error) {
    uint64_t size;
    int descriptor = open_other_file(path, &size);
    if (descriptor < 0)
        return tape_open(path, progress, error);
    Lines lines;
    Line first = {0};
    Tape *tape = NULL;
    lines_open(&lines, descriptor, size);
    if (heaptrack_recognise(&lines, &first))
        tape = convert(&lines, first, path, progress ? progress : &(Progress){0}, error);
    else
        refuse(&lines, first, path, error);
    lines_close(&lines);
    os_file_close(descriptor);
    return tape;
}

bool import_would_convert(const char *path) {
    uint64_t size;
    int descriptor = open_other_file(path, &size);
    if (descriptor < 0)
        return false;
    Lines lines;
    Line first;
    lines_open(&lines, descriptor, size);
    bool recognised = heaptrack_recognise(&lines, &first);
    lines_close(&lines);
    os_file_close(descriptor);
    return recognised;
}
