#include "dump/blocks.h"

#include <string.h>

enum {
    CLOCK_SLACK = 5000000 // microseconds; a minidump's time is in whole seconds
};

typedef struct {
    const Dump *dump;
    const TapeCatalog *catalog;
    uint32_t process;
    uint64_t until; // the time of the crash
    const uint64_t *targets;
    size_t target_count;
    uint64_t lowest, highest;
    ARRAY_OF(DumpBlock) near; // the latest at each address that is near a target
    Map by_address;           // the index, plus 1
    TapeEvent last;           // of the faulting thread
    uint64_t last_address;
} Search;

static bool has_program(const TapeCatalog *catalog, const TapeModule *program) {
    for (size_t index = 0; index < catalog->modules.count; index++) {
        const TapeModule *module = &catalog->modules.items[index];
        if (module->build_id_size == program->build_id_size &&
            memcmp(module->build_id, program->build_id, program->build_id_size) == 0)
            return true;
    }
    return false;
}

static bool ran_then(const TapeCatalog *catalog, const TapeProcess *process, uint64_t time) {
    return time == 0 ||
           (time + CLOCK_SLACK >= catalog->started + process->start &&
            (process->end == TAPE_NEVER || time <= catalog->started + process->end + CLOCK_SLACK));
}

static bool find_process(const Dump *dump, const TapeCatalog *catalog, const char *path,
                         uint32_t *found, Error *error) {
    const char *lack = "it has no process with that id";
    for (size_t index = catalog->processes.count; index-- > 0;) {
        const TapeProcess *process = &catalog->processes.items[index];
        if (process->pid != dump->pid)
            continue;
        *found = (uint32_t)index;
        if (!ran_then(catalog, process, dump->time))
            lack = "its process with that id ran at another time";
        else if (dump->modules.count > 0 && !has_program(catalog, &dump->modules.items[0].file))
            lack = "it has recorded another program, or another build";
        else
            return true;
    }
    return error_set(error, "%s does not belong to this dump of process %u: %s.", path, dump->pid,
                     lack);
}

static bool is_near(const Search *search, uint64_t address, uint64_t size) {
    if (address + size + DUMP_NEAR < search->lowest || address - DUMP_NEAR > search->highest)
        return false;
    for (size_t index = 0; index < search->target_count; index++)
        if (search->targets[index] - address + DUMP_NEAR <= size + (uint64_t)2 * DUMP_NEAR)
            return true;
    return false;
}

static void note_allocation(Search *search, const TapeEvent *event, uint64_t address) {
    uint64_t size = event->size / MAX_OF(search->catalog->threads.items[event->thread].copies, 1);
    if (!is_near(search, address, size))
        return;
    if (map_get(&search->by_address, address) == 0) {
        ARRAY_PUSH(search->near, (DumpBlock){0});
        map_set(&search->by_address, address, (uint32_t)search->near.count);
    }
    search->near.items[map_get(&search->by_address, address) - 1] =
        (DumpBlock){.number = event->block,
                    .address = address,
                    .size = size,
                    .allocated = event->time,
                    .freed = TAPE_NEVER,
                    .stack = event->stack,
                    .thread = tape_catalog_thread(search->catalog, event->thread),
                    .freed_by = TAPE_NONE};
}

static DumpBlock *block_at(const Search *search, uint64_t address) {
    uint32_t place = map_get(&search->by_address, address);
    return place ? &search->near.items[place - 1] : NULL;
}

static void visit(void *context, const TapeEvent *event, uint64_t address) {
    Search *search = context;
    if (event->kind == TAPE_RELEASE || event->time > search->until)
        return;
    uint32_t actor = tape_catalog_thread(
        search->catalog, event->kind == TAPE_ALLOCATE ? event->thread : event->actor);
    const TapeThread *thread = &search->catalog->threads.items[actor];
    if (thread->process != search->process)
        return;
    if (thread->tid == search->dump->faulting_tid) {
        search->last = *event;
        search->last_address = address;
    }
    DumpBlock *block = event->kind == TAPE_FREE ? block_at(search, address) : NULL;
    if (event->kind == TAPE_ALLOCATE) {
        note_allocation(search, event, address);
    } else if (block && block->number == event->block) {
        block->freed = event->time;
        block->freed_by = actor;
    }
}

static bool is_live(const DumpBlock *block) {
    return block->freed == TAPE_NEVER;
}

// Of several, a live one, or else the latest.
static const DumpBlock *block_around(const Search *search, uint64_t address) {
    const DumpBlock *best = NULL;
    for (size_t index = 0; index < search->near.count; index++) {
        const DumpBlock *block = &search->near.items[index];
        if (address - block->address < block->size &&
            (!best ||
             (is_live(block) != is_live(best) ? is_live(block) : block->number > best->number)))
            best = block;
    }
    return best;
}

static uint64_t distance_to(const DumpBlock *block, uint64_t address, DumpRelation side) {
    return side == DUMP_AFTER ? address - (block->address + block->size) : block->address - address;
}

static const DumpBlock *live_neighbour(const Search *search, uint64_t address, DumpRelation side) {
    const DumpBlock *best = NULL;
    for (size_t index = 0; index < search->near.count; index++) {
        const DumpBlock *block = &search->near.items[index];
        uint64_t distance = distance_to(block, address, side);
        if (is_live(block) && distance <= DUMP_NEAR &&
            (!best || distance < distance_to(best, address, side)))
            best = block;
    }
    return best;
}

