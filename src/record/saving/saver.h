// Writes excerpts on a thread of its own, in the order in which they come.
#pragma once

#include "excerpt/excerpt.h"
#include "tape/sink.h"

typedef struct SaverJob {
    Excerpt excerpt;  // is freed once it is written
    int descriptor;   // -1 for the next numbered file
    const char *name; // of that descriptor's file, for messages
    bool counted;     // towards the files to keep

    // The result: new strings.
    char *path;    // of a numbered file
    char *failure; // or NULL
    _Atomic bool done;

    struct SaverJob *next;
} SaverJob;

typedef struct Saver Saver;

// `sink` is the one that feeds the excerpts' archive. `output` and `keep` are as in series.h.
Saver *saver_start(TapeSink *sink, const char *output, uint64_t keep, Error *error);
// Borrows the job until it is done. All that it refers to must have been put in the sink.
void saver_add(Saver *saver, SaverJob *job);
// Does the jobs that are left, and frees the saver.
void saver_stop(Saver *saver);
