// Call trees as text, one under each row. A sole child stays at its parent's depth.
//
//     12.0 MiB  main  main.c
//     8.00 MiB  ├─ load  main.c:20
//     8.00 MiB  │  parse  parser.c:7
//     4.00 MiB  └─ (3 others)
#include "cli/report_grid.h"

#include "cli/layout.h"
#include "query/tree.h"

#include <stdio.h>
#include <string.h>

enum {
    LEVEL_WIDTH = 3,
    MOST_LEVELS = 24,
    ROOM_FOR_CALLS = 56,
    LONGEST_RUN = 16, // of lines with the same figures; a longer one keeps only its ends
    RUN_END = 6
};

typedef struct {
    const char *joints[3]; // by TreeJoint, for a chain where its branch has further siblings
} Glyphs;

static const Glyphs lines_drawn = {{"│  ", "├─ ", "└─ "}}, letters = {{"|  ", "+- ", "`- "}};

typedef struct {
    const Grid *grid;
    const Glyphs *glyphs;
    size_t indent, room, levels; // the columns before and for a tree, and the levels that fit
    bool *continues;             // by depth: whether a further branch follows
    bool abridged;
} Drawing;

// Draws only the innermost levels of a line that is too deep. Returns the columns that are left.
static size_t print_joints(Drawing *drawing, size_t depth, TreeJoint joint) {
    if (joint != TREE_CHAIN)
        drawing->continues[depth] = joint == TREE_BRANCH;
    printf("%*s", (int)drawing->indent, "");
    for (size_t level = 1; level <= MIN_OF(depth, drawing->levels); level++) {
        size_t shown = level == drawing->levels ? depth : level;
        if (shown == depth && joint != TREE_CHAIN)
            fputs(drawing->glyphs->joints[joint], stdout);
        else
            fputs(drawing->continues[shown] ? drawing->glyphs->joints[TREE_CHAIN] : "   ", stdout);
    }
    size_t used = MIN_OF(depth, drawing->levels) * LEVEL_WIDTH;
    if (depth > drawing->levels)
        used += (size_t)printf("[%zu] ", depth);
    return layout_rest(drawing->room, used);
}

static void print_line(Drawing *drawing, const TreeLine *line) {
    grid_print_figures(drawing->grid, &line->figures);
    size_t room = print_joints(drawing, line->depth, line->joint);
    drawing->abridged |= line->others > 0;
    if (line->others > 1) {
        char text[64];
        snprintf(text, sizeof text, "(%s others)", units_count(line->others).text);
        layout_print(text, room);
    } else if (line->remark) {
        layout_print(line->remark, room);
    } else {
        const char *note = line->others ? "  ..." : line->recursive ? "  (recursive)" : "";
        note = room > 2 * strlen(note) + LEVEL_WIDTH ? note : "";
        report_print_call(&line->call, room - strlen(note));
        fputs(note, stdout);
    }
    putchar('\n');
}

static void print_omission(Drawing *drawing, size_t depth, size_t count) {
    printf("%*s", (int)(grid_figures_width(drawing->grid) - GRID_GAP), "");
    char text[64];
    snprintf(text, sizeof text, "(%s calls)", units_count(count).text);
    layout_print(text, print_joints(drawing, depth, TREE_CHAIN));
    putchar('\n');
    drawing->abridged = true;
}

static void print_tree(Drawing *drawing, const TreeLine *lines, size_t count) {
    bool whole = drawing->grid->report->top == SIZE_MAX;
    for (size_t start = 0, end; start < count && !ferror(stdout); start = end) {
        for (end = start + 1;
             end < count && lines[end].joint == TREE_CHAIN &&
             memcmp(&lines[end].figures, &lines[start].figures, sizeof lines->figures) == 0;)
            end++;
        for (size_t index = start; index < end; index++) {
            if (!whole && end - start > LONGEST_RUN && index == start + RUN_END) {
                print_omission(drawing, lines[index].depth, end - RUN_END - index);
                index = end - RUN_END;
            }
            print_line(drawing, &lines[index]);
        }
    }
}

// Returns a new array of where each row's lines start, and the last one's end.
static size_t *grow_trees(Grid *grid, TreeLines *lines) {
    const Report *report = grid->report;
    Tree *tree = tree_new(report->result, &(TreeShape){report->query->filter.focus, report->invert,
                                                       report->query->sort, report->top});
    size_t *starts = memory_zeroed(grid->rows.count + 1, sizeof *starts);
    for (size_t index = 0; index < grid->rows.count; index++) {
        tree_add_lines(tree, grid->rows.items[index], lines);
        starts[index + 1] = lines->count;
    }
    tree_free(tree);
    for (size_t index = 0; index < lines->count; index++)
        grid_widen(grid, &lines->items[index].figures);
    return starts;
}

void report_print_trees(const Report *report) {
    Grid grid;
    grid_init(&grid, report);
    TreeLines lines = {0};
    size_t *starts = grow_trees(&grid, &lines);
    grid_fit(&grid, ROOM_FOR_CALLS);
    bool grouped = grid.keys.count > 0;
    Drawing drawing = {.grid = &grid,
                       .glyphs = layout_has_unicode() ? &lines_drawn : &letters,
                       .indent = grouped ? 2 * GRID_GAP : GRID_GAP};
    drawing.room =
        layout_rest(report->width, grid_figures_width(&grid) + drawing.indent - GRID_GAP);
    drawing.continues = memory_zeroed(lines.count + 1, sizeof *drawing.continues);
    drawing.levels = MIN_OF(drawing.room / 2 / LEVEL_WIDTH, MOST_LEVELS);

    grid_print_figures(&grid, NULL);
    grid_print_keys(&grid, NULL, false);
    puts(grouped ? "" : report->invert ? "  function, then callers" : "  function, then callees");
    for (size_t index = 0; index < grid.rows.count; index++) {
        if (grouped) {
            grid_print_figures(&grid, &grid.rows.items[index]->figures);
            grid_print_keys(&grid, grid.rows.items[index], false);
            putchar('\n');
        }
        if (lines.items)
            print_tree(&drawing, lines.items + starts[index], starts[index + 1] - starts[index]);
        fputs(grouped ? "\n" : "", stdout);
    }
    grid_print_total(&grid);
    if (drawing.abridged)
        layout_paragraph(report->width, "",
                         "--top 0 shows every call; --focus FUNCTION starts there.");
    free(drawing.continues);
    free(starts);
    free(lines.items);
    grid_free(&grid);
}
