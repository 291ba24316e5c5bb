#include "tape/catalog_codec.h"
#include "tape/catalog_layout.h"

#include <string.h>

const char *catalog_read_text(Cursor *input, TapeCatalog *catalog) {
    Cursor text = cursor_sized(input);
    uint32_t number =
        string_pool_add(&catalog->strings, (const char *)text.next, cursor_left(&text));
    return string_pool_text(&catalog->strings, number);
}

// The empty text gives NULL.
static const char *read_optional_text(Cursor *input, TapeCatalog *catalog) {
    const char *text = catalog_read_text(input, catalog);
    return *text ? text : NULL;
}

static uint32_t read_index(Cursor *input, size_t count) {
    uint64_t index = cursor_varint(input);
    input->failed |= index >= count;
    return (uint32_t)index;
}

// Reads an index that is stored plus one, so that zero is TAPE_NONE.
static uint32_t read_optional_index(Cursor *input, size_t count) {
    return read_index(input, count + 1) - 1;
}

static uint64_t read_time(Cursor *input, TapeCatalog *catalog) {
    uint64_t time = cursor_varint(input);
    input->failed |= time > INT64_MAX;
    if (!input->failed)
        catalog->duration = MAX_OF(catalog->duration, time);
    return time;
}

static void read_module(Cursor *input, TapeCatalog *catalog) {
    TapeModule module = {.path = catalog_read_text(input, catalog)};
    Cursor build_id = cursor_sized(input);
    module.file_size = cursor_varint(input);
    module.modified = cursor_varint(input);
    input->failed |= cursor_left(&build_id) > TAPE_MAX_BUILD_ID;
    if (input->failed)
        return;
    module.build_id_size = (uint32_t)cursor_left(&build_id);
    memcpy(module.build_id, build_id.next, module.build_id_size);
    ARRAY_PUSH(catalog->modules, module);
}

static void read_process(Cursor *input, TapeCatalog *catalog) {
    TapeProcess process = {.pid = (uint32_t)cursor_varint(input), .end = TAPE_NEVER};
    process.parent = read_optional_index(input, catalog->processes.count);
    process.name = catalog_read_text(input, catalog);
    process.command = catalog_read_text(input, catalog);
    process.start = read_time(input, catalog);
    if (!input->failed)
        ARRAY_PUSH(catalog->processes, process);
}

static void read_thread(Cursor *input, TapeCatalog *catalog) {
    TapeThread thread = {.process = read_index(input, catalog->processes.count), .copies = 1};
    thread.tid = (uint32_t)cursor_varint(input);
    thread.name = catalog_read_text(input, catalog);
    if (!input->failed)
        ARRAY_PUSH(catalog->threads, thread);
}

static TapeLabels read_labels(Cursor *input, TapeCatalog *catalog) {
    TapeLabels labels = {.kind = read_optional_text(input, catalog)};
    labels.object = read_optional_text(input, catalog);
    labels.peer = read_optional_text(input, catalog);
    labels.waker = read_index(input, catalog->threads.count + 1);
    labels.waker_stack = read_index(input, UINT32_MAX);
    if (!input->failed && labels.waker != 0)
        labels.waker = tape_catalog_thread(catalog, labels.waker - 1) + 1;
    return labels;
}

static void read_lane(Cursor *input, TapeCatalog *catalog) {
    uint32_t thread = read_index(input, catalog->threads.count);
    if (input->failed)
        return;
    TapeThread lane = catalog->threads.items[thread];
    lane.is_lane = true;
    lane.base = tape_catalog_thread(catalog, thread);
    lane.heap = read_optional_text(input, catalog);
    lane.tag = read_optional_text(input, catalog);
    lane.copies = read_index(input, UINT32_MAX);
    lane.table = read_index(input, UINT32_MAX);
    bool has_labels = lane.table >= TAPE_BLOCK_TABLES && cursor_left(input) > 0;
    lane.labels = has_labels ? read_labels(input, catalog) : (TapeLabels){0};
    input->failed |= lane.copies == 0;
    if (!input->failed)
        ARRAY_PUSH(catalog->threads, lane);
}

static void read_thread_name(Cursor *input, TapeCatalog *catalog) {
    uint32_t thread = read_index(input, catalog->threads.count);
    const char *name = catalog_read_text(input, catalog);
    if (!input->failed)
        catalog->threads.items[thread].name = name;
}

static void read_process_end(Cursor *input, TapeCatalog *catalog) {
    uint32_t process = read_index(input, catalog->processes.count);
    uint64_t time = read_time(input, catalog);
    if (!input->failed)
        catalog->processes.items[process].end = time;
}

