// The heaps of Windows, each with its live and its committed bytes.
#include "cli/report.h"

#include "cli/fields.h"
#include "cli/layout.h"
#include "query/commits.h"

#include <stdio.h>

void report_print_heaps(const Report *report) {
    HeapCommits heaps = commits_find(report->tape, report->result);
    if (heaps.count > 0)
        printf("\nHeaps at %s\n  %9s  %9s  %4s\n", units_time(commits_time(report->result)).text,
               "committed", "live", "used");
    for (size_t index = 0; index < MIN_OF(heaps.count, report->top); index++) {
        const HeapCommit *heap = &heaps.items[index];
        int used =
            printf("  %9s  %9s  %4s  ", units_size(heap->committed).text,
                   units_size(heap->live).text, report_percent(heap->live, heap->committed).text);
        layout_print(heap->name, layout_rest(report->width, (size_t)MAX_OF(used, 0)));
        putchar('\n');
    }
    if (heaps.count > report->top)
        printf("  and %s more\n", units_count(heaps.count - report->top).text);
    free(heaps.items);
}

void report_print_json_heaps(const Report *report) {
    HeapCommits heaps = commits_find(report->tape, report->result);
    Fields fields = {.format = FIELDS_JSON};
    fputs("  \"heaps\": [", stdout);
    for (size_t index = 0; index < heaps.count; index++) {
        fputs(index ? ", " : "", stdout);
        fields_begin(&fields);
        fields_text(&fields, "heap", heaps.items[index].name);
        fields_number(&fields, "committed", heaps.items[index].committed, true);
        fields_number(&fields, "live", heaps.items[index].live, true);
        fields_end(&fields);
    }
    puts("],");
    free(heaps.items);
}
