#include "cli/report_grid.h"

#include "base/text.h"
#include "cli/layout.h"

#include <stdio.h>
#include <string.h>

enum {
    NARROWEST_KEY = 8,
    WIDEST_PADDING = 60 // a longer name shifts its own line, not the whole column
};

static char *range_text(uint32_t class, UnitsText (*unit)(uint64_t)) {
    if (class <= 1)
        return memory_copy_text(unit(class).text);
    return memory_format("%s to <%s", unit(query_class_start(class)).text,
                         unit(query_class_start(class + 1)).text);
}

// Returns a new string. Without a row, it is the key's name.
static char *key_text(const Report *report, const QueryRow *row, QueryKey key) {
    TapeTable table = report_table(report);
    if (!row && key == QUERY_KEY_SIZE)
        return memory_format("%s size", table == TAPE_VM ? "block" : report_noun(report));
    if (!row && key == QUERY_KEY_LIFETIME && tape_table_has_spans(table))
        return memory_copy_text("lasting");
    if (!row)
        return memory_copy_text(query_key_name(key));
    if (key == QUERY_KEY_PROCESS || key == QUERY_KEY_THREAD)
        return report_owner_name(report, key, row->keys[key]);
    if (query_key_is_range(key))
        return range_text(row->keys[key], key != QUERY_KEY_SIZE             ? units_time
                                          : tape_table_measures_time(table) ? units_nanoseconds
                                                                            : units_size);
    const Grouping *grouping = &report->result->grouping;
    if (key == QUERY_KEY_LINE)
        return memory_copy_text(text_base_name(grouping_label(grouping, row, key)));
    return grouping_key_text(grouping, report->result->catalog, row, key);
}

static void choose_rows(Grid *grid) {
    const Report *report = grid->report;
    const QueryRow *rows = report->result->grouping.rows.items;
    size_t count = report->result->grouping.rows.count, shown = MIN_OF(count, report->top);
    size_t first = report->difference ? 0 : shown, last = 0; // how many from either end
    for (QueryColumn sort = report->query->sort; first + last < shown;) {
        if (query_magnitude(rows[first].figures.of[sort]) >=
            query_magnitude(rows[count - 1 - last].figures.of[sort]))
            first++;
        else
            last++;
    }
    for (size_t index = 0; index < shown; index++)
        ARRAY_PUSH(grid->rows, &rows[index < first ? index : count - shown + index]);
}

static void add_column(Grid *grid, QueryColumn column) {
    for (size_t index = 0; index < grid->column_count; index++)
        if (grid->columns[index] == column)
            return;
    grid->columns[grid->column_count] = column;
    grid->column_widths[grid->column_count++] = strlen(query_column_name(column));
}

// The column that orders the rows comes first. Those that would repeat the size are left out.
static void choose_columns(Grid *grid) {
    const Query *query = grid->report->query;
    add_column(grid, query->sort);
    if (grid->report->difference && query->sort != QUERY_SIZE && query->sort != QUERY_COUNT)
        return;
    add_column(grid, QUERY_SIZE);
    add_column(grid, QUERY_COUNT);
    if (query_table_has_column(query->filter.table, QUERY_LATENCY))
        add_column(grid, QUERY_LATENCY);
    if (grid->report->difference || tape_table_has_spans(query->filter.table) ||
        tape_catalog_lacks_history(grid->report->result->catalog))
        return;
    if (report_has_window(grid->report) || query_has_key(&query->keys, QUERY_KEY_TYPE))
        add_column(grid, QUERY_IMPACT);
    if (!query->filter.leaked && !query->filter.at)
        add_column(grid, QUERY_PEAK);
    if (!query->filter.leaked)
        add_column(grid, QUERY_LEAKED);
}

void grid_widen(Grid *grid, const QueryFigures *figures) {
    for (size_t index = 0; index < grid->column_count; index++) {
        size_t width = strlen(report_figure(grid->report, figures, grid->columns[index]).text);
        grid->column_widths[index] = MAX_OF(grid->column_widths[index], width);
    }
}