static void read_resident(Cursor *input, TapeCatalog *catalog) {
    TapeResident sample = {.process = read_index(input, catalog->processes.count)};
    sample.time = read_time(input, catalog);
    sample.bytes = cursor_varint(input);
    if (catalog->residents.count > 0)
        input->failed |= sample.time < catalog->residents.items[catalog->residents.count - 1].time;
    if (!input->failed)
        ARRAY_PUSH(catalog->residents, sample);
}

static void read_survey(Cursor *input, TapeCatalog *catalog) {
    TapeSurvey survey = {.process = read_index(input, catalog->processes.count)};
    survey.time = read_time(input, catalog);
    survey.limits = (uint32_t)cursor_varint(input);
    survey.requested = cursor_varint(input);
    survey.swapped = cursor_varint(input);
    survey.drift = cursor_varint(input);
    for (TapePart part = 0; part < TAPE_PARTS; part++)
        survey.parts[part] = cursor_varint(input);
    if (catalog->surveys.count > 0)
        input->failed |= survey.time < catalog->surveys.items[catalog->surveys.count - 1].time;
    if (!input->failed)
        ARRAY_PUSH(catalog->surveys, survey);
}

static void read_machine(Cursor *input, TapeCatalog *catalog) {
    TapeMachine sample = {.time = read_time(input, catalog)};
    sample.total = cursor_varint(input);
    sample.available = cursor_varint(input);
    sample.cached = cursor_varint(input);
    sample.free = cursor_varint(input);
    if (catalog->machine.count > 0)
        input->failed |= sample.time < catalog->machine.items[catalog->machine.count - 1].time;
    if (!input->failed)
        ARRAY_PUSH(catalog->machine, sample);
}

static void read_warning(Cursor *input, TapeCatalog *catalog) {
    TapeWarning warning = {.gap = cursor_varint(input) != 0};
    warning.text = catalog_read_text(input, catalog);
    warning.tables = cursor_left(input) > 0 ? (uint32_t)cursor_varint(input) : 0;
    if (!input->failed)
        tape_catalog_warn(catalog, warning);
}

static void read_crash(Cursor *input, TapeCatalog *catalog) {
    TapeCrash crash = {.thread = read_index(input, catalog->threads.count)};
    crash.stack = read_index(input, UINT32_MAX);
    crash.time = read_time(input, catalog);
    crash.cause = catalog_read_text(input, catalog);
    crash.dump = read_optional_text(input, catalog);
    crash.has_address = cursor_varint(input) != 0;
    crash.address = cursor_varint(input);
    if (!input->failed)
        ARRAY_PUSH(catalog->crashes, crash);
}

// `positions` starts as zero, or as earlier ones that none may lie before.
static void read_positions(Cursor *input, TapeCatalog *catalog,
                           TapePosition positions[TAPE_BLOCK_TABLES]) {
    uint64_t time = read_time(input, catalog), tables = cursor_varint(input);
    input->failed |= time < positions[TAPE_HEAP].time;
    for (uint64_t table = 0; table < MAX_OF(tables, TAPE_BLOCK_TABLES) && !input->failed; table++) {
        TapePosition position = {.time = time};
        position.event = table < tables ? cursor_varint(input) : 0;
        position.block = table < tables ? cursor_varint(input) : 0;
        if (table >= TAPE_BLOCK_TABLES)
            continue;
        input->failed |=
            position.event < positions[table].event || position.block < positions[table].block;
        positions[table] = position;
    }
}

static void read_mark(Cursor *input, TapeCatalog *catalog) {
    TapeMark mark = {0};
    if (catalog->marks.count > 0)
        mark = catalog->marks.items[catalog->marks.count - 1];
    mark.label = catalog_read_text(input, catalog);
    mark.process = read_index(input, catalog->processes.count);
    read_positions(input, catalog, mark.positions);
    if (!input->failed)
        ARRAY_PUSH(catalog->marks, mark);
}

static void read_history(Cursor *input, TapeCatalog *catalog) {
    read_positions(input, catalog, catalog->history);
}

static void read_settings(Cursor *input, TapeCatalog *catalog) {
    TapeSettings settings = {.tables = (uint32_t)cursor_varint(input)};
    settings.sample_interval = cursor_varint(input);
    settings.extent = (TapeExtent)read_index(input, TAPE_SNAPSHOT + 1);
    settings.cause = read_optional_text(input, catalog);
    if (!input->failed)
        catalog->settings = settings;
}

