// What the topics of a view share. Each topic has a file.
#pragma once

#include "base/json.h"
#include "query/diff.h"
#include "query/pivot.h"
#include "view/view.h"

enum {
    VIEW_KEPT_ANSWERS = 4,
    VIEW_TIMELINE_STEPS = 480,
    VIEW_LONGEST_NAME = 500, // bytes; longer ones are cut
    // In a difference, these columns hold the new tape's own figures.
    VIEW_NEW_SIZE = QUERY_LEAKED,
    VIEW_NEW_COUNT = QUERY_LEAKED_COUNT
};

// A query that has been run. It does not move.
typedef struct {
    char *question; // tells it from others
    Query own;      // the request's filter
    Query query;    // that, with what it borrows from the base
    QueryResult sides[MERGE_SIDES];
    size_t side_count;
    Diff diff;
    const QueryResult *result; // the sole side, or the difference
    PivotStacks *stacks[2];    // by `invert`, where the view's own will not do
} Answer;

struct View {
    ViewSetup setup;
    uint64_t generation;                // counts replaced tapes
    Sites sites[MERGE_SIDES][2];        // by whether the table is cpu; zero until they are needed
    Answer *answers[VIEW_KEPT_ANSWERS]; // the latest used first
    PivotStacks *stacks[2];             // by `invert`: of the new tape, without a focus
};

typedef struct {
    View *view;
    const ViewRequest *request;
    Json json;         // in an open object
    size_t most_items; // of any list
} Reply;

typedef bool Topic(Reply *reply, Error *error);
Topic view_write_tape, view_write_overview, view_write_timeline, view_write_window,
    view_write_branches, view_write_blocks, view_write_stack, view_write_function;

static inline bool view_is_difference(const View *view) {
    return view->setup.tapes[MERGE_OLD].tape != NULL;
}

static inline const char *reply_parameter(const Reply *reply, const char *name) {
    return reply->request->parameter(reply->request->context, name);
}

// answers.c

// The options that a request may give. None of them names a file.
extern const char *const view_filter_options[];
extern const size_t view_filter_option_count;

enum {
    ANSWER_BOTH = MERGE_SIDES // the difference, or else the sole tape
};

// Runs the request's filter on one `side`, or finds that it has been. The cells tell `keys` apart.
// The answer is the view's, and lasts until the next is asked for.
Answer *answers_get(Reply *reply, const QueryKeys *keys, int side, Error *error);
void answers_forget(View *view);
PivotStacks *answers_stacks(View *view, Answer *answer, bool invert);
bool answers_require_column(const Answer *answer, QueryColumn column, Error *error);

// values.c

// The parameter `sort`, which the answer must know.
bool reply_column(const Reply *reply, const Answer *answer, QueryColumn *column, Error *error);
// The members "columns" and "total". Figures are lists in that order, without their last zeros.
void reply_totals(Reply *reply, const Answer *answer);
void reply_figures(Reply *reply, const char *name, const QueryFigures *figures);
// A text from the tape: printable, and at most about `longest` bytes of it. Nothing for NULL.
void reply_long_text(Reply *reply, const char *name, const char *text, size_t longest);
void reply_text(Reply *reply, const char *name, const char *text);
void reply_id(Reply *reply, const char *name, uint64_t id);
// The members "name", "function", "file", "line" and "module", as far as they are known.
void reply_call(Reply *reply, const TapeCatalog *catalog, StackPosition position, bool with_line);
// The name of a process or thread, and its id as the member "number".
void reply_owner(Reply *reply, const TapeCatalog *catalog, QueryKey key, uint32_t index);

// branches.c

// Reads `group-by`, `sort` and `invert`, and expands the root and the nodes that `open` names.
Answer *branches_open(Reply *reply, Pivot *pivot, Error *error);
// The node whose id the parameter gives, or the root without one. Fails if it has gone.
bool branches_find(const Reply *reply, const Pivot *pivot, const char *parameter, uint32_t *node,
                   Error *error);
