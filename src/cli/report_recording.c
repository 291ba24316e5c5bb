// The head of a summary: what ran, what the tape holds, and who crashed.
#include "cli/report.h"

#include "cli/fields.h"
#include "cli/layout.h"

#include <inttypes.h>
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

// Lists the named heaps or the tags, if the tape has any.
static void print_annotations(const Report *report, QueryKey key, const char *title,
                              const char *advice) {
    const TapeCatalog *catalog = report->result->catalog;
    char list[256] = "";
    Map seen = {0};
    for (size_t lane = 0; lane < catalog->threads.count && seen.count <= MOST_NAMED_PROGRAMS;
         lane++) {
        const TapeThread *entry = &catalog->threads.items[lane];
        const char *name = key == QUERY_KEY_HEAP ? entry->heap : entry->tag;
        if (!name || entry->table != report->result->table || map_get(&seen, (uintptr_t)name))
            continue;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%.40s", used ? ", " : "",
                 seen.count < MOST_NAMED_PROGRAMS ? name : "...");
        map_set(&seen, (uintptr_t)name, 1);
    }
    if (seen.count > 0)
        layout_paragraph(report->width, title, "%s; %s", list, advice);
    map_free(&seen);
}

static void print_extent(const Report *report) {
    const TapeCatalog *catalog = report->result->catalog;
    const char *cause = catalog->settings.cause, *noun = report_noun(report);
    if (catalog->settings.extent == TAPE_RING)
        layout_paragraph(report->width, "Ring          ", "the last %s, saved %s%s",
                         units_time(catalog->duration - tape_start(report->tape).time).text,
                         cause ? "because " : "when recording ended", cause ? cause : "");
    else if (catalog->settings.extent == TAPE_LIVE)
        layout_paragraph(report->width, "Kept          ",
                         "the totals, and the %ss that were never freed (--live)", noun);
    else if (catalog->settings.extent == TAPE_SNAPSHOT)
        layout_paragraph(report->width, "Snapshot      ", "of the %ss that were alive at %s", noun,
                         units_time(catalog->duration).text);
}

static void print_other_tables(const Report *report) {
    const TapeCatalog *catalog = report->result->catalog;
    uint32_t tables = catalog->settings.tables;
    char list[128] = "";
    for (TapeTable table = 0; table < TAPE_TABLES; table++)
        if (tables >> table & 1 && table != report->result->table)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%s", *list ? ", " : "",
                     query_table_name(table));
    if (*list && tables >> TAPE_BLOCK_TABLES != 0 && !tape_catalog_lacks_history(catalog))
        layout_paragraph(report->width, "Other tables  ", "%s; see --table", list);
}

void report_print_recording(const Report *report) {
    const TapeCatalog *catalog = report->result->catalog;
    if (catalog->processes.count > 0) {
        fputs(COMMAND_LABEL, stdout);
        layout_print(catalog->processes.items[0].command, report->width - strlen(COMMAND_LABEL));
        putchar('\n');
    }
    char programs[256];
    name_programs(catalog, programs, sizeof programs);
    bool threads = !(catalog->lacks & TAPE_LACKS_THREADS);
    layout_paragraph(
        report->width, "Recorded      ", "%s, %s%s%s%s", units_time(catalog->duration).text,
        report_amount(catalog->processes.count, "process", "processes").text, programs,
        threads ? ", " : "",
        threads ? report_amount(tape_catalog_thread_count(catalog), "thread", "threads").text : "");
    print_extent(report);
    print_other_tables(report);
    if (!report->query->filter.labels[QUERY_KEY_HEAP] && report->result->table == TAPE_VM)
        print_annotations(report, QUERY_KEY_HEAP, "Kinds         ", "see --group-by heap");
    else if (!report->query->filter.labels[QUERY_KEY_HEAP])
        print_annotations(report, QUERY_KEY_HEAP, "Named heaps   ",
                          "all counted below; see --group-by heap");
    if (!report->query->filter.labels[QUERY_KEY_TAG])
        print_annotations(report, QUERY_KEY_TAG, "Tags          ", "see --group-by tag");
}

void report_print_crashes(const Report *report) {
    const TapeCatalog *catalog = report->result->catalog;
    size_t shown = MIN_OF(catalog->crashes.count, report->top);
    for (const TapeCrash *crash = catalog->crashes.items; shown-- > 0; crash++) {
        char *process = report_owner_name(report, QUERY_KEY_PROCESS,
                                          catalog->threads.items[crash->thread].process);
        char *thread = report_owner_name(report, QUERY_KEY_THREAD, crash->thread);
        char address[48] = "";
        if (crash->has_address)
            snprintf(address, sizeof address, " on address 0x%" PRIx64, crash->address);
        putchar('\n');
        layout_paragraph(report->width, "Crashed       ", "%s, at %s: %s%s, in thread %s", process,
                         units_time(crash->time).text, crash->cause, address, thread);
        if (crash->dump)
            layout_paragraph(report->width, "Dump          ", "%s", crash->dump);
        report_print_stack(report, crash->stack);
        free(process);
        free(thread);
    }
    if (catalog->crashes.count > report->top)
        layout_paragraph(report->width, "", "%s crashes in all; --top 0 shows all.",
                         units_count(catalog->crashes.count).text);
}

void report_print_json_crashes(const Report *report) {
    const TapeCatalog *catalog = report->result->catalog;
    fputs("  \"crashes\": [", stdout);
    for (size_t index = 0; index < catalog->crashes.count; index++) {
        const TapeCrash *crash = &catalog->crashes.items[index];
        const TapeThread *thread = &catalog->threads.items[crash->thread];
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, crash->address);
        Fields fields = {.format = FIELDS_JSON};
        fputs(index ? ", " : "", stdout);
        fields_begin(&fields);
        fields_number(&fields, "time_us", crash->time, true);
        fields_number(&fields, "pid", catalog->processes.items[thread->process].pid, true);
        fields_number(&fields, "tid", thread->tid, true);
        fields_text(&fields, "cause", crash->cause);
        fields_text(&fields, "address", crash->has_address ? address : NULL);
        fields_text(&fields, "dump", crash->dump);
        report_print_json_stack(report, "stack", crash->stack);
        fields_end(&fields);
    }
    puts("],");
}
