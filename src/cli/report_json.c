// The report as JSON, with a line for each row. docs/report.md lists the keys.
#include "cli/report.h"

#include "cli/json.h"

#include <inttypes.h>
#include <stdio.h>

static const char *boolean(bool value) {
    return value ? "true" : "false";
}

static void print_figures(const QueryFigures *figures) {
    for (QueryColumn column = 0; column < QUERY_COLUMN_COUNT; column++) {
        printf("%s\"%s\": ", column ? ", " : "", query_column_name(column));
        if (column == QUERY_IMPACT)
            printf("%" PRId64, (int64_t)figures->of[column]);
        else
            printf("%" PRIu64, figures->of[column]);
    }
}

static void print_call(const StackCall *call) {
    fputs("{\"function\": ", stdout);
    json_print_string(call->function);
    fputs(", \"file\": ", stdout);
    json_print_string(call->file);
    if (call->line)
        printf(", \"line\": %" PRIu32 ", \"module\": ", call->line);
    else
        fputs(", \"line\": null, \"module\": ", stdout);
    json_print_string(call->module);
    printf(", \"offset\": %" PRIu64 ", \"inlined\": %s}", call->offset, boolean(call->inlined));
}

static void print_stack(const TapeCatalog *catalog, uint32_t stack) {
    putchar('[');
    const char *separator = "";
    for (StackPosition at = {stack, 0}; stack_has_call(catalog, at);
         at = stack_caller(catalog, at)) {
        StackCall call = stack_call(catalog, at);
        fputs(separator, stdout);
        print_call(&call);
        separator = ", ";
    }
    StackEnding ending = stack_ending(catalog, stack);
    printf("], \"stack_cut\": %s, \"stack_unfinished\": %s", boolean(ending == STACK_CUT),
           boolean(ending == STACK_UNFINISHED));
}

static void print_identity(uint32_t id, const char *name) {
    printf("{\"id\": %" PRIu32 ", \"name\": ", id);
    json_print_string(name);
    putchar('}');
}

static void print_key(const QueryResult *result, const QueryRow *row, QueryKey key) {
    const TapeCatalog *catalog = result->catalog;
    uint32_t value = row->keys[key];
    printf(", \"%s\": ", query_key_name(key));
    if (key == QUERY_KEY_PROCESS)
        print_identity(catalog->processes.items[value].pid, catalog->processes.items[value].name);
    else if (key == QUERY_KEY_THREAD)
        print_identity(catalog->threads.items[value].tid, catalog->threads.items[value].name);
    else if (key == QUERY_KEY_STACK)
        print_stack(catalog, value);
    else
        json_print_string(grouping_label(&result->grouping, row, key));
}

static void print_rows(const Report *report) {
    const Grouping *grouping = &report->result.grouping;
    size_t count = MIN_OF(grouping->rows.count, report->top);
    fputs("  \"rows\": [", stdout);
    for (size_t index = 0; index < count && !ferror(stdout); index++) {
        const QueryRow *row = &grouping->rows.items[index];
        fputs(index ? ",\n    {" : "\n    {", stdout);
        print_figures(&row->figures);
        for (size_t key = 0; key < report->query.keys.count; key++)
            print_key(&report->result, row, report->query.keys.items[key]);
        putchar('}');
    }
    puts(count ? "\n  ]" : "]");
}

static void print_warnings(const QueryResult *result) {
    const TapeCatalog *catalog = result->catalog;
    fputs("  \"warnings\": [", stdout);
    for (size_t index = 0; index < catalog->warnings.count; index++) {
        fputs(index ? ", " : "", stdout);
        json_print_string(catalog->warnings.items[index].text);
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

static void print_recording(const QueryResult *result) {
    const TapeCatalog *catalog = result->catalog;
    fputs("  \"command\": ", stdout);
    json_print_string(catalog->processes.count ? catalog->processes.items[0].command : NULL);
    printf(",\n  \"duration_us\": %" PRIu64 ",\n", catalog->duration);
    printf("  \"processes\": %zu,\n", catalog->processes.count);
    printf("  \"threads\": %zu,\n", catalog->threads.count);
    printf("  \"unknown_frees\": %" PRIu64 ",\n", result->tally.unknown_frees);
    if (catalog->residents.count > 0)
        printf("  \"peak_resident\": %" PRIu64 ",\n", result->resident.peak);
    else
        puts("  \"peak_resident\": null,");
    printf("  \"peak_time_us\": %" PRIu64 ",\n", result->tally.heap.peak_time);
}

void report_print_json(const Report *report) {
    const QueryResult *result = &report->result;
    printf("{\n  \"complete\": %s,\n", boolean(tape_catalog_complete(result->catalog)));
    puts("  \"estimated\": false,");
    print_warnings(result);
    print_recording(result);
    fputs("  \"total\": {", stdout);
    print_figures(&result->tally.total);
    puts("},");
    print_rows(report);
    puts("}");
}
