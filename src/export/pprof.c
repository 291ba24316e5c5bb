// pprof's profile.proto, gzipped. Protocol buffers allow fields in any order, so each string,
// function and location is written when a sample first needs it. A sample starts at its site,
// since pprof credits all to the first function.
//
//     field = | varint(number << 3 | 0) | varint |   or   | varint(number << 3 | 2) | size | bytes
//     |
#include "base/text.h"
#include "export/export.h"
#include "export/names.h"

// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_COMMENT, PROFILE_DEFAULT };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_FIRST_FLAG,
       MAPPING_LAST_FLAG = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };
// clang-format on

#define OF(table) (1U << TAPE_##table)
#define OF_BLOCKS (OF(HEAP) | OF(VM))

// Those of the CPU and of waits are named as in Go's profiles.
static const struct {
    const char *name, *unit;
    QueryColumn column;
    bool only_in_use;
    uint32_t tables;
} sample_types[] = {
    {"alloc_objects", "count", QUERY_COUNT, false, OF_BLOCKS},
    {"alloc_space", "bytes", QUERY_SIZE, false, OF_BLOCKS},
    {"inuse_objects", "count", QUERY_COUNT, true, OF_BLOCKS},
    {"inuse_space", "bytes", QUERY_SIZE, true, OF_BLOCKS},
    {"peak_space", "bytes", QUERY_PEAK, false, OF_BLOCKS},
    {"leaked_objects", "count", QUERY_LEAKED_COUNT, false, OF_BLOCKS},
    {"leaked_space", "bytes", QUERY_LEAKED, false, OF_BLOCKS},
    {"samples", "count", QUERY_COUNT, false, OF(CPU) | OF(TRACE)},
    {"cpu", "nanoseconds", QUERY_SIZE, false, OF(CPU)},
    {"contentions", "count", QUERY_COUNT, false, OF(BLOCKED)},
    {"delay", "nanoseconds", QUERY_SIZE, false, OF(BLOCKED)},
    {"calls", "count", QUERY_COUNT, false, OF(IO) | OF(DISK)},
    {"latency", "nanoseconds", QUERY_LATENCY, false, OF(IO) | OF(DISK)},
    {"space", "bytes", QUERY_SIZE, false, OF(IO) | OF(DISK)},
};

typedef struct {
    const TapeCatalog *catalog;
    const QueryResult *result;
    Stream *output;
    StringPool strings;
    Map functions; // by the strings of name and file
    Map locations; // by the call that each starts at
    Buffer field, sample, list, location;
} Writer;

// The other types would hide that the freed blocks are missing.
static bool has_type(const Writer *writer, size_t index) {
    return sample_types[index].tables >> writer->result->table & 1 &&
           (sample_types[index].only_in_use || !tape_catalog_lacks_history(writer->catalog));
}

static void add_number(Buffer *message, unsigned field, uint64_t value) {
    buffer_put_varint(message, field << 3);
    buffer_put_varint(message, value);
}

static void add_bytes(Buffer *message, unsigned field, const void *bytes, size_t size) {
    buffer_put_varint(message, field << 3 | 2);
    buffer_put_sized(message, bytes, size);
}

// Adds a message whose fields 1 and 2 are these numbers.
static void add_pair(Buffer *message, unsigned field, uint64_t first, uint64_t second) {
    uint8_t pair[2 * (1 + VARINT_MAX_BYTES)], *end = pair;
    end = varint_write(varint_write(end, 1 << 3), first);
    end = varint_write(varint_write(end, 2 << 3), second);
    add_bytes(message, field, pair, (size_t)(end - pair));
}

// Empties `inner`.
static void add_message(Buffer *message, unsigned field, Buffer *inner) {
    add_bytes(message, field, inner->bytes, inner->size);
    inner->size = 0;
}

// The profile itself is the output's buffer.
static Buffer *profile(Writer *writer) {
    if (writer->output->pending.size >= STREAM_FLUSH_SIZE)
        stream_flush(writer->output);
    return &writer->output->pending;
}

static uint32_t string_index(Writer *writer, const char *text) {
    size_t known = writer->strings.texts.count;
    uint32_t number = string_pool_add(&writer->strings, text, text ? strlen(text) : 0);
    if (number > known) {
        char *printable = text_printable(text ? text : "");
        add_bytes(profile(writer), PROFILE_STRING, printable, strlen(printable));
        free(printable);
    }
    return number - 1;
}

