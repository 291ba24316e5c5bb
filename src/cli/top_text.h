// A frame of `heaptape top` as lines. Each is printable, and no wider than it may be.
#pragma once

#include "cli/top_frame.h"

typedef struct {
    const TopFrame *frame;
    const Query *query;
    TopColumn sort;
    size_t width;
    ARRAY_OF(char *) lines;
} TopText;

// Each of these adds lines.
void top_text_line(TopText *text, const char *format, ...) PRINTF_LIKE(2, 3);
// Who is watched, the totals, and the rates.
void top_text_summary(TopText *text);
// Why the figures are estimates or incomplete, if they are.
void top_text_notes(TopText *text);
// These two add one line.
void top_text_heading(TopText *text);
void top_text_row(TopText *text, const TopRow *row);
// Every call of the row's stack, innermost first, with a mark at its site.
void top_text_stack(TopText *text, const TopRow *row);

// Drops the lines from this one on.
void top_text_cut(TopText *text, size_t count);
void top_text_free(TopText *text);
