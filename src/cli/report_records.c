// Rows and single blocks as JSON or CSV, with a line for each. docs/report.md lists the fields.
#include "cli/report_blocks.h"

#include "base/buffer.h"
#include "cli/console.h"
#include "cli/fields.h"
#include "cli/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const Report *report;
    Fields fields;
    size_t count;
} Records;

// The line of names is written from a row or block of zeros, whose indices may lead nowhere.
static bool has_values(const Records *records) {
    return records->fields.format != FIELDS_CSV_NAMES;
}

// Spans hold no memory, so their impact and peak are zero. They lack the other columns of blocks.
static void put_figures(Records *records, const QueryFigures *figures, QueryColumn limit) {
    TapeTable table = report_table(records->report);
    for (QueryColumn column = 0; column < limit; column++) {
        bool applies = query_table_has_column(table, column);
        if (applies || column <= QUERY_PEAK)
            fields_signed(&records->fields, query_column_name(column), (int64_t)figures->of[column],
                          !applies || report_knows(records->report, column));
    }
}

static void print_json_call(const StackCall *call) {
    Fields fields = {.format = FIELDS_JSON};
    fields_begin(&fields);
    fields_text(&fields, "function", call->function);
    fields_text(&fields, "file", call->file);
    fields_number(&fields, "line", call->line, call->line != 0);
    fields_text(&fields, "module", call->module);
    fields_number(&fields, "offset", call->offset, true);
    fields_name(&fields, "inlined");
    fputs(json_boolean(call->inlined), stdout);
    fields_end(&fields);
}

static void print_json_calls(const TapeCatalog *catalog, const char *name, uint32_t stack) {
    putchar('[');
    const char *separator = "";
    for (StackPosition at = {stack, 0}; stack_has_call(catalog, at);
         at = stack_caller(catalog, at)) {
        StackCall call = stack_call(catalog, at);
        fputs(separator, stdout);
        print_json_call(&call);
        separator = ", ";
    }
    StackEnding ending = stack_ending(catalog, stack);
    printf("], \"%s_cut\": %s, \"%s_unfinished\": %s", name, json_boolean(ending == STACK_CUT),
           name, json_boolean(ending == STACK_UNFINISHED));
}

void report_print_json_stack(const Report *report, const char *name, uint32_t stack) {
    printf(", \"%s\": ", name);
    print_json_calls(report->result->catalog, name, stack);
}

static void put_csv_stack(Records *records, const char *field, uint32_t stack) {
    const TapeCatalog *catalog = records->report->result->catalog;
    Buffer text = {0};
    for (StackPosition at = {stack, 0}; stack_has_call(catalog, at);
         at = stack_caller(catalog, at)) {
        StackCall call = stack_call(catalog, at);
        char *name = grouping_call_label(&call, QUERY_KEY_FUNCTION, false);
        char *place = report_call_place(&call);
        char *part =
            memory_format(*place ? "%s%s [%s]" : "%s%s", text.size ? " <- " : "", name, place);
        buffer_append(&text, part);
        free(name);
        free(place);
        free(part);
    }
    buffer_put(&text, "", 1);
    fields_text(&records->fields, field, (const char *)text.bytes);
    buffer_free(&text);
}

// It is never the first field.
static void put_stack(Records *records, QueryKey key, uint32_t stack) {
    if (records->fields.format == FIELDS_JSON)
        report_print_json_stack(records->report, query_key_name(key), stack);
    else
        put_csv_stack(records, query_key_name(key), stack);
}

static void put_owner(Records *records, QueryKey key, uint32_t index) {
    const Report *report = records->report;
    uint64_t id = 0;
    bool has_id = has_values(records) && report_owner_id(report, key, index, &id);
    fields_begin_group(&records->fields, query_key_name(key));
    fields_number(&records->fields, "id", id, has_id);
    fields_text(&records->fields, "name",
                has_values(records) ? grouping_owner_name(report->result->catalog, key, index)
                                    : NULL);
    fields_end_group(&records->fields);
}

static void put_range(Records *records, QueryKey key, uint32_t class) {
    char name[32];
    snprintf(name, sizeof name, "%s_range", query_key_name(key));
    fields_begin_group(&records->fields, name);
    fields_number(&records->fields, "min", query_class_start(class), true);
    fields_number(&records->fields, "max", query_class_start(class + 1), true);
    fields_end_group(&records->fields);
}

static void put_key(Records *records, const QueryRow *row, QueryKey key) {
    uint32_t value = row->keys[key];
    if (key == QUERY_KEY_PROCESS || key == QUERY_KEY_THREAD)
        put_owner(records, key, value);
    else if (query_key_is_range(key))
        put_range(records, key, value);
    else if (key == QUERY_KEY_STACK || key == QUERY_KEY_WAKER_STACK)
        put_stack(records, key, value);
    else if (key == QUERY_KEY_TYPE)
        fields_text(&records->fields, "type", query_type_name((QueryType)value));
    else
        fields_text(&records->fields, query_key_name(key),
                    grouping_label(&records->report->result->grouping, row, key));
}

static void begin_record(Records *records) {
    if (records->fields.format == FIELDS_JSON)
        fputs(records->count++ ? ",\n    " : "\n    ", stdout);
    fields_begin(&records->fields);
}

