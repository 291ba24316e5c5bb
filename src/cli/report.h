// Shows the answer to a query, for `heaptape report`, `diff` and `check`. Each part prints to
// standard output.
#pragma once

#include "base/units.h"
#include "cli/query_options.h"

typedef enum {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_CSV
} ReportFormat;

typedef enum {
    REPORT_SITES,     // no keys were given: the rows are sites, which text lists with their callers
    REPORT_TABLE,     // a line for each row
    REPORT_HISTOGRAM, // the same with bars, for a sole size or lifetime
    REPORT_TREES,     // a call tree under each row; the query's keys lack the stack
    REPORT_BLOCKS
} ReportView;

typedef struct {
    // What the user asked for: see report_request.h.
    HeaptapeQuery *handle;
    Query *query; // the handle's
    ReportFormat format;
    ReportView view;
    bool sorted; // the user named a column
    bool blocks, flat, invert;
    size_t top; // the most rows of a table or list, or leaves of a tree
    size_t width;

    // The answer.
    const char *path;
    Tape *tape;
    QueryResult *result;
    bool difference;         // the figures are signed
    uint32_t unknown;        // bit 1 << QueryColumn for each that has no figures
    QueryFigures suppressed; // the count and size of the leaks that suppressions dropped
} Report;

// Each view, as text. These may leave the rows in another order.
void report_print_summary(const Report *report);
void report_print_span_summary(const Report *report);
void report_print_table(const Report *report); // histograms too
void report_print_trees(const Report *report);
void report_print_blocks(const Report *report);
// Whichever of the last three the report's view is.
void report_print_rows(const Report *report);

// A JSON answer is its start, any members of the command's own, and its end.
void report_print_json_start(const Report *report);
void report_print_json_recording(const Report *report);
void report_print_json_end(const Report *report); // the total and the rows
// Parts of that: an object, and a list.
void report_print_json_total(const Report *report);
void report_print_json_rows(const Report *report);
// A part of the recording: the members "resident" and "machine".
void report_print_json_resident(const Report *report);
// A stack as a member of an object, and the members that say whether it is whole.
void report_print_json_stack(const Report *report, const char *name, uint32_t stack);
// Warnings go to standard error.
void report_print_csv(const Report *report);

// The parts of the summary:

// What ran, and what else the tape holds.
void report_print_recording(const Report *report);
// Nothing, or an empty list, unless a process crashed.
void report_print_crashes(const Report *report);
void report_print_json_crashes(const Report *report);
// For the table of waits: the chains of wakers.
void report_print_chains(const Report *report);
void report_print_json_chains(const Report *report);
// For the table of calls: what was read and written, by file and by connection. `report` groups by
// file, peer and call.
void report_print_traffic(const Report *report);

// Says which window and filters apply, if any.
void report_print_selection(const Report *report);
// A ring always has one.
bool report_has_window(const Report *report);
bool report_has_filter(const Report *report);
// Either, as given by the user.
bool report_has_selection(const Report *report);

// A line of the totals, and a list of what the resident size is made of; nothing if unknown.
void report_print_machine(const Report *report);
void report_print_resident(const Report *report);

// Nothing, or an empty list, unless the tape is from Windows.
void report_print_heaps(const Report *report);
void report_print_json_heaps(const Report *report);

// How many steps the timeline needs at this width.
size_t report_chart_steps(size_t width);
void report_print_charts(const Report *report);

// Prints the sites with the most of `column`, or with `losses` those furthest below zero, with
// their callers; nothing if there are none. `title` may be NULL for the column's own.
void report_print_ranking(const Report *report, QueryColumn column, const char *title, bool losses);

// What the views have in common:

// Prints every call of a stack, with recursion folded.
void report_print_stack(const Report *report, uint32_t stack);

// Prints the tape's warnings and the modules that lack symbols, if any, and then an empty line.
void report_print_warnings(const Report *report);

static inline TapeTable report_table(const Report *report) {
    return report->query->filter.table;
}

static inline bool report_knows(const Report *report, QueryColumn column) {
    return !(report->unknown >> column & 1);
}

// A figure in the unit of its column, with a sign if it is a change.
UnitsText report_figure(const Report *report, const QueryFigures *figures, QueryColumn column);
UnitsText report_value(TapeTable table, uint64_t value, QueryColumn column, bool is_change);
// "45%", but "<1%" and ">99%" where rounding would mislead.
UnitsText report_percent(uint64_t part, uint64_t whole);
// "block", "mapping", "sample" and so on.
const char *report_noun(const Report *report);
// "1 block" or "1,024 blocks", as a value for printf.
typedef struct {
    char text[64];
} ReportAmount;
ReportAmount report_amount(uint64_t count, const char *one, const char *several);
// The same for the figure of a column that counts blocks.
ReportAmount report_blocks(const Report *report, const QueryFigures *figures, QueryColumn column);

// These return new strings, not yet printable.
// The short name of the function, or else `module+0xoffset`.
char *report_call_name(const StackCall *call);
// `file:line` without the directory, or else the file, the module or nothing.
char *report_call_place(const StackCall *call);
// A moment as the user wrote it, followed by its time; or only that, if it is a time.
char *report_moment_name(const char *moment, uint64_t time);
// The name of a process or thread, and its id where that is known.
char *report_owner_name(const Report *report, QueryKey key, uint32_t index);
// False where the tape lacks it, and in a difference of two tapes, which joins those of one name.
bool report_owner_id(const Report *report, QueryKey key, uint32_t index, uint64_t *id);

// Prints the call's name and place within `room`, and returns the columns that it took.
size_t report_print_call(const StackCall *call, size_t room);