static uint32_t function_id(Writer *writer, const char *function, const char *path) {
    uint32_t name = string_index(writer, function), file = string_index(writer, path);
    uint64_t key = (uint64_t)name << 32 | file;
    uint32_t id = map_get(&writer->functions, key);
    if (id != 0)
        return id;
    id = (uint32_t)writer->functions.count + 1;
    map_set(&writer->functions, key, id);
    add_number(&writer->field, FUNCTION_ID, id);
    add_number(&writer->field, FUNCTION_NAME, name);
    add_number(&writer->field, FUNCTION_SYSTEM_NAME, name);
    add_number(&writer->field, FUNCTION_FILE, file);
    add_message(profile(writer), PROFILE_FUNCTION, &writer->field);
    return id;
}

static void add_lines(Writer *writer, StackPosition position) {
    const TapeFrame *frame = stack_frame(writer->catalog, position.stack);
    if (frame->module != TAPE_NONE)
        add_number(&writer->location, LOCATION_MAPPING, frame->module + 1);
    add_number(&writer->location, LOCATION_ADDRESS, frame->offset);
    do {
        StackCall call = stack_call(writer->catalog, position);
        char *name = names_call(&call);
        add_pair(&writer->location, LOCATION_LINE, function_id(writer, name, call.file), call.line);
        free(name);
    } while (++position.symbol < frame->symbol_count);
}

static uint32_t location_id(Writer *writer, StackPosition position) {
    const TapeCatalog *catalog = writer->catalog;
    uint64_t key = position.stack ? stack_call_id(catalog, position) : UINT64_MAX;
    uint32_t id = map_get(&writer->locations, key);
    if (id != 0)
        return id;
    id = (uint32_t)writer->locations.count + 1;
    map_set(&writer->locations, key, id);
    add_number(&writer->location, LOCATION_ID, id);
    if (stack_has_call(catalog, position)) {
        add_lines(writer, position);
    } else {
        const char *name = position.stack
                               ? names_ending(catalog->stacks.items[position.stack].frame)
                               : NAMES_NO_STACK;
        add_pair(&writer->location, LOCATION_LINE, function_id(writer, name, NULL), 0);
    }
    add_message(profile(writer), PROFILE_LOCATION, &writer->location);
    return id;
}

static void add_label(Writer *writer, const char *key, const char *text) {
    uint32_t key_index = string_index(writer, key), text_index = string_index(writer, text);
    if (text_index != 0)
        add_pair(&writer->sample, SAMPLE_LABEL, key_index, text_index);
}

static void put_sample(Writer *writer, const TallyCell *cell, bool in_use) {
    const TapeCatalog *catalog = writer->catalog;
    StackPosition position = tape_table_has_spans(writer->result->table)
                                 ? (StackPosition){cell->stack, 0}
                                 : sites_of(&writer->result->sites, cell->stack);
    do {
        buffer_put_varint(&writer->list, location_id(writer, position));
        if (position.stack != 0)
            position = (StackPosition){catalog->stacks.items[position.stack].parent, 0};
    } while (position.stack != 0);
    add_message(&writer->sample, SAMPLE_LOCATIONS, &writer->list);
    for (size_t index = 0; index < COUNT_OF(sample_types); index++)
        if (has_type(writer, index))
            buffer_put_varint(&writer->list, in_use || !sample_types[index].only_in_use
                                                 ? cell->figures.of[sample_types[index].column]
                                                 : 0);
    add_message(&writer->sample, SAMPLE_VALUES, &writer->list);
    const TapeThread *thread = &catalog->threads.items[cell->thread];
    add_label(writer, "process", catalog->processes.items[thread->process].name);
    add_message(profile(writer), PROFILE_SAMPLE, &writer->sample);
}

static void put_mapping(Writer *writer, uint32_t index) {
    const TapeModule *module = &writer->catalog->modules.items[index];
    char build_id[2 * TAPE_MAX_BUILD_ID + 1];
    names_build_id(module, build_id);
    add_number(&writer->field, MAPPING_ID, index + 1);
    add_number(&writer->field, MAPPING_LIMIT, INT64_MAX);
    add_number(&writer->field, MAPPING_FILE, string_index(writer, module->path));
    add_number(&writer->field, MAPPING_BUILD_ID, string_index(writer, build_id));
    // Says that the symbols are here, so pprof does not look for the file.
    for (unsigned flag = MAPPING_FIRST_FLAG; flag <= MAPPING_LAST_FLAG; flag++)
        add_number(&writer->field, flag, 1);
    add_message(profile(writer), PROFILE_MAPPING, &writer->field);
}

