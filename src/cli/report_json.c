// The answer as JSON, around its rows. docs/report.md lists the keys.
#include "cli/report.h"

#include "cli/fields.h"
#include "cli/json.h"
#include "query/history.h"

#include <inttypes.h>
#include <stdio.h>

static void print_warnings(const QueryResult *result) {
    const TapeCatalog *catalog = result->catalog;
    fputs("  \"warnings\": [", stdout);
    const TapeWarning *warning;
    for (size_t index = 0, count = 0; (warning = query_next_warning(result, &index)); count++) {
        fputs(count ? ", " : "", stdout);
        json_print_string(warning->text);
    }
    fputs("],\n  \"modules_without_symbols\": [", stdout);
    bool *lacking = query_modules_lacking_symbols(result);
    const char *separator = "";
    for (size_t index = 0; index < catalog->modules.count; index++) {
        if (lacking[index]) {
            fputs(separator, stdout);
            json_print_string(catalog->modules.items[index].path);
            separator = ", ";
        }
    }
    free(lacking);
    puts("],");
}

void report_print_json_start(const Report *report) {
    printf("{\n  \"complete\": %s,\n",
           json_boolean(tape_catalog_complete(report->result->catalog, report->result->table)));
    printf("  \"estimated\": %s,\n", json_boolean(query_sample_interval(report->result) != 0));
    print_warnings(report->result);
}

static void print_marks(const TapeCatalog *catalog) {
    fputs("  \"marks\": [", stdout);
    for (size_t index = 0; index < catalog->marks.count; index++) {
        fputs(index ? ", {\"label\": " : "{\"label\": ", stdout);
        json_print_string(catalog->marks.items[index].label);
        printf(", \"time_us\": %" PRIu64 "}",
               catalog->marks.items[index].positions[TAPE_HEAP].time);
    }
    puts("],");
}

static void print_tables(const TapeCatalog *catalog) {
    fputs("  \"tables\": [", stdout);
    const char *separator = "";
    for (TapeTable table = 0; table < TAPE_TABLES; table++) {
        if (catalog->settings.tables >> table & 1) {
            printf("%s\"%s\"", separator, query_table_name(table));
            separator = ", ";
        }
    }
    puts("],");
}

static void print_recorded(const QueryResult *result) {
    const TapeSettings *settings = &result->catalog->settings;
    HistoryTotals totals = history_totals(result->catalog, result->table);
    Fields fields = {.format = FIELDS_JSON};
    fputs("  \"recorded\": ", stdout);
    fields_begin(&fields);
    fields_text(&fields, "extent", tape_extent_name(settings->extent));
    fields_text(&fields, "cause", settings->cause);
    fields_number(&fields, "sample_interval", settings->sample_interval, settings->sample_interval);
    fields_number(&fields, "allocations", totals.allocations, totals.is_known);
    fields_number(&fields, "bytes", totals.bytes, totals.is_known);
    fields_number(&fields, "peak", totals.peak, totals.has_peak);
    fields_number(&fields, "peak_time_us", totals.peak_time, totals.has_peak);
    fields_end(&fields);
    puts(",");
}

void report_print_json_recording(const Report *report) {
    const QueryResult *result = report->result;
    const TapeCatalog *catalog = result->catalog;
    fputs("  \"command\": ", stdout);
    json_print_string(catalog->processes.count ? catalog->processes.items[0].command : NULL);
    printf(",\n  \"duration_us\": %" PRIu64 ",\n", catalog->duration);
    printf("  \"processes\": %zu,\n", catalog->processes.count);
    if (catalog->lacks & TAPE_LACKS_THREADS)
        puts("  \"threads\": null,");
    else
        printf("  \"threads\": %zu,\n", tape_catalog_thread_count(catalog));
    printf("  \"unknown_frees\": %" PRIu64 ",\n", result->tally.unknown_frees);
    if (catalog->residents.count > 0)
        printf("  \"peak_resident\": %" PRIu64 ",\n", result->resident.peak);
    else
        puts("  \"peak_resident\": null,");
    printf("  \"peak_time_us\": %" PRIu64 ",\n", result->tally.heap.peak_time);
    printf("  \"window\": {\"from_us\": %" PRIu64 ", \"to_us\": %" PRIu64 "},\n",
           result->tally.window.from.time, result->tally.window.to.time);
    printf("  \"suppressed\": {\"count\": %" PRIu64 ", \"size\": %" PRIu64 "},\n",
           report->suppressed.of[QUERY_COUNT], report->suppressed.of[QUERY_SIZE]);
    report_print_json_resident(report);
    print_recorded(result);
    report_print_json_heaps(report);
    print_tables(catalog);
    print_marks(catalog);
    report_print_json_crashes(report);
}

void report_print_json_end(const Report *report) {
    fputs("  \"total\": ", stdout);
    report_print_json_total(report);
    fputs(",\n  \"rows\": ", stdout);
    report_print_json_rows(report);
    puts("\n}");
}
