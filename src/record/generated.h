// Frames in generated code, and their names from the perf map file that a runtime writes. A line of
// that file is a start and a size in hexadecimal, and a name; a later one takes an earlier one's
// place.
#pragma once

#include "record/symbolizer.h"
#include "tape/writer.h"

typedef struct {
    uint64_t start, end;
    uint64_t name; // its offset in the file
    uint32_t length;
} GeneratedEntry;

typedef struct {
    uint64_t address;
    uint32_t frame;
    uint32_t entry; // that has named it, plus 1
} GeneratedFrame;

// Of one process. Set the first two members, and `end` once it has ended; the rest is zero.
typedef struct {
    uint32_t pid, local_pid; // the second is 0 if it is unknown
    uint64_t end;
    uint32_t user; // as last seen
    Map frames;    // by address
    ARRAY_OF(GeneratedFrame) list;
    size_t sorted; // how many of those were there at the last reading
    ARRAY_OF(GeneratedEntry) entries;
    int descriptor; // plus 1
    uint64_t size;  // read so far
} Generated;

// The processes that have such frames. Zero is empty.
typedef ARRAY_OF(Generated *) GeneratedList;

uint32_t generated_frame(GeneratedList *list, Generated *code, TapeWriter *writer,
                         uint64_t address);
// Reads what is new in the files, and names frames. Returns whether an address has changed its
// meaning. `time` is the tape's.
bool generated_read(GeneratedList *list, Symbolizer *symbolizer, uint64_t time);
void generated_free_all(GeneratedList *list);

// For each system. Returns -1 if the process has no such file, or it is another user's.
int generated_open_file(Generated *code);
