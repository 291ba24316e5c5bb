// The report without --group-by: what ran, the totals, the timelines and the top sites.
#include "cli/report.h"

#include "cli/layout.h"
#include "query/history.h"

#include <stdio.h>
#include <string.h>

// What a running program holds is no leak yet, and few programs unmap their memory at exit.
static bool speaks_of_leaks(const Report *report) {
    const TapeSettings *settings = &report->result->catalog->settings;
    return report->result->table == TAPE_HEAP && settings->extent != TAPE_SNAPSHOT &&
           !settings->cause;
}

// Whether what was never freed includes blocks that went away with an earlier process.
static bool has_ended_processes(const Report *report) {
    const TapeCatalog *catalog = report->result->catalog;
    if (catalog->processes.count == 1 || catalog->settings.extent == TAPE_SNAPSHOT)
        return false;
    for (size_t index = 0; index < catalog->processes.count; index++)
        if (catalog->processes.items[index].end != TAPE_NEVER)
            return true;
    return false;
}

static const char *leaks_label(const Report *report) {
    if (speaks_of_leaks(report))
        return "Leaked        ";
    if (!has_ended_processes(report))
        return "Alive at end  ";
    return report->result->table == TAPE_VM ? "Not unmapped  " : "Not freed     ";
}

static void print_leaks(const Report *report) {
    const QueryFigures *total = &report->result->tally.total, *suppressed = &report->suppressed;
    bool leaks = speaks_of_leaks(report);
    const char *label = leaks_label(report);
    const TapeCatalog *catalog = report->result->catalog;
    bool partial = catalog->ends_early && tape_catalog_lacks_history(catalog);
    if (total->of[QUERY_LEAKED_COUNT] == 0)
        layout_paragraph(report->width, label, "%s",
                         partial ? "unknown: the tape ends too early" : "nothing");
    else
        layout_paragraph(report->width, label, "%s%s in %s%s", partial ? "at least " : "",
                         units_size(total->of[QUERY_LEAKED]).text,
                         report_blocks(report, total, QUERY_LEAKED_COUNT).text,
                         leaks ? ", never freed" : "");
    if (total->of[QUERY_RUNTIME_COUNT] > 0)
        layout_paragraph(report->width, "Runtime's own ",
                         "%s in %s that the C and C++ runtimes keep until exit",
                         units_size(total->of[QUERY_RUNTIME]).text,
                         report_blocks(report, total, QUERY_RUNTIME_COUNT).text);
    if (report->query->filter.suppressions.count > 0)
        layout_paragraph(
            report->width, "Suppressed    ", "%s in %s; in no other figure",
            units_size(suppressed->of[QUERY_SIZE]).text,
            report_amount(suppressed->of[QUERY_COUNT], "leaked block", "leaked blocks").text);
}

static const char *peak_label(const Report *report) {
    return report->result->table == TAPE_VM ? "Peak mapped   " : "Peak heap     ";
}

static const char *count_label(const Report *report) {
    if (report->result->table == TAPE_VM)
        return "Mappings      ";
    return report_has_window(report) ? "Blocks alive  " : "Allocations   ";
}

static void print_totals_without_history(const Report *report) {
    HistoryTotals totals = history_totals(report->result->catalog, report->result->table);
    if (!report_has_selection(report) && totals.is_known)
        layout_paragraph(report->width, count_label(report), "%s, of %s in all",
                         units_count(totals.allocations).text, units_size(totals.bytes).text);
    if (!report_has_selection(report) && totals.has_peak)
        layout_paragraph(report->width, peak_label(report), "%s at %s",
                         units_size(totals.peak).text, units_time(totals.peak_time).text);
    print_leaks(report);
}

static void print_heap_totals(const Report *report) {
    const Tally *tally = &report->result->tally;
    const uint64_t *total = tally->total.of;
    bool window = report_has_window(report);
    const char *label = count_label(report);
    if (total[QUERY_COUNT] == 0) {
        layout_paragraph(report->width, label, "none %s",
                         window || report_has_filter(report) ? "selected" : "recorded");
        if (report->suppressed.of[QUERY_COUNT] > 0)
            print_leaks(report);
        return;
    }
    layout_paragraph(report->width, label, "%s, of %s in all", units_count(total[QUERY_COUNT]).text,
                     units_size(total[QUERY_SIZE]).text);
    layout_paragraph(report->width, peak_label(report), "%s at %s",
                     units_size(total[QUERY_PEAK]).text, units_time(tally->heap.peak_time).text);
    if (window)
        layout_paragraph(report->width, "Impact        ", "%s live bytes, over the window",
                         report_figure(report, &tally->total, QUERY_IMPACT).text);
    print_leaks(report);
    if (total[QUERY_GROWTH] > 0)
        layout_paragraph(report->width, "Growth        ", "%s, in stacks that keep rising",
                         report_figure(report, &tally->total, QUERY_GROWTH).text);
    if (!report->query->filter.leaked && report_knows(report, QUERY_SHORT_LIVED))
        layout_paragraph(report->width, "Short-lived   ", "%s (%s), freed within %d ms",
                         report_blocks(report, &tally->total, QUERY_SHORT_LIVED).text,
                         report_percent(total[QUERY_SHORT_LIVED], total[QUERY_COUNT]).text,
                         TAPE_BRIEF_LIFETIME / 1000);
}

