// The summary of a table of spans. Each of its lists is a query of its own, with the same filter.
#include "cli/report_request.h"

#include "cli/layout.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *title; // NULL if `print` has its own
    QueryKeys keys;
    ReportView view;
    QueryColumn sort;
    void (*print)(const Report *report);
} Part;

static void print_part(const Report *report, const Part *part) {
    Query query = *report->query;
    query.keys = part->keys;
    query.sort = part->sort;
    query.timeline_steps = 0;
    query.known_sites = &report->result->sites;
    QueryResult result;
    if (!query_run(report->tape, &query, &result, &(Error){{0}}))
        return;
    Report narrow = *report;
    narrow.query = &query;
    narrow.view = part->view;
    narrow.top = part->view == REPORT_HISTOGRAM ? SIZE_MAX : report->top;
    report_request_attach(&narrow, &result);
    if (part->title)
        printf("\n%s\n", part->title);
    part->print(&narrow);
    query_result_free(&result);
}

// A thread that waits for a condition, a semaphore or another's end is idle, and contends for
// nothing.
static bool is_idle_wait(const Report *report, uint32_t stack) {
    static const char *const words[] = {
        "pthread_cond_",      "pthread_clockjoin", "pthread_join",  "pthread_barrier",
        "sem_wait",           "sem_timedwait",     "sem_clockwait", "Condvar",
        "condition_variable", "ConditionVariable", "Parker"};
    const TapeCatalog *catalog = report->result->catalog;
    for (StackPosition at = {stack, 0}; stack_has_call(catalog, at);
         at = stack_caller(catalog, at)) {
        const char *function = stack_function(catalog, at);
        // A condition variable takes its mutex again, and may have to wait for that.
        if (function && strstr(function, "mutex"))
            return false;
        for (size_t index = 0; function && index < COUNT_OF(words); index++)
            if (strstr(function, words[index]))
                return true;
    }
    return false;
}

// A table without the rows that have no lock or no waker, whichever is the first key.
static void print_named(const Report *report, const char *title) {
    Grouping *grouping = &report->result->grouping;
    const TallyCell *cells = report->result->tally.cells.items;
    QueryFigures *total = &report->result->tally.total;
    size_t kept = 0;
    *total = (QueryFigures){{0}};
    for (size_t index = 0; index < grouping->rows.count; index++) {
        const QueryRow *row = &grouping->rows.items[index];
        const TapeLabels *labels =
            &report->result->catalog->threads.items[cells[row->first_cell].thread].labels;
        if (report->query->keys.items[0] == QUERY_KEY_LOCK
                ? !labels->object || is_idle_wait(report, cells[row->first_cell].stack)
                : !labels->waker)
            continue;
        query_figures_add(total, &row->figures);
        grouping->rows.items[kept++] = *row;
    }
    grouping->rows.count = kept;
    if (kept == 0)
        return;
    printf("\n%s\n", title);
    report_print_table(report);
}

static void print_locks(const Report *report) {
    print_named(report, "Most contended locks");
}

static void print_wakers(const Report *report) {
    print_named(report, "Who ended the waits");
}

static void print_table_of(const Report *report, const char *title, QueryKey key) {
    ReportView view = query_key_is_range(key) ? REPORT_HISTOGRAM : REPORT_TABLE;
    print_part(report, &(Part){title, {{key}, 1}, view, report->query->sort, report_print_table});
}

static void print_waits(const Report *report) {
    print_table_of(report, "Reasons", QUERY_KEY_REASON);
    report_print_ranking(report, QUERY_SIZE, "Most time waiting", false);
    print_part(report, &(Part){NULL,
                               {{QUERY_KEY_LOCK, QUERY_KEY_FUNCTION}, 2},
                               REPORT_TABLE,
                               QUERY_SIZE,
                               print_locks});
    print_part(report,
               &(Part){NULL, {{QUERY_KEY_WAKER}, 1}, REPORT_TABLE, QUERY_SIZE, print_wakers});
    report_print_chains(report);
    print_table_of(report, "Time off the CPU", QUERY_KEY_LIFETIME);
    print_table_of(report, "Waits, by the time on the CPU before each", QUERY_KEY_ON_CPU);
}

