// The columns of figures and keys that tables, histograms and trees share.
#pragma once

#include "cli/report.h"

enum {
    GRID_GAP = 2
};

typedef struct {
    const Report *report;
    ARRAY_OF(const QueryRow *) rows; // those that are shown, in order
    QueryColumn columns[QUERY_COLUMN_COUNT];
    size_t column_widths[QUERY_COLUMN_COUNT];
    size_t column_count;
    QueryKeys keys; // all but stacks
    size_t key_widths[QUERY_KEY_COUNT];
} Grid;

// Chooses the rows and columns. Of a difference, it shows the largest changes of either sign.
void grid_init(Grid *grid, const Report *report);
// Makes room for figures other than those of the rows and the total.
void grid_widen(Grid *grid, const QueryFigures *figures);
// Fits the columns to the report's width, leaving at least `room` after the figures.
void grid_fit(Grid *grid, size_t room);
void grid_free(Grid *grid);

// What the figures take, with the gap after them.
size_t grid_figures_width(const Grid *grid);

// These print part of a line. Without figures or a row, they print the columns' names.
void grid_print_figures(const Grid *grid, const QueryFigures *figures);
void grid_print_keys(const Grid *grid, const QueryRow *row, bool pad_last);

// Prints the last line, and says how many rows were left out.
void grid_print_total(const Grid *grid);
