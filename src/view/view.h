// What the viewer's page shows of a tape, or of the difference of two, as JSON. Each reply holds
// only what fits on a screen. web/src/replies.ts describes them. One thread at a time.
#pragma once

#include "base/buffer.h"
#include "query/merge.h"

typedef struct {
    const char *path;
    Tape *tape;
    Tape *file;    // with `has_sums`, the file so far; NULL while it is empty, as that of a ring is
    bool has_sums; // `tape` is not the file, but the recorder's sums of the live blocks
    bool grows;
} ViewTape;

typedef struct {
    const char *const *items;
    size_t count;
} ViewFolders;

// All of it is borrowed.
typedef struct {
    ViewTape tapes[MERGE_SIDES]; // without an old one there is no difference
    // Its suppressions and wrappers apply to every request. Its other settings are where the page
    // starts.
    const Query *base;
    ViewFolders sources; // resolved paths: see source.h
} ViewSetup;

typedef struct {
    const char *(*parameter)(void *context, const char *name); // NULL if it is not given
    void *context;
    Progress progress;
    size_t most_bytes; // lists are shortened until the reply fits
} ViewRequest;

typedef struct View View;

View *view_new(const ViewSetup *setup);
void view_free(View *view);
// The tapes that it had may be closed afterwards.
void view_replace_tape(View *view, int side, const ViewTape *tape);

bool view_has_topic(const char *topic);
// Appends the reply. Fails for a mistaken request, and one that the tape cannot answer.
bool view_reply(View *view, const char *topic, const ViewRequest *request, Buffer *out,
                Error *error);

// Whether a request may give this option of a query.
bool view_is_filter_option(const char *option);
// What the base query gives for such an option, as a new string; or NULL.
char *view_start_setting(const Query *base, const char *option);

// Appends the whole page. With `replies`, a JSON object, it needs no server.
void view_page(Buffer *out, const Buffer *replies);
