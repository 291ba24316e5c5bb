// The report with --group-by, as text: a line for each row, and under it its stack if that is a
// key.
#include "cli/report.h"

#include "base/text.h"
#include "cli/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    GAP = 2,
    NARROWEST_KEY = 8,
    WIDEST_PADDING = 60, // a longer name shifts its own line, not the whole column
    ROOM_FOR_KEYS = 24
};

typedef struct {
    const Report *report;
    size_t row_count;
    QueryColumn columns[QUERY_COLUMN_COUNT];
    size_t column_widths[QUERY_COLUMN_COUNT];
    size_t column_count;
    QueryKeys keys; // all but the stack
    size_t key_widths[QUERY_KEY_COUNT];
} Table;

static char *key_text(const Report *report, const QueryRow *row, QueryKey key) {
    const TapeCatalog *catalog = report->result.catalog;
    if (key == QUERY_KEY_PROCESS) {
        const TapeProcess *process = &catalog->processes.items[row->keys[key]];
        return memory_format("%s (%" PRIu32 ")", process->name, process->pid);
    }
    if (key == QUERY_KEY_THREAD) {
        const TapeThread *thread = &catalog->threads.items[row->keys[key]];
        return memory_format("%s (%" PRIu32 ")", thread->name, thread->tid);
    }
    const char *label = grouping_label(&report->result.grouping, row, key);
    return memory_copy_text(key == QUERY_KEY_LINE ? text_base_name(label) : label);
}

static void add_column(Table *table, QueryColumn column) {
    const QueryResult *result = &table->report->result;
    size_t width = MAX_OF(strlen(query_column_name(column)),
                          strlen(report_figure(&result->tally.total, column).text));
    for (size_t index = 0; index < table->row_count; index++) {
        UnitsText figure = report_figure(&result->grouping.rows.items[index].figures, column);
        width = MAX_OF(width, strlen(figure.text));
    }
    table->columns[table->column_count] = column;
    table->column_widths[table->column_count++] = width;
}

static size_t sum_with_gaps(const size_t *widths, size_t count) {
    size_t sum = 0;
    for (size_t index = 0; index < count; index++)
        sum += widths[index] + GAP;
    return sum;
}

// The column that orders the rows comes first. A narrow terminal loses the last ones.
static void choose_columns(Table *table) {
    static const QueryColumn usual[] = {QUERY_SIZE, QUERY_COUNT, QUERY_PEAK, QUERY_LEAKED};
    const Query *query = &table->report->query;
    add_column(table, query->sort);
    for (size_t index = 0; index < (query->filter.leaked ? 2 : COUNT_OF(usual)); index++)
        if (usual[index] != query->sort)
            add_column(table, usual[index]);
    size_t room = MAX_OF(ROOM_FOR_KEYS, table->keys.count * (NARROWEST_KEY + GAP));
    while (table->column_count > 1 &&
           sum_with_gaps(table->column_widths, table->column_count) + room > table->report->width)
        table->column_count--;
}

static size_t widest_text(const Table *table, QueryKey key) {
    size_t widest = strlen(query_key_name(key));
    for (size_t index = 0; index < table->row_count; index++) {
        char *text =
            key_text(table->report, &table->report->result.grouping.rows.items[index], key);
        char *printable = text_printable(text);
        widest = MAX_OF(widest, layout_columns(printable));
        free(text);
        free(printable);
    }
    return widest;
}

static void choose_key_widths(Table *table) {
    size_t *widths = table->key_widths, count = table->keys.count;
    for (size_t index = 0; index < count; index++)
        widths[index] = widest_text(table, table->keys.items[index]);
    size_t used = sum_with_gaps(table->column_widths, table->column_count);
    while (count > 0 && used + sum_with_gaps(widths, count) - GAP > table->report->width) {
        size_t widest = 0;
        for (size_t index = 1; index < count; index++)
            widest = widths[index] > widths[widest] ? index : widest;
        if (widths[widest] <= NARROWEST_KEY)
            break;
        widths[widest]--;
    }
}

static void print_key(const Table *table, size_t index, const char *text) {
    size_t width = table->key_widths[index], padding = MIN_OF(width, WIDEST_PADDING);
    printf("%*s", GAP, "");
    size_t columns = layout_print(text, width);
    if (index + 1 < table->keys.count && columns < padding)
        printf("%*s", (int)(padding - columns), "");
}

// Without figures, prints the columns' names.
static void print_figures(const Table *table, const QueryFigures *figures) {
    for (size_t index = 0; index < table->column_count; index++) {
        QueryColumn column = table->columns[index];
        printf("%*s", (int)table->column_widths[index] + (index ? GAP : 0),
               figures ? report_figure(figures, column).text : query_column_name(column));
    }
}

static void print_row(const Table *table, const QueryRow *row) {
    print_figures(table, &row->figures);
    for (size_t index = 0; index < table->keys.count; index++) {
        char *text = key_text(table->report, row, table->keys.items[index]);
        print_key(table, index, text);
        free(text);
    }
    putchar('\n');
    if (query_has_key(&table->report->query.keys, QUERY_KEY_STACK)) {
        report_print_stack(table->report, row->keys[QUERY_KEY_STACK]);
        putchar('\n');
    }
}

static void print_total(const Table *table) {
    const QueryResult *result = &table->report->result;
    size_t count = result->grouping.rows.count;
    print_figures(table, &result->tally.total);
    printf("%*stotal\n", GAP, "");
    if (table->row_count < count)
        layout_paragraph(table->report->width, "", "%s of %s rows shown; --top 0 shows all.",
                         units_count(table->row_count).text, units_count(count).text);
}

void report_print_table(const Report *report) {
    const Grouping *grouping = &report->result.grouping;
    report_print_warnings(report);
    if (grouping->rows.count == 0) {
        puts("No blocks are selected.");
        return;
    }
    Table table = {.report = report, .row_count = MIN_OF(grouping->rows.count, report->top)};
    for (size_t index = 0; index < report->query.keys.count; index++)
        if (report->query.keys.items[index] != QUERY_KEY_STACK)
            table.keys.items[table.keys.count++] = report->query.keys.items[index];
    choose_columns(&table);
    choose_key_widths(&table);

    print_figures(&table, NULL);
    for (size_t index = 0; index < table.keys.count; index++)
        print_key(&table, index, query_key_name(table.keys.items[index]));
    putchar('\n');
    for (size_t index = 0; index < table.row_count && !ferror(stdout); index++)
        print_row(&table, &grouping->rows.items[index]);
    print_total(&table);
}
