// The parts of `heaptape report`. Each prints to standard output.
#pragma once

#include "base/units.h"
#include "query/query.h"

typedef struct {
    const char *path;
    const char *stack_pattern; // as the user wrote it, or NULL
    Query query;
    bool sorted; // the user named a column
    size_t top;  // the most rows of a table or ranking
    size_t width;
    QueryResult result;
} Report;

void report_print_summary(Report *report); // leaves the rows in another order
void report_print_table(const Report *report);
void report_print_json(const Report *report);

// How many steps the summary's timeline needs at this width.
size_t report_chart_steps(size_t width);
void report_print_charts(const Report *report);

// Prints the sites with the most of `column`, with their callers; nothing if none has any.
void report_print_ranking(Report *report, QueryColumn column);

// Prints every call of a stack, with recursion folded.
void report_print_stack(const Report *report, uint32_t stack);

// Prints the tape's warnings and the modules that lack symbols, if any, and then an empty line.
void report_print_warnings(const Report *report);

// A figure in the unit of its column.
UnitsText report_figure(const QueryFigures *figures, QueryColumn column);
// "45%", but "<1%" and ">99%" where rounding would mislead.
UnitsText report_percent(uint64_t part, uint64_t whole);
// "1 block" or "1,024 blocks", as a value for printf.
typedef struct {
    char text[64];
} ReportAmount;
ReportAmount report_amount(uint64_t count, const char *one, const char *several);

// These return new strings, not yet printable.
// The short name of the function, or else `module+0xoffset`.
char *report_call_name(const StackCall *call);
// `file:line` without the directory, or else the module, or else nothing.
char *report_call_place(const StackCall *call);

// Prints the call's name and place within `room`, and returns the columns that it took.
size_t report_print_call(const StackCall *call, size_t room);