static void add(DumpBlocks *found, const DumpBlock *block, DumpRelation relation,
                uint64_t distance) {
    for (size_t index = 0; index < found->count; index++)
        if (found->blocks[index].number == block->number)
            return;
    if (found->count == DUMP_MAX_BLOCKS)
        return;
    found->blocks[found->count] = *block;
    found->blocks[found->count].relation = relation;
    found->blocks[found->count++].distance = distance;
}

static void place_address(const Search *search, uint64_t address, DumpBlocks *found) {
    const DumpBlock *around = block_around(search, address);
    if (around)
        add(found, around, DUMP_INSIDE, address - around->address);
    for (DumpRelation side = DUMP_AFTER; side <= DUMP_BEFORE && !(around && is_live(around));
         side++) {
        const DumpBlock *block = live_neighbour(search, address, side);
        if (block)
            add(found, block, side, distance_to(block, address, side));
    }
}

static bool is_suspect(const Search *search, uint64_t address) {
    for (size_t index = 0; index < search->target_count; index++)
        if (search->targets[index] == address)
            return true;
    return false;
}

static void try_suspect(const Search *search, uint64_t address, bool is_double, DumpBlocks *found) {
    const DumpBlock *block = block_at(search, address), *around = block_around(search, address);
    bool is_in_use = around && is_live(around);
    if (block && !is_live(block) && !is_in_use)
        add(found, block, DUMP_FREED_AGAIN, 0);
    else if (is_in_use && around->address != address && !is_double)
        add(found, around, DUMP_FREED_INSIDE, 0);
}

// A free is on the tape before the allocator gets the block, so it is the thread's last event. One
// that matches no live block has no address there, and the dump has to supply that.
static void find_culprit(const Search *search, DumpBlocks *found) {
    if (search->last.kind == TAPE_FREE && is_suspect(search, search->last_address)) {
        const DumpBlock *block = block_at(search, search->last_address);
        const DumpBlock *earlier = live_neighbour(search, search->last_address, DUMP_AFTER);
        if (block)
            add(found, block, DUMP_BEING_FREED, 0);
        if (block && earlier)
            add(found, earlier, DUMP_PRECEDES, 0);
    }
    const char *message = search->dump->message;
    bool is_double = message && strstr(message, "double free detected");
    for (size_t index = 0; search->last.kind == TAPE_UNKNOWN_FREE && found->count == 0 &&
                           index < search->target_count;
         index++)
        try_suspect(search, search->targets[index], is_double, found);
}

static void warn_of_limits(Dump *dump, const TapeCatalog *catalog, uint32_t process) {
    if (!(catalog->settings.tables & 1U << TAPE_HEAP))
        dump_warn(dump, "The tape has no heap table, so it knows no blocks.");
    else if (catalog->settings.sample_interval != 0)
        dump_warn(dump, "The tape has only a sample of the blocks, so it may lack this one.");
    if (catalog->settings.extent != TAPE_WHOLE)
        dump_warn(dump, "The tape lacks history, so it may not know a block that was freed.");
    if (!tape_catalog_complete(catalog, TAPE_HEAP))
        dump_warn(dump, "The tape is incomplete, so a block or its free may be missing.");
    if (catalog->processes.items[process].end == TAPE_NEVER &&
        dump->time > catalog->started + catalog->duration + CLOCK_SLACK)
        dump_warn(dump, "The tape ends before the dump, so its blocks may be out of date.");
}

static uint64_t time_of_crash(const TapeCatalog *catalog, uint32_t process) {
    for (size_t index = 0; index < catalog->crashes.count; index++)
        if (catalog->threads.items[catalog->crashes.items[index].thread].process == process)
            return catalog->crashes.items[index].time;
    return TAPE_NEVER;
}

bool dump_blocks_find(Dump *dump, Tape *tape, const char *path, const Progress *progress,
                      DumpBlocks *found, Error *error) {
    const TapeCatalog *catalog = tape_catalog(tape);
    *found = (DumpBlocks){0};
    if (!find_process(dump, catalog, path, &found->process, error))
        return false;
    if (!dump->has_address && !dump->is_heap_corruption)
        return true;
    Search search = {.dump = dump,
                     .catalog = catalog,
                     .process = found->process,
                     .until = time_of_crash(catalog, found->process),
                     .targets = dump->has_address ? &dump->address : dump->suspects.items,
                     .target_count = dump->has_address ? 1 : dump->suspects.count,
                     .lowest = UINT64_MAX};
    for (size_t index = 0; index < search.target_count; index++) {
        search.lowest = MIN_OF(search.lowest, search.targets[index]);
        search.highest = MAX_OF(search.highest, search.targets[index]);
    }
    tape_select(tape, TAPE_HEAP);
    tape_replay_addresses(tape, visit, &search, progress);
    if (dump->has_address)
        place_address(&search, dump->address, found);
    else
        find_culprit(&search, found);
    warn_of_limits(dump, catalog, found->process);
    free(search.near.items);
    map_free(&search.by_address);
    return true;
}