static void print_other_totals(const Report *report) {
    const QueryResult *result = report->result;
    if (result->resident.peak > 0 && result->catalog->settings.extent == TAPE_SNAPSHOT)
        layout_paragraph(report->width, "Resident      ", "%s",
                         units_size(result->resident.peak).text);
    else if (result->resident.peak > 0)
        layout_paragraph(report->width, "Peak resident ", "%s at %s%s",
                         units_size(result->resident.peak).text,
                         units_time(result->resident.peak_time).text,
                         result->catalog->processes.count > 1 ? ", all processes together" : "");
    report_print_machine(report);
    if (result->tally.unknown_frees > 0)
        layout_paragraph(report->width, "Unknown frees ",
                         "%s, of blocks inherited or allocated before recording; in no total",
                         units_count(result->tally.unknown_frees).text);
}

static const char *unfreed_title(const Report *report, bool bytes) {
    bool mappings = report->result->table == TAPE_VM, ended = has_ended_processes(report);
    if (ended && mappings)
        return bytes ? "Most bytes not unmapped" : "Most mappings not unmapped";
    if (ended)
        return bytes ? "Most bytes not freed" : "Most blocks not freed";
    if (bytes)
        return "Most bytes alive at the end";
    return mappings ? "Most mappings alive at the end" : "Most blocks alive at the end";
}

// NULL where the column's own will do.
static const char *ranking_title(const Report *report, QueryColumn column) {
    bool mappings = report->result->table == TAPE_VM;
    bool only_alive = tape_catalog_lacks_history(report->result->catalog);
    bool alive = !speaks_of_leaks(report);
    if ((column == QUERY_LEAKED && alive) ||
        (only_alive && column >= QUERY_SIZE && column <= QUERY_PEAK))
        return unfreed_title(report, true);
    if ((column == QUERY_LEAKED_COUNT && alive) || (column == QUERY_COUNT && only_alive))
        return unfreed_title(report, false);
    if (column == QUERY_COUNT && (mappings || report_has_window(report)))
        return mappings ? "Most mappings" : "Most blocks";
    return column == QUERY_SHORT_LIVED && mappings ? "Most short-lived mappings" : NULL;
}

static void print_ranking(const Report *report, QueryColumn column) {
    if (report_knows(report, column))
        report_print_ranking(report, column, ranking_title(report, column), false);
    if (column == QUERY_IMPACT)
        report_print_ranking(report, column, "Most bytes released", true);
}

static void print_rankings(const Report *report) {
    if (report->sorted) {
        print_ranking(report, report->query->sort);
        return;
    }
    // Among leaks alone, the peak and the calls would repeat the bytes and blocks leaked.
    bool only_alive = tape_catalog_lacks_history(report->result->catalog);
    bool leaks = report->query->filter.leaked || only_alive;
    if (report_has_window(report) && !only_alive)
        print_ranking(report, QUERY_IMPACT);
    if (!leaks)
        print_ranking(report, QUERY_PEAK);
    print_ranking(report, QUERY_GROWTH);
    print_ranking(report, QUERY_LEAKED);
    print_ranking(report, leaks ? QUERY_LEAKED_COUNT : QUERY_COUNT);
    print_ranking(report, QUERY_SHORT_LIVED);
}

void report_print_summary(const Report *report) {
    report_print_recording(report);
    report_print_selection(report);
    if (tape_catalog_lacks_history(report->result->catalog))
        print_totals_without_history(report);
    else
        print_heap_totals(report);
    print_other_totals(report);
    report_print_crashes(report);
    report_print_charts(report);
    report_print_resident(report);
    report_print_heaps(report);
    print_rankings(report);
    if (report->result->grouping.rows.count > 0 && !report->query->filter.stack) {
        putchar('\n');
        layout_paragraph(report->width, "",
                         "For all of a site's callers, add: --focus FUNCTION --invert");
    }
}