void grid_init(Grid *grid, const Report *report) {
    *grid = (Grid){.report = report};
    for (size_t index = 0; index < report->query->keys.count; index++)
        if (report->query->keys.items[index] != QUERY_KEY_STACK &&
            report->query->keys.items[index] != QUERY_KEY_WAKER_STACK)
            grid->keys.items[grid->keys.count++] = report->query->keys.items[index];
    choose_rows(grid);
    choose_columns(grid);
    grid_widen(grid, &report->result->tally.total);
    for (size_t index = 0; index < grid->rows.count; index++)
        grid_widen(grid, &grid->rows.items[index]->figures);
}

void grid_free(Grid *grid) {
    free(grid->rows.items);
}

static size_t sum_with_gaps(const size_t *widths, size_t count) {
    size_t sum = 0;
    for (size_t index = 0; index < count; index++)
        sum += widths[index] + GRID_GAP;
    return sum;
}

size_t grid_figures_width(const Grid *grid) {
    return sum_with_gaps(grid->column_widths, grid->column_count);
}

static size_t widest_text(const Grid *grid, QueryKey key) {
    size_t widest = 0;
    for (size_t index = 0; index <= grid->rows.count; index++) {
        char *text = key_text(grid->report, index ? grid->rows.items[index - 1] : NULL, key);
        char *printable = text_printable(text);
        widest = MAX_OF(widest, layout_columns(printable));
        free(text);
        free(printable);
    }
    return widest;
}

static void choose_key_widths(Grid *grid) {
    size_t *widths = grid->key_widths, count = grid->keys.count;
    for (size_t index = 0; index < count; index++)
        widths[index] = widest_text(grid, grid->keys.items[index]);
    size_t used = grid_figures_width(grid);
    while (count > 0 && used + sum_with_gaps(widths, count) - GRID_GAP > grid->report->width) {
        size_t widest = 0;
        for (size_t index = 1; index < count; index++)
            widest = widths[index] > widths[widest] ? index : widest;
        if (widths[widest] <= NARROWEST_KEY)
            break;
        widths[widest]--;
    }
}

// A narrow terminal loses the last figures.
void grid_fit(Grid *grid, size_t room) {
    room = MAX_OF(room, grid->keys.count * (NARROWEST_KEY + GRID_GAP));
    while (grid->column_count > 1 && grid_figures_width(grid) + room > grid->report->width)
        grid->column_count--;
    choose_key_widths(grid);
}

void grid_print_figures(const Grid *grid, const QueryFigures *figures) {
    for (size_t index = 0; index < grid->column_count; index++) {
        QueryColumn column = grid->columns[index];
        printf("%*s", (int)grid->column_widths[index] + (index ? GRID_GAP : 0),
               figures ? report_figure(grid->report, figures, column).text
                       : query_column_name(column));
    }
}

void grid_print_keys(const Grid *grid, const QueryRow *row, bool pad_last) {
    for (size_t index = 0; index < grid->keys.count; index++) {
        size_t width = grid->key_widths[index], padding = MIN_OF(width, WIDEST_PADDING);
        char *text = key_text(grid->report, row, grid->keys.items[index]);
        printf("%*s", GRID_GAP, "");
        size_t columns = layout_print(text, width);
        if ((pad_last || index + 1 < grid->keys.count) && columns < padding)
            printf("%*s", (int)(padding - columns), "");
        free(text);
    }
}

void grid_print_total(const Grid *grid) {
    const QueryResult *result = grid->report->result;
    size_t count = result->grouping.rows.count;
    grid_print_figures(grid, &result->tally.total);
    printf("%*stotal\n", GRID_GAP, "");
    if (grid->rows.count < count)
        layout_paragraph(grid->report->width, "", "%s of %s rows shown; --top 0 shows all.",
                         units_count(grid->rows.count).text, units_count(count).text);
}
