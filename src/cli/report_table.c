// Groups as text: a line for each row, with its stack under it or, in a histogram, a bar beside it.
#include "cli/report_grid.h"

#include "cli/layout.h"

#include <stdio.h>

enum {
    ROOM_FOR_KEYS = 24,
    ROOM_FOR_HISTOGRAM = 44,
    LONGEST_BAR = 40,
    EIGHTHS = 8
};

// Only one of the three keys is set.
static int compare_ranges(const void *left, const void *right) {
    const uint32_t *a = (*(const QueryRow *const *)left)->keys;
    const uint32_t *b = (*(const QueryRow *const *)right)->keys;
    return (int)(a[QUERY_KEY_SIZE] + a[QUERY_KEY_LIFETIME] + a[QUERY_KEY_ON_CPU]) -
           (int)(b[QUERY_KEY_SIZE] + b[QUERY_KEY_LIFETIME] + b[QUERY_KEY_ON_CPU]);
}

// Anything above zero shows.
static void print_bar(uint64_t value, uint64_t most, size_t room) {
    static const char *const ends[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    if (value == 0 || room == 0)
        return;
    size_t length = MAX_OF((size_t)((double)value / (double)most * (double)(room * EIGHTHS)), 1);
    bool unicode = layout_has_unicode();
    printf("%*s", GRID_GAP, "");
    for (size_t index = 0; index < length / EIGHTHS; index++)
        fputs(unicode ? "█" : "#", stdout);
    fputs(unicode || length % EIGHTHS == 0 ? ends[length % EIGHTHS] : ":", stdout);
}

static void print_histogram(Grid *grid) {
    const Report *report = grid->report;
    QueryColumn column = report->sorted ? report->query->sort : QUERY_COUNT;
    if (!report->sorted)
        qsort((void *)grid->rows.items, grid->rows.count, sizeof(const QueryRow *), compare_ranges);
    uint64_t most = 0;
    for (size_t index = 0; index < grid->rows.count; index++)
        most = MAX_OF(most, query_magnitude(grid->rows.items[index]->figures.of[column]));
    size_t used = grid_figures_width(grid) + grid->key_widths[0] + GRID_GAP;
    size_t room = MIN_OF(report->width - MIN_OF(report->width, used), LONGEST_BAR);
    bool titled = room >= LONGEST_BAR / 2;
    grid_print_figures(grid, NULL);
    grid_print_keys(grid, NULL, titled);
    printf("%*s%s\n", titled ? GRID_GAP : 0, "", titled ? query_column_name(column) : "");
    for (size_t index = 0; index < grid->rows.count; index++) {
        const QueryRow *row = grid->rows.items[index];
        grid_print_figures(grid, &row->figures);
        grid_print_keys(grid, row, room > 0 && row->figures.of[column] != 0);
        print_bar(query_magnitude(row->figures.of[column]), most, room);
        putchar('\n');
    }
}

static void print_stacks(const Report *report, const QueryRow *row) {
    bool has_own = query_has_key(&report->query->keys, QUERY_KEY_STACK);
    bool has_wakers = query_has_key(&report->query->keys, QUERY_KEY_WAKER_STACK);
    if (has_own)
        report_print_stack(report, row->keys[QUERY_KEY_STACK]);
    if (has_wakers) {
        puts("    woken from");
        report_print_stack(report, row->keys[QUERY_KEY_WAKER_STACK]);
    }
    if (has_own || has_wakers)
        putchar('\n');
}

static void print_lines(const Grid *grid) {
    grid_print_figures(grid, NULL);
    grid_print_keys(grid, NULL, false);
    putchar('\n');
    for (size_t index = 0; index < grid->rows.count && !ferror(stdout); index++) {
        const QueryRow *row = grid->rows.items[index];
        grid_print_figures(grid, &row->figures);
        grid_print_keys(grid, row, false);
        putchar('\n');
        print_stacks(grid->report, row);
    }
}

void report_print_table(const Report *report) {
    bool histogram = report->view == REPORT_HISTOGRAM;
    Grid grid;
    grid_init(&grid, report);
    grid_fit(&grid, histogram ? ROOM_FOR_HISTOGRAM : ROOM_FOR_KEYS);
    if (histogram)
        print_histogram(&grid);
    else
        print_lines(&grid);
    grid_print_total(&grid);
    grid_free(&grid);
}
