// The summary's timelines: a column for each step, as high as the most that was held during it.
#include "cli/report.h"

#include "cli/layout.h"

#include <stdio.h>
#include <string.h>

enum {
    AXIS_WIDTH = 12,
    MOST_STEPS = 100,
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

static void print_chart(const Timeline *timeline, const char *name, size_t rows) {
    const Glyphs *glyphs = layout_has_unicode() ? &blocks : &letters;
    UnitsText peak = units_size(timeline->peak);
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
    UnitsText middle = units_time(timeline->duration / 2), end = units_time(timeline->duration);
    int to_middle = (int)(timeline->steps + strlen(middle.text)) / 2;
    printf("%*s0%*s%*s\n", AXIS_WIDTH, "", to_middle - 1, middle.text,
           (int)timeline->steps - to_middle, end.text);
}

void report_print_charts(const Report *report) {
    const Timeline *heap = &report->result.tally.heap, *resident = &report->result.resident;
    if (heap->peak == 0 && resident->peak == 0)
        return;
    putchar('\n');
    if (heap->peak > 0)
        print_chart(heap, "heap", HEAP_ROWS);
    if (heap->peak > 0 && resident->peak > 0)
        putchar('\n');
    if (resident->peak > 0)
        print_chart(resident, "resident", RESIDENT_ROWS);
    print_time_axis(heap);
}
