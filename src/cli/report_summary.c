// The report without --group-by: what ran, the totals, the timelines and the top sites.
#include "cli/report.h"

#include "cli/layout.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_NAMED_PROGRAMS = 4
};

#define COMMAND_LABEL "Command       "

// " (make, cc1, as)", or nothing where all processes have one name.
static void name_programs(const TapeCatalog *catalog, char *out, size_t size) {
    const char *names[MOST_NAMED_PROGRAMS + 1];
    size_t count = 0;
    for (size_t index = 0; index < catalog->processes.count && count < COUNT_OF(names); index++) {
        const char *name = catalog->processes.items[index].name;
        size_t known = 0;
        while (known < count && strcmp(names[known], name) != 0)
            known++;
        if (known == count)
            names[count++] = name;
    }
    *out = '\0';
    for (size_t index = 0; count > 1 && index < count; index++) {
        size_t used = strlen(out);
        snprintf(out + used, size - used, "%s%.40s%s", index ? ", " : " (",
                 index < MOST_NAMED_PROGRAMS ? names[index] : "...", index + 1 == count ? ")" : "");
    }
}

static void print_recording(const Report *report) {
    const TapeCatalog *catalog = report->result.catalog;
    if (catalog->processes.count > 0) {
        fputs(COMMAND_LABEL, stdout);
        layout_print(catalog->processes.items[0].command, report->width - strlen(COMMAND_LABEL));
        putchar('\n');
    }
    char programs[256];
    name_programs(catalog, programs, sizeof programs);
    layout_paragraph(report->width, "Recorded      ", "%s, %s%s, %s",
                     units_time(catalog->duration).text,
                     report_amount(catalog->processes.count, "process", "processes").text, programs,
                     report_amount(catalog->threads.count, "thread", "threads").text);
    const char *blocks = report->query.filter.leaked ? "leaked blocks" : "blocks";
    if (report->stack_pattern)
        layout_paragraph(report->width, "Selected      ", "%s whose stack matches '%s'", blocks,
                         report->stack_pattern);
    else if (report->query.filter.leaked)
        layout_paragraph(report->width, "Selected      ", "%s", blocks);
}

static void print_heap_totals(const Report *report) {
    const Tally *tally = &report->result.tally;
    const uint64_t *total = tally->total.of;
    if (total[QUERY_COUNT] == 0) {
        bool filtered = report->stack_pattern || report->query.filter.leaked;
        layout_paragraph(report->width, "Allocations   ", "none %s",
                         filtered ? "selected" : "recorded");
        return;
    }
    layout_paragraph(report->width, "Allocations   ", "%s, of %s in all",
                     units_count(total[QUERY_COUNT]).text, units_size(total[QUERY_SIZE]).text);
    layout_paragraph(report->width, "Peak heap     ", "%s at %s",
                     units_size(total[QUERY_PEAK]).text, units_time(tally->heap.peak_time).text);
    if (total[QUERY_LEAKED_COUNT] == 0)
        layout_paragraph(report->width, "Leaked        ", "nothing");
    else
        layout_paragraph(report->width, "Leaked        ", "%s in %s, never freed",
                         units_size(total[QUERY_LEAKED]).text,
                         report_amount(total[QUERY_LEAKED_COUNT], "block", "blocks").text);
    if (!report->query.filter.leaked)
        layout_paragraph(report->width, "Short-lived   ", "%s (%s), freed within %d ms",
                         report_amount(total[QUERY_SHORT_LIVED], "block", "blocks").text,
                         report_percent(total[QUERY_SHORT_LIVED], total[QUERY_COUNT]).text,
                         TAPE_BRIEF_LIFETIME / 1000);
}

static void print_other_totals(const Report *report) {
    const QueryResult *result = &report->result;
    if (result->resident.peak > 0)
        layout_paragraph(report->width, "Peak resident ", "%s at %s%s",
                         units_size(result->resident.peak).text,
                         units_time(result->resident.peak_time).text,
                         result->catalog->processes.count > 1 ? ", all processes together" : "");
    if (result->tally.unknown_frees > 0)
        layout_paragraph(report->width, "Unknown frees ",
                         "%s, of blocks inherited or allocated before recording; in no total",
                         units_count(result->tally.unknown_frees).text);
}

static void print_rankings(Report *report) {
    static const QueryColumn usual[] = {QUERY_PEAK, QUERY_LEAKED, QUERY_COUNT, QUERY_SHORT_LIVED};
    // Among leaks alone, the peak and the calls would repeat these two.
    static const QueryColumn of_leaks[] = {QUERY_LEAKED, QUERY_LEAKED_COUNT};
    if (report->sorted)
        report_print_ranking(report, report->query.sort);
    else if (report->query.filter.leaked)
        for (size_t index = 0; index < COUNT_OF(of_leaks); index++)
            report_print_ranking(report, of_leaks[index]);
    else
        for (size_t index = 0; index < COUNT_OF(usual); index++)
            report_print_ranking(report, usual[index]);
}

void report_print_summary(Report *report) {
    report_print_warnings(report);
    print_recording(report);
    print_heap_totals(report);
    print_other_totals(report);
    report_print_charts(report);
    print_rankings(report);
    if (report->result.grouping.rows.count > 0 && !report->stack_pattern) {
        putchar('\n');
        layout_paragraph(report->width, "",
                         "For a site's whole stacks, add: --stack FUNCTION --group-by stack");
    }
}