static void print_calls(const Report *report) {
    if (report_table(report) == TAPE_IO)
        print_part(report, &(Part){NULL,
                                   {{QUERY_KEY_FILE, QUERY_KEY_PEER, QUERY_KEY_CALL}, 3},
                                   REPORT_TABLE,
                                   QUERY_SIZE,
                                   report_print_traffic});
    else
        print_part(report, &(Part){"Devices",
                                   {{QUERY_KEY_DEVICE, QUERY_KEY_CALL}, 2},
                                   REPORT_TABLE,
                                   QUERY_SIZE,
                                   report_print_table});
    report_print_ranking(report, QUERY_SIZE, "Most bytes moved", false);
    report_print_ranking(report, QUERY_LATENCY, NULL, false);
    print_table_of(report, "Latency", QUERY_KEY_LIFETIME);
    print_part(report,
               &(Part){"Slowest", {{0}, 0}, REPORT_BLOCKS, QUERY_LATENCY, report_print_blocks});
}

static void print_lists(const Report *report) {
    TapeTable table = report_table(report);
    if (report->sorted) {
        report_print_ranking(report, report->query->sort, "Top sites", false);
    } else if (table == TAPE_CPU) {
        Report longer = *report;
        longer.top = report->top == SIZE_MAX ? SIZE_MAX : 2 * report->top;
        report_print_ranking(&longer, QUERY_SIZE, "Hottest functions", false);
        print_table_of(report, "Modules", QUERY_KEY_MODULE);
        print_table_of(report, "Threads", QUERY_KEY_THREAD);
    } else if (table == TAPE_BLOCKED) {
        print_waits(report);
    } else if (table == TAPE_TRACE) {
        print_table_of(report, "Tracepoints", QUERY_KEY_EVENT);
        report_print_ranking(report, QUERY_COUNT, "Most hits", false);
    } else {
        print_calls(report);
    }
}

static void print_totals(const Report *report) {
    const Tally *tally = &report->result->tally;
    TapeTable table = report_table(report);
    UnitsText size = report_figure(report, &tally->total, QUERY_SIZE);
    ReportAmount count = report_blocks(report, &tally->total, QUERY_COUNT);
    double seconds = (double)MAX_OF(tally->window.to.time - tally->window.from.time, 1) / 1e6;
    UnitsText rate = query_table_rate(
        table, (uint64_t)MIN_OF((double)tally->total.of[QUERY_SIZE] / seconds, 0x1p62));
    if (table == TAPE_CPU)
        layout_paragraph(report->width, "On the CPU    ", "%s in %s, or %s of a core", size.text,
                         count.text, rate.text);
    else if (table == TAPE_BLOCKED)
        layout_paragraph(
            report->width, "Waiting       ", "%s in %s, all threads together%s", size.text,
            count.text,
            report_has_window(report) && !report->query->filter.types
                ? "; one that reaches out of the window counts whole, unless you add --type AIFI"
                : "");
    else if (table == TAPE_TRACE)
        layout_paragraph(report->width, "Hits          ", "%s, or %s", size.text, rate.text);
    else
        layout_paragraph(report->width, "Moved         ", "%s in %s, which took %s together",
                         size.text, count.text,
                         report_figure(report, &tally->total, QUERY_LATENCY).text);
}

void report_print_span_summary(const Report *report) {
    report_print_recording(report);
    report_print_selection(report);
    print_totals(report);
    if (report->result->tally.cells.count == 0)
        return;
    report_print_charts(report);
    print_lists(report);
    putchar('\n');
    layout_paragraph(report->width, "", "For the call tree, add: --group-by stack");
}