static void read_level(Cursor *input, TapeCatalog *catalog) {
    uint64_t table = cursor_varint(input);
    TapeLevel level = {.time = read_time(input, catalog)};
    level.live = cursor_varint(input);
    level.highest = level.live + cursor_varint(input);
    level.highest_time = level.time - cursor_varint(input);
    level.count = cursor_varint(input);
    level.bytes = cursor_varint(input);
    if (table >= TAPE_BLOCK_TABLES)
        return;
    size_t count = catalog->levels[table].count;
    input->failed |=
        level.highest_time > level.time ||
        (count > 0 && level.highest_time < catalog->levels[table].items[count - 1].time);
    if (!input->failed)
        ARRAY_PUSH(catalog->levels[table], level);
}

static void read_origin(Cursor *input, TapeCatalog *catalog) {
    catalog->origin = catalog_read_text(input, catalog);
    catalog->lacks = (uint32_t)cursor_varint(input);
}

static bool read_records(Cursor input, TapeCatalog *catalog) {
    static void (*const readers[])(Cursor *,
                                   TapeCatalog *) = {[RECORD_MODULE] = read_module,
                                                     [RECORD_PROCESS] = read_process,
                                                     [RECORD_THREAD] = read_thread,
                                                     [RECORD_THREAD_NAME] = read_thread_name,
                                                     [RECORD_PROCESS_END] = read_process_end,
                                                     [RECORD_RESIDENT] = read_resident,
                                                     [RECORD_WARNING] = read_warning,
                                                     [RECORD_MARK] = read_mark,
                                                     [RECORD_ORIGIN] = read_origin,
                                                     [RECORD_LANE] = read_lane,
                                                     [RECORD_SETTINGS] = read_settings,
                                                     [RECORD_HISTORY] = read_history,
                                                     [RECORD_LEVEL] = read_level,
                                                     [RECORD_SURVEY] = read_survey,
                                                     [RECORD_MACHINE] = read_machine,
                                                     [RECORD_CRASH] = read_crash};
    while (cursor_left(&input) > 0) {
        uint64_t kind = cursor_varint(&input);
        Cursor fields = cursor_sized(&input);
        if (!input.failed && kind < COUNT_OF(readers) && readers[kind])
            readers[kind](&fields, catalog);
        if (input.failed || fields.failed)
            return false;
    }
    return true;
}

static bool read_frames(Cursor input, TapeCatalog *catalog) {
    for (TapeFrame frame = {0}; cursor_left(&input) > 0;) {
        frame.module = read_optional_index(&input, catalog->modules.count);
        frame.offset += zigzag_decode(cursor_varint(&input));
        if (input.failed || catalog->frames.count >= TAPE_NONE)
            return false;
        ARRAY_PUSH(catalog->frames, frame);
    }
    return true;
}

static bool read_stacks(Cursor parents, Cursor leaves, size_t unused_frame, TapeCatalog *catalog) {
    while (cursor_left(&parents) > 0) {
        uint32_t distance = read_index(&parents, catalog->stacks.count);
        uint64_t leaf = cursor_varint(&leaves);
        uint64_t frame = leaf == 0 ? unused_frame : leaf - 1;
        unused_frame += leaf == 0;
        if (parents.failed || leaves.failed || frame >= catalog->frames.count ||
            catalog->stacks.count >= TAPE_NONE)
            return false;
        TapeStack stack = {(uint32_t)catalog->stacks.count - distance - 1, (uint32_t)frame};
        ARRAY_PUSH(catalog->stacks, stack);
    }
    return true;
}

// Records come before the stacks of their chunk, so those that they name are checked afterwards.
static bool check_stacks(TapeCatalog *catalog, size_t first_thread, size_t first_crash) {
    bool sound = true;
    for (size_t index = first_thread; index < catalog->threads.count; index++) {
        uint32_t *stack = &catalog->threads.items[index].labels.waker_stack;
        sound &= *stack < catalog->stacks.count;
        *stack = sound ? *stack : 0;
    }
    for (size_t index = first_crash; index < catalog->crashes.count; index++) {
        uint32_t *stack = &catalog->crashes.items[index].stack;
        sound &= *stack < catalog->stacks.count;
        *stack = sound ? *stack : 0;
    }
    return sound;
}

bool catalog_chunk_decode(const Chunk *chunk, TapeCatalog *catalog) {
    size_t first_frame = catalog->frames.count, first_thread = catalog->threads.count,
           first_crash = catalog->crashes.count;
    bool sound = read_records(chunk_part(chunk, CATALOG_RECORDS), catalog) &&
                 read_frames(chunk_part(chunk, CATALOG_FRAMES), catalog) &&
                 read_stacks(chunk_part(chunk, CATALOG_PARENTS), chunk_part(chunk, CATALOG_LEAVES),
                             first_frame, catalog);
    return check_stacks(catalog, first_thread, first_crash) && sound;
}
