#include "excerpt/excerpt.h"

#include "excerpt/ring_replay.h"

typedef struct {
    CatalogCopy *copy;
    TapeTable table;
    uint64_t time;
    Map places;                 // by stack and lane: the index of a sum, plus 1
    ARRAY_OF(CensusBlock) sums; // each one's note counts its blocks
} Snapshot;

static void put_block(void *context, const CensusBlock *block) {
    Snapshot *snapshot = context;
    catalog_copy_block(snapshot->copy, snapshot->table, block);
}

static void add_to_sum(void *context, const CensusBlock *block) {
    Snapshot *snapshot = context;
    uint64_t key = (uint64_t)block->stack << 32 | block->thread;
    uint32_t place = map_get(&snapshot->places, key);
    uint32_t copies = snapshot->copy->from->threads.items[block->thread].copies;
    if (place == 0 || snapshot->sums.items[place - 1].note + copies >= UINT32_MAX) {
        ARRAY_PUSH(snapshot->sums, (CensusBlock){.stack = block->stack, .thread = block->thread});
        place = (uint32_t)snapshot->sums.count;
        map_set(&snapshot->places, key, place);
    }
    snapshot->sums.items[place - 1].size += block->size;
    snapshot->sums.items[place - 1].note += copies;
}

static void put_sums(Snapshot *snapshot, const Census *census) {
    CatalogCopy *copy = snapshot->copy;
    census_visit(census, add_to_sum, snapshot);
    Map lanes = {0}; // by the old lane and the count
    for (size_t index = 0; index < snapshot->sums.count; index++) {
        const CensusBlock *sum = &snapshot->sums.items[index];
        uint64_t key = sum->note << 32 | sum->thread;
        if (map_get(&lanes, key) == 0) {
            TapeThread lane = copy->from->threads.items[sum->thread];
            lane.base = catalog_copy_thread(copy, tape_catalog_thread(copy->from, sum->thread));
            lane.copies = (uint32_t)sum->note;
            map_set(&lanes, key, tape_writer_add_lane(copy->writer, &lane));
        }
        TapeEvent event = {
            .size = sum->size, .time = snapshot->time, .thread = map_get(&lanes, key)};
        event.stack = catalog_copy_stack(copy, sum->stack);
        tape_writer_allocate(copy->writer, snapshot->table, &event, 0);
    }
    map_free(&lanes);
    map_free(&snapshot->places);
    free(snapshot->sums.items);
}

static void put_snapshot(Excerpt *excerpt, CatalogCopy *copy) {
    for (size_t index = 0; index < excerpt->residents.count; index++) {
        TapeResident sample = excerpt->residents.items[index];
        sample.process = catalog_copy_process(copy, sample.process);
        if (sample.bytes > 0)
            tape_writer_resident(copy->writer, &sample);
    }
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        tape_writer_level(copy->writer, table, &excerpt->levels[table]);
        Snapshot snapshot = {.copy = copy, .table = table, .time = excerpt->time};
        if (excerpt->kind == EXCERPT_SUMS)
            put_sums(&snapshot, &excerpt->blocks[table]);
        else
            census_drain_in_order(&excerpt->blocks[table], put_block, &snapshot);
    }
}

// Only for a process that is on the new tape.
static void put_survey(CatalogCopy *copy, TapeSurvey survey) {
    if (copy->processes[survey.process] == 0)
        return;
    survey.process = catalog_copy_process(copy, survey.process);
    tape_writer_survey(copy->writer, &survey);
}

// Those of a ring, which the catalog has by now, and then the excerpt's own.
static void put_memory(const Excerpt *excerpt, CatalogCopy *copy) {
    const TapeCatalog *catalog = copy->from;
    uint64_t start = excerpt->ring.count > 0 ? excerpt->ring.items[0]->header.from : 0;
    uint64_t end = excerpt->surveys.count > 0 ? excerpt->surveys.items[0].time : TAPE_NEVER;
    for (size_t index = 0; index < catalog->surveys.count; index++)
        if (catalog->surveys.items[index].time >= start && catalog->surveys.items[index].time < end)
            put_survey(copy, catalog->surveys.items[index]);
    for (size_t index = 0; index < excerpt->surveys.count; index++)
        put_survey(copy, excerpt->surveys.items[index]);
    for (size_t index = 0; index < catalog->machine.count; index++)
        tape_writer_machine(copy->writer, &catalog->machine.items[index]);
    if (excerpt->machine.total != 0)
        tape_writer_machine(copy->writer, &excerpt->machine);
}

static void put_crashes(CatalogCopy *copy) {
    for (size_t index = 0; index < copy->from->crashes.count; index++) {
        TapeCrash crash = copy->from->crashes.items[index];
        if (crash.time > copy->end ||
            copy->processes[copy->from->threads.items[crash.thread].process] == 0)
            continue;
        crash.thread = catalog_copy_thread(copy, crash.thread);
        crash.stack = catalog_copy_stack(copy, crash.stack);
        tape_writer_crash(copy->writer, &crash);
    }
}

bool excerpt_write(Excerpt *excerpt, int descriptor, const char *path, Error *error) {
    TapeWriter *writer = tape_writer_open(descriptor, path, excerpt->started, error);
    if (!writer)
        return false;
    TapeCatalog catalog;
    archive_load_catalog(excerpt->archive, &catalog);
    TapeSettings settings = catalog.settings;
    settings.extent = excerpt->kind == EXCERPT_RING ? TAPE_RING : TAPE_SNAPSHOT;
    settings.cause = excerpt->cause;
    tape_writer_set_settings(writer, &settings);
    CatalogCopy copy;
    catalog_copy_begin(&copy, &catalog, writer, excerpt->time);
    if (excerpt->kind == EXCERPT_RING)
        ring_replay(excerpt, &catalog, &copy);
    else
        put_snapshot(excerpt, &copy);
    put_memory(excerpt, &copy);
    put_crashes(&copy);
    catalog_copy_end(&copy);
    tape_catalog_free(&catalog);
    return tape_writer_close(writer, excerpt->time, error);
}

void excerpt_free(Excerpt *excerpt) {
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        census_free(&excerpt->blocks[table]);
    if (excerpt->archive)
        archive_let_go(excerpt->archive, &excerpt->ring);
    free(excerpt->residents.items);
    free(excerpt->surveys.items);
    *excerpt = (Excerpt){0};
}
