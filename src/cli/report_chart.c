// The summary's timelines: a column for each step, as high as the most that was held during it.
#include "cli/report.h"

#include "cli/layout.h"
#include "query/history.h"

#include <stdio.h>
#include <string.h>

enum {
    AXIS_WIDTH = 12,
    MOST_STEPS = 100,
    MOST_NAMED_MARKS = 9,
    HEAP_ROWS = 5,
    RESIDENT_ROWS = 3,
    ROW_LEVELS = 8
};

typedef struct {
    const char *axis;
    const char *levels[ROW_LEVELS + 1];
} Glyphs;

static const Glyphs blocks = {"│", {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
static const Glyphs letters = {"|", {" ", "_", ".", ".", ":", ":", ":", "#", "#"}};

size_t report_chart_steps(size_t width) {
    return MIN_OF(width - AXIS_WIDTH, MOST_STEPS);
}

// In eighths of a row. Anything above zero shows.
static size_t height_of(const Timeline *timeline, size_t step, size_t rows) {
    double share = (double)timeline->highest[step] / (double)timeline->peak;
    size_t height = (size_t)(share * (double)(rows * ROW_LEVELS) + 0.5);
    return timeline->highest[step] ? MAX_OF(height, 1) : 0;
}

static void print_chart(const Timeline *timeline, UnitsText peak, const char *name, size_t rows) {
    const Glyphs *glyphs = layout_has_unicode() ? &blocks : &letters;
    for (size_t row = rows; row-- > 0;) {
        const char *label = row == rows - 1 ? peak.text : row == rows / 2 ? name : row ? "" : "0";
        printf("%*s %s", AXIS_WIDTH - 2, label, glyphs->axis);
        size_t floor = row * ROW_LEVELS, steps = timeline->steps;
        while (steps > 0 && height_of(timeline, steps - 1, rows) <= floor)
            steps--;
        for (size_t step = 0; step < steps; step++) {
            size_t height = height_of(timeline, step, rows);
            fputs(glyphs->levels[height > floor ? MIN_OF(height - floor, ROW_LEVELS) : 0], stdout);
        }
        putchar('\n');
    }
}

static void print_time_axis(const Timeline *timeline) {
    UnitsText start = timeline->start ? units_time(timeline->start) : (UnitsText){"0"};
    UnitsText middle = units_time(timeline->start + timeline->duration / 2);
    UnitsText end = units_time(timeline->start + timeline->duration);
    int to_middle = (int)(timeline->steps + strlen(middle.text)) / 2;
    printf("%*s%s%*s%*s\n", AXIS_WIDTH, "", start.text, to_middle - (int)strlen(start.text),
           middle.text, (int)timeline->steps - to_middle, end.text);
}

// Gives each label a digit, as far as they last, in order of first use.
static char mark_sign(const TapeMark *mark, const TapeMark **named, size_t *count) {
    size_t index = 0;
    while (index < *count && named[index]->label != mark->label)
        index++;
    if (index == MOST_NAMED_MARKS)
        return '+';
    if (index == *count)
        named[(*count)++] = mark;
    return (char)('1' + index);
}

static void print_legend(const Report *report, const TapeMark *const *named, size_t count,
                         const char *signs) {
    char legend[1024] = "";
    for (size_t index = 0; index < count; index++) {
        size_t used = strlen(legend);
        snprintf(legend + used, sizeof legend - used, "%s%zu %.64s (%s)", index ? ", " : "",
                 index + 1, named[index]->label,
                 units_time(named[index]->positions[TAPE_HEAP].time).text);
    }
    layout_paragraph(report->width, "            ", "%s%s%s", legend,
                     strchr(signs, '+') ? ", + another" : "",
                     strchr(signs, '*') ? ", * several" : "");
}

static void print_marks(const Report *report) {
    const TapeCatalog *catalog = report->result->catalog;
    const Tally *tally = &report->result->tally;
    const TapeMark *named[MOST_NAMED_MARKS];
    size_t count = 0, step = 0;
    char signs[MOST_STEPS + 1] = "";
    memset(signs, ' ', tally->heap.steps);
    for (size_t index = 0; index < catalog->marks.count; index++) {
        const TapeMark *mark = &catalog->marks.items[index];
        if (mark->positions[TAPE_HEAP].time < tally->window.from.time ||
            mark->positions[TAPE_HEAP].time > tally->window.to.time)
            continue;
        while (step + 1 < tally->heap.steps &&
               mark->positions[TAPE_HEAP].time >= timeline_end_of_step(&tally->heap, step))
            step++;
        char sign = mark_sign(mark, named, &count);
        signs[step] = (char)(signs[step] == ' ' || signs[step] == sign ? sign : '*');
    }
    if (count == 0)
        return;
    printf("%*s  %.*s\n", AXIS_WIDTH - 2, "marks", (int)step + 1, signs);
    print_legend(report, named, count, signs);
}

static void print_all(const Report *report, const Timeline *heap, const char *name) {
    const Timeline *resident = &report->result->resident;
    TapeTable table = report->result->table;
    bool has_resident = resident->peak > 0 && !tape_table_has_spans(table) &&
                        report->result->catalog->settings.extent != TAPE_SNAPSHOT;
    if (heap->peak == 0 && !has_resident)
        return;
    if (heap->peak > 0) {
        putchar('\n');
        if (heap == &report->result->tally.heap &&
            tape_catalog_lacks_history(report->result->catalog))
            layout_paragraph(report->width, "",
                             "When the bytes that are still alive were allocated");
        print_chart(heap,
                    tape_table_has_spans(table) ? query_table_rate(table, heap->peak)
                                                : units_size(heap->peak),
                    name, HEAP_ROWS);
    }
    if (has_resident) {
        putchar('\n');
        print_chart(resident, units_size(resident->peak), "resident", RESIDENT_ROWS);
    }
    print_time_axis(heap);
    print_marks(report);
}

void report_print_charts(const Report *report) {
    const QueryResult *result = report->result;
    static const char *const names[TAPE_TABLES] = {"heap", "mapped", "of a core", "waiting",
                                                   "I/O",  "disk",   "hits"};
    const char *name = names[result->table];
    if (result->catalog->settings.extent != TAPE_LIVE || report_has_selection(report)) {
        print_all(report, &result->tally.heap, name);
        return;
    }
    Timeline levels;
    timeline_init(&levels, 0, result->catalog->duration, result->tally.heap.steps);
    history_draw_levels(&levels, result->catalog, result->table);
    print_all(report, &levels, name);
    timeline_free(&levels);
}
