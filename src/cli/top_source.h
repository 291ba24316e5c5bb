// Where `heaptape top` gets its frames: from a running recording, or from a tape as it grows.
#pragma once

#include "cli/top_frame.h"
#include "record/control.h"

// Set the first group of members, and leave the rest zero.
typedef struct {
    const char *path; // NULL to watch `pid`
    uint32_t pid;
    Query *query;       // as top_frame.h wants it
    bool chooses_table; // the user has named none
    const char *from;   // the moment of a tape from which growth counts, or NULL
    uint64_t interval;

    uint64_t due; // the monotonic time of the next read; later than the interval if reads are dear
    ControlLink link;
    Error found; // the path of the recording of `pid`, if that is needed
    bool has_process;
    uint64_t size; // of the file, when it was last read
    TopPast past;
} TopSource;

typedef enum {
    TOP_FRAME,
    TOP_NO_NEWS,
    TOP_ENDED, // without a last frame
    TOP_FAILED
} TopNews;

// May wait for long. It does not print, and any one thread may call it.
TopNews top_source_read(TopSource *source, TopFrame **frame, Error *error);
void top_source_free(TopSource *source);
