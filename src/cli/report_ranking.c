// One of the summary's lists of sites.
//
//     12.5 MiB  45%  Index::add  index.cpp:41  (via std::vector<>::push_back)
//                      from load (main.cpp:12) < main (main.cpp:30, 80%)
#include "cli/report.h"

#include "cli/layout.h"
#include "query/context.h"

#include <stdio.h>
#include <string.h>

enum {
    NEGLIGIBLE_PART = 10, // of a site, that may go through other callees unsaid
    PERCENT_WIDTH = 4
};

static const char *const titles[QUERY_COLUMN_COUNT] = {
    [QUERY_COUNT] = "Most allocation calls",
    [QUERY_SIZE] = "Most bytes allocated",
    [QUERY_IMPACT] = "Most bytes gained",
    [QUERY_PEAK] = "Most bytes held at the peak",
    [QUERY_LEAKED] = "Most bytes leaked",
    [QUERY_LEAKED_COUNT] = "Most blocks leaked",
    [QUERY_SHORT_LIVED] = "Most short-lived blocks",
    [QUERY_GROWTH] = "Growing: live bytes keep rising after start-up",
    [QUERY_RUNTIME] = "Most bytes kept by runtimes",
    [QUERY_RUNTIME_COUNT] = "Most blocks kept by runtimes",
    [QUERY_LATENCY] = "Most time in I/O",
};

// The figure that best completes a column's: the bytes of blocks, or the blocks of bytes.
static ReportAmount companion(const Report *report, const QueryFigures *figures,
                              QueryColumn column) {
    ReportAmount amount = {""};
    const uint64_t *of = figures->of;
    if (column == QUERY_LEAKED)
        amount = report_blocks(report, figures, QUERY_LEAKED_COUNT);
    else if ((column == QUERY_SIZE && report_table(report) != TAPE_TRACE) ||
             column == QUERY_LATENCY)
        amount = report_blocks(report, figures, QUERY_COUNT);
    else if (column == QUERY_COUNT && !report->difference && report_table(report) != TAPE_TRACE)
        snprintf(
            amount.text, sizeof amount.text, "%s each",
            query_table_figure(report_table(report), QUERY_SIZE, of[QUERY_SIZE] / of[QUERY_COUNT])
                .text);
    return amount;
}

// Drops namespaces from the front of a name until it fits. Returns NULL if it never does.
static const char *fitting_end(const char *name, size_t width) {
    while (name && strlen(name) > width) {
        name = strstr(name, "::");
        name = name ? name + 2 : NULL;
    }
    return name;
}

// Prints as much of `  (amount, via callee)` as fits. Either part may be missing.
static void print_aside(const char *amount, const char *callee, size_t room) {
    size_t fixed = strlen("  ()") + strlen(amount);
    if (fixed > room)
        return;
    const char *joint = *amount ? ", via " : "via ";
    size_t callee_room = room - MIN_OF(room, fixed + strlen(joint));
    callee = callee_room ? fitting_end(callee, callee_room) : NULL;
    if (!callee && !*amount)
        return;
    printf("  (%s", amount);
    if (callee) {
        fputs(joint, stdout);
        layout_print(callee, callee_room);
    }
    putchar(')');
}

static void print_site(const TapeCatalog *catalog, const Context *context, const char *amount,
                       size_t room) {
    StackCall site = stack_call(catalog, context->site);
    room -= report_print_call(&site, room);
    char *callee = NULL;
    if (stack_has_call(catalog, context->callee)) {
        StackCall call = stack_call(catalog, context->callee);
        char *name = report_call_name(&call);
        callee = context->callee_weight >= context->weight - context->weight / NEGLIGIBLE_PART
                     ? memory_copy_text(name)
                     : memory_format("%s for %s", name,
                                     report_percent(context->callee_weight, context->weight).text);
        free(name);
    }
    print_aside(amount, callee, room);
    putchar('\n');
    free(callee);
}