static void put_row(Records *records, const QueryRow *row) {
    const QueryKeys *keys = &records->report->query->keys;
    begin_record(records);
    put_figures(records, &row->figures, QUERY_COLUMN_COUNT);
    for (size_t index = 0; index < keys->count; index++)
        put_key(records, row, keys->items[index]);
    fields_end(&records->fields);
}

static void put_origin(Records *records, uint32_t stack) {
    static const QueryKey keys[] = {QUERY_KEY_MODULE, QUERY_KEY_FUNCTION, QUERY_KEY_LINE};
    const QueryResult *result = records->report->result;
    StackPosition site = sites_of(&result->sites, stack);
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        char *label = grouping_site_label(result->catalog, site, keys[index], false);
        fields_text(&records->fields, query_key_name(keys[index]), label);
        free(label);
    }
    if (records->fields.format == FIELDS_JSON ||
        query_has_key(&records->report->query->keys, QUERY_KEY_STACK))
        put_stack(records, QUERY_KEY_STACK, stack);
}

static void put_history(Records *records, const QueryBlock *block) {
    Fields *fields = &records->fields;
    if (!(records->report->result->catalog->lacks & TAPE_LACKS_ADDRESSES)) {
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, block->address);
        fields_text(fields, "address", address);
    }
    fields_number(fields, "allocated_us", block->born, true);
    fields_number(fields, "freed_us", block->ended, block->freed_by != TAPE_NONE);
}

static void put_span_times(Records *records, const QueryBlock *span) {
    Fields *fields = &records->fields;
    TapeTable table = report_table(records->report);
    fields_number(fields, "start_us", span->born, true);
    fields_number(fields, "end_us", span->ended, true);
    if (table == TAPE_BLOCKED)
        fields_number(fields, "on_cpu_ns", span->detail, span->detail != 0);
    else if (query_table_has_column(table, QUERY_LATENCY))
        fields_number(fields, "error", span->detail, span->detail != 0);
}

static void put_labels(Records *records, uint32_t lane) {
    const TapeCatalog *catalog = records->report->result->catalog;
    for (QueryKey key = QUERY_FIRST_LABEL; key <= QUERY_LAST_LABEL; key++) {
        if (!query_table_has_key(report_table(records->report), key))
            continue;
        char *label = has_values(records) ? grouping_lane_label(catalog, lane, key) : NULL;
        fields_text(&records->fields, query_key_name(key), label);
        free(label);
    }
}

static bool put_block(void *context, const QueryBlock *block) {
    Records *records = context;
    Fields *fields = &records->fields;
    const TapeCatalog *catalog = records->report->result->catalog;
    TapeTable table = report_table(records->report);
    QueryFigures figures = blocks_figures(block);
    begin_record(records);
    put_figures(records, &figures, tape_table_has_spans(table) ? QUERY_COLUMN_COUNT : QUERY_GROWTH);
    fields_text(fields, "type", query_type_name(block->type));
    (tape_table_has_spans(table) ? put_span_times : put_history)(records, block);
    fields_number(fields, "lifetime_us", block->lifetime, true);
    put_owner(records, QUERY_KEY_PROCESS,
              has_values(records) ? catalog->threads.items[block->thread].process : 0);
    if (!(catalog->lacks & TAPE_LACKS_THREADS))
        put_owner(records, QUERY_KEY_THREAD, block->thread);
    put_labels(records, block->thread);
    put_origin(records, block->stack);
    if (table == TAPE_BLOCKED && fields->format == FIELDS_JSON)
        put_stack(records, QUERY_KEY_WAKER_STACK,
                  catalog->threads.items[block->thread].labels.waker_stack);
    fields_end(fields);
    return true;
}

static void put_all(Records *records) {
    const Report *report = records->report;
    const Grouping *grouping = &report->result->grouping;
    if (report->view == REPORT_BLOCKS) {
        report_walk_blocks(report, put_block, records);
        return;
    }
    size_t count = MIN_OF(grouping->rows.count, report->top);
    for (size_t index = 0; index < count && !ferror(stdout); index++)
        put_row(records, &grouping->rows.items[index]);
}

void report_print_json_total(const Report *report) {
    Records records = {.report = report, .fields.format = FIELDS_JSON};
    fields_begin(&records.fields);
    put_figures(&records, &report->result->tally.total, QUERY_COLUMN_COUNT);
    fields_end(&records.fields);
}

void report_print_json_rows(const Report *report) {
    Records records = {.report = report, .fields.format = FIELDS_JSON};
    putchar('[');
    put_all(&records);
    fputs(records.count ? "\n  ]" : "]", stdout);
}

void report_print_csv(const Report *report) {
    const TapeWarning *warning;
    for (size_t index = 0; (warning = query_next_warning(report->result, &index));)
        console_say("%s%s", warning->gap ? "these figures are incomplete: " : "", warning->text);
    if (query_sample_interval(report->result) != 0)
        console_say("these figures are estimates, from samples.");
    Records records = {.report = report, .fields.format = FIELDS_CSV_NAMES};
    if (report->view == REPORT_BLOCKS)
        put_block(&records, &(QueryBlock){0});
    else
        put_row(&records, &(QueryRow){0});
    records.fields.format = FIELDS_CSV;
    put_all(&records);
}