// Without history, a profile is of one moment, as Go's heap profiles are. Scrapers file it there.
static void put_times(Writer *writer, const Window *window) {
    const TapeCatalog *catalog = writer->catalog;
    bool is_moment = tape_catalog_lacks_history(catalog);
    uint64_t time = is_moment ? window->to.time : window->from.time;
    if (catalog->started != 0)
        add_number(profile(writer), PROFILE_TIME, (catalog->started + time) * 1000);
    if (!is_moment || window->from.time > 0)
        add_number(profile(writer), PROFILE_DURATION, (window->to.time - window->from.time) * 1000);
}

// Scrapers tell the kind of a profile by its period's type.
static void put_period(Writer *writer, uint64_t sample_interval) {
    size_t last = COUNT_OF(sample_types) - 1; // which is "space"
    while (tape_table_has_spans(writer->result->table) && !has_type(writer, last))
        last--;
    uint32_t name = string_index(writer, sample_types[last].name),
             unit = string_index(writer, sample_types[last].unit);
    add_pair(profile(writer), PROFILE_PERIOD_TYPE, name, unit);
    add_number(profile(writer), PROFILE_PERIOD, MAX_OF(sample_interval, 1));
}

static void put_header(Writer *writer, const Window *window) {
    const TapeCatalog *catalog = writer->catalog;
    string_index(writer, "");
    for (size_t index = 0; index < COUNT_OF(sample_types); index++) {
        if (!has_type(writer, index))
            continue;
        uint32_t name = string_index(writer, sample_types[index].name);
        uint32_t unit = string_index(writer, sample_types[index].unit);
        add_pair(profile(writer), PROFILE_SAMPLE_TYPE, name, unit);
    }
    // Otherwise it is the last.
    if (!tape_table_has_spans(writer->result->table)) {
        uint32_t default_type = string_index(
            writer, tape_catalog_lacks_history(catalog) ? "inuse_space" : "alloc_space");
        add_number(profile(writer), PROFILE_DEFAULT, default_type);
    }
    put_times(writer, window);
    const TapeWarning *warning;
    for (size_t index = 0; (warning = query_next_warning(writer->result, &index));) {
        uint32_t comment = string_index(writer, warning->text);
        add_number(profile(writer), PROFILE_COMMENT, comment);
    }
    for (uint32_t index = 0; index < catalog->modules.count; index++)
        put_mapping(writer, index);
}

static bool write_pprof(Export *export, Error *error) {
    (void)error;
    const Tally *tally = &export->result->tally;
    Writer writer = {
        .catalog = export->catalog, .output = &export->output, .result = export->result};
    put_header(&writer, &tally->window);
    put_period(&writer, query_sample_interval(export->result));
    if (query_sample_interval(export->result) != 0) {
        uint32_t comment = string_index(&writer, "These figures are estimates, from samples.");
        add_number(profile(&writer), PROFILE_COMMENT, comment);
    }
    for (size_t index = 0; index < tally->cells.count && !export->output.failure; index++) {
        const TallyCell *cell = &tally->cells.items[index];
        put_sample(&writer, cell, export->query->filter.at || !(cell->type & QUERY_FREED_INSIDE));
        progress_report(&export->progress, (double)index / (double)tally->cells.count);
    }
    string_pool_free(&writer.strings);
    map_free(&writer.functions);
    map_free(&writer.locations);
    Buffer *buffers[] = {&writer.field, &writer.sample, &writer.list, &writer.location};
    for (size_t index = 0; index < COUNT_OF(buffers); index++)
        buffer_free(buffers[index]);
    return true;
}

void export_pprof_to_memory(const Query *query, const QueryResult *result, Buffer *profile) {
    Export export = {.catalog = result->catalog, .query = query, .result = result};
    stream_open(&export.output, -1, STREAM_GZIP);
    export.output.memory = profile;
    write_pprof(&export, NULL);
    stream_close(&export.output);
}

static StreamPacking always_gzip(const char *path) {
    (void)path;
    return STREAM_GZIP;
}

const ExportFormat export_pprof = {
    .name = "pprof",
    .keys = {{QUERY_KEY_TYPE, QUERY_KEY_PROCESS, QUERY_KEY_STACK}, 3},
    .packing = always_gzip,
    .write = write_pprof};