// A share is given where the paths part, as a part of the whole site's figure.
static char *caller_text(const TapeCatalog *catalog, const ContextCaller *caller, uint64_t nearer,
                         uint64_t whole) {
    StackCall call = stack_call(catalog, caller->position);
    char *name = report_call_name(&call), *place = report_call_place(&call);
    UnitsText share = report_percent(caller->weight, whole);
    bool shared = strcmp(share.text, report_percent(nearer, whole).text) != 0;
    bool placed = call.file && call.line;
    char *text = memory_format("%s%s%s%s%s%s%s", caller->after_gap ? "... " : "", name,
                               placed || shared ? " (" : "", placed ? place : "",
                               placed && shared ? ", " : "", shared ? share.text : "",
                               placed || shared ? ")" : "");
    char *printable = layout_fit(text, LAYOUT_UNLIMITED);
    free(name);
    free(place);
    free(text);
    return printable;
}

static void print_callers(const TapeCatalog *catalog, const Context *context, uint64_t whole,
                          size_t room) {
    uint64_t nearer = whole;
    for (size_t index = 0; index < context->caller_count; index++) {
        const char *joint = index ? " < " : "from ";
        char *text = caller_text(catalog, &context->callers[index], nearer, whole);
        bool fits = index == 0 || strlen(joint) + layout_columns(text) <= room;
        if (fits) {
            fputs(joint, stdout);
            room -= strlen(joint);
            room -= layout_print(text, room);
        }
        free(text);
        if (!fits)
            break;
        nearer = context->callers[index].weight;
    }
    putchar('\n');
}

// Some of the rows, which are sorted: from the first on, or from the last backwards.
typedef struct {
    const Report *report;
    QueryColumn column;
    bool losses;
    uint64_t whole; // the magnitudes of all that have the wanted sign
    size_t figure_width;
} Ranking;

static const QueryRow *row_at(const Ranking *ranking, size_t index) {
    const Grouping *grouping = &ranking->report->result->grouping;
    return &grouping->rows.items[ranking->losses ? grouping->rows.count - 1 - index : index];
}

static void print_row(const Ranking *ranking, const QueryRow *row) {
    const Report *report = ranking->report;
    const QueryResult *result = report->result;
    QueryColumn column = ranking->column;
    int indent =
        printf("  %*s %*s  ", (int)ranking->figure_width,
               report_figure(report, &row->figures, column).text, PERCENT_WIDTH,
               report_percent(query_magnitude(row->figures.of[column]), ranking->whole).text);
    size_t room = layout_rest(report->width, (size_t)MAX_OF(indent, 0));
    Context context = context_of_row(result, row, column);
    if (!stack_has_call(result->catalog, context.site)) {
        puts("(no stack)");
        return;
    }
    print_site(result->catalog, &context, companion(report, &row->figures, column).text, room);
    if (context.caller_count > 0) {
        printf("%*s", indent + 2, "");
        print_callers(result->catalog, &context, context.weight, room - 2);
    }
}

void report_print_ranking(const Report *report, QueryColumn column, const char *title,
                          bool losses) {
    Grouping *grouping = &report->result->grouping;
    grouping_sort(grouping, column);
    Ranking ranking = {report, column, losses, 0, strlen("1023 KiB")};
    size_t count = 0;
    for (; count < grouping->rows.count; count++) {
        const QueryFigures *figures = &row_at(&ranking, count)->figures;
        if (figures->of[column] == 0 || ((int64_t)figures->of[column] < 0) != losses)
            break;
        ranking.whole += query_magnitude(figures->of[column]);
        if (count < report->top)
            ranking.figure_width =
                MAX_OF(ranking.figure_width, strlen(report_figure(report, figures, column).text));
    }
    if (count == 0)
        return;
    size_t shown = MIN_OF(count, report->top);
    title = title ? title : titles[column];
    putchar('\n');
    if (shown < count)
        layout_paragraph(report->width, "", "%s (%zu of %s sites)", title, shown,
                         units_count(count).text);
    else
        layout_paragraph(report->width, "", "%s", title);
    for (size_t index = 0; index < shown; index++)
        print_row(&ranking, row_at(&ranking, index));
}
