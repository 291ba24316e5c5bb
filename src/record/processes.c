#include "record/ledger.h"

Process *processes_find(const Collector *collector, const Map *map, uint32_t key) {
    uint32_t index = key != 0 ? map_get(map, key) : 0;
    return index != 0 ? collector->processes.items[index - 1] : NULL;
}

void processes_visit_blocks(const Process *process, TapeTable table, CensusVisitor *visit,
                            void *context) {
    if (table == TAPE_VM) {
        regions_visit(&process->regions, visit, context);
        return;
    }
    live_table_visit(&process->blocks, visit, context);
    for (size_t index = 0; index < process->heaps.count; index++)
        live_table_visit(&process->heaps.items[index]->blocks, visit, context);
    for (size_t index = 0; index < process->system_heaps.all.count; index++)
        if (process->system_heaps.all.items[index]->blocks != &process->blocks)
            live_table_visit(process->system_heaps.all.items[index]->blocks, visit, context);
}

void processes_drain_blocks(Process *process, TapeTable table, CensusVisitor *visit,
                            void *context) {
    if (table == TAPE_VM) {
        regions_drain(&process->regions, visit, context);
        return;
    }
    live_table_drain(&process->blocks, visit, context);
    for (size_t index = 0; index < process->heaps.count; index++)
        live_table_drain(&process->heaps.items[index]->blocks, visit, context);
    for (size_t index = 0; index < process->system_heaps.all.count; index++)
        if (process->system_heaps.all.items[index]->blocks != &process->blocks)
            live_table_drain(process->system_heaps.all.items[index]->blocks, visit, context);
}

static void end(Collector *collector, Process *process) {
    saves_before_end(collector, process);
    residents_settle(collector, process);
    process->ended = true;
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        collector->ledgers[table].of_ended.count += process->allocated[table].count;
        collector->ledgers[table].of_ended.bytes += process->allocated[table].bytes;
    }
    size_t place = 0;
    while (collector->running.items[place] != process)
        place++;
    collector->running.items[place] = collector->running.items[--collector->running.count];
    ARRAY_PUSH(collector->ended, process);
    watch_close(&process->watch);
    process->generated.end = collector->clock.time + 1;
    modules_unmap(&collector->modules, &process->view.space, 0, UINT64_MAX);
    tape_writer_end_process(collector->writer, process->index, collector->clock.time);
    // A tape ends just before its last process goes away, with that one's blocks still live.
    if (collector->running.count == 0)
        collector->last = process;
    else
        ledger_release(collector, process);
}

static bool is_drained(Collector *collector, const Process *process) {
    for (size_t index = 0; index < process->readers.count; index++)
        if (!reader_is_drained(process->readers.items[index]))
            return false;
    merge_find_rings(collector);
    for (size_t index = 0; index < collector->rings.count; index++) {
        const Reader *reader = collector->rings.items[index];
        uint32_t key = reader && !reader->process ? reader_peek_process(reader) : 0;
        // One that only the kernel has told of may be about to report, under any key.
        if (key != 0 &&
            (key == process->identity.key || process->identity.key == PROCESS_UNREPORTED))
            return false;
    }
    return true;
}

// A process that leaves by _exit or a signal says nothing at its end, so its last record may be
// much older than that. Most likely it outlived its children.
static bool outlives_child(const Collector *collector, const Process *process) {
    for (size_t index = 0; !process->exiting && index < collector->running.count; index++) {
        const Process *other = collector->running.items[index];
        if (other->parent == process && other->watch.dead)
            return true;
    }
    return false;
}

void processes_try_end(Collector *collector, Process *process) {
    for (; process && process->watch.dead && !process->ended; process = process->parent) {
        if (!is_drained(collector, process) || outlives_child(collector, process))
            return;
        end(collector, process);
    }
}

static Process *find_parent(Collector *collector, const WireProcess *identity, bool *expected) {
    if (identity->forked_from != 0)
        return processes_find(collector, &collector->by_key, identity->forked_from);
    Process *starter = expectations_meet(collector, identity);
    *expected = starter != NULL;
    if (starter)
        return starter;
    // The C library starts some programs without the agent's knowledge.
    Process *before = processes_find(collector, &collector->by_pid, identity->pid);
    return before && !before->ended
               ? before
               : processes_find(collector, &collector->by_local_pid, identity->parent_pid);
}

static Process *add(Collector *collector, TapeProcess entry, const WireProcess *identity,
                    Process *parent) {
    Process *process = memory_zeroed(1, sizeof *process);
    entry.parent = parent ? parent->index : TAPE_NONE;
    process->index = tape_writer_add_process(collector->writer, &entry);
    process->parent = parent;
    process->identity = *identity;
    process->name = memory_copy_text(entry.name);
    process->added = collector->clock.time;
    process->watch.descriptor = -1;
    process->generated = (Generated){.pid = identity->pid, .local_pid = identity->local_pid};
    process->view.generated = &process->generated;
    ARRAY_PUSH(collector->processes, process);
    return process;
}

static void make_way(Collector *collector, uint32_t pid) {
    Process *before = processes_find(collector, &collector->by_pid, pid);
    if (before && !before->ended) {
        before->replaced = true;
        end(collector, before);
    }
    if (collector->last)
        ledger_release(collector, collector->last);
    collector->last = NULL;
}

static void run(Collector *collector, Process *process) {
    live_table_init(&process->blocks, collector->history, false, &collector->header->heartbeat);
    watch_open(&process->watch, process->identity.pid);
    ARRAY_PUSH(collector->running, process);
    map_set(&collector->by_pid, process->identity.pid, process->index + 1);
    residents_sample(collector, process);
}

Process *processes_start(Collector *collector, const WireProcess *identity, uint64_t stamp,
                         const char *name, const char *command) {
    Process *process = processes_find(collector, &collector->by_pid, identity->pid);
    // A forked child reports with its first event, which may come long after the kernel's.
    if (process && !process->ended && process->identity.key == PROCESS_UNREPORTED &&
        identity->forked_from != 0) {
        process->identity = *identity;
    } else {
        bool expected = false;
        Process *parent = find_parent(collector, identity, &expected);
        make_way(collector, identity->pid);
        TapeProcess entry = {.pid = identity->pid ? identity->pid : identity->local_pid,
                             .name = name,
                             .command = command,
                             .start = collector->clock.time};
        process = add(collector, entry, identity, parent);
        process->expected = expected;
        run(collector, process);
    }
    process->first_stamp = stamp;
    map_set(&collector->by_key, identity->key, process->index + 1);
    map_set(&collector->by_local_pid, identity->local_pid, process->index + 1);
    return process;
}

Process *processes_add_unreported(Collector *collector, TapeProcess entry, Process *parent,
                                  bool runs) {
    // The program that it has become may have reported already.
    const Process *later = processes_find(collector, &collector->by_pid, entry.pid);
    runs &= !later || later->ended || later->added <= entry.start || later->is_fed;
    if (runs)
        make_way(collector, entry.pid);
    Process *process =
        add(collector, entry, &(WireProcess){.key = PROCESS_UNREPORTED, .pid = entry.pid}, parent);
    process->ended = !runs;
    process->generated.end = runs ? 0 : collector->clock.time + 1;
    if (runs)
        run(collector, process);
    else if (entry.end != TAPE_NEVER)
        tape_writer_end_process(collector->writer, process->index, entry.end);
    return process;
}

static void free_tables(Process *process) {
    free(process->readers.items);
    free(process->view.space.items);
    map_free(&process->threads);
    process->readers = (__typeof__(process->readers)){0};
    process->view.space = (AddressSpace){0};
}

void processes_recycle_rings(Collector *collector) {
    for (size_t index = 0; index < collector->ended.count; index++) {
        Process *process = collector->ended.items[index];
        for (size_t ring = 0; ring < process->readers.count; ring++) {
            Reader *reader = process->readers.items[ring];
            collector->rings.items[reader->index] = NULL;
            arena_recycle(collector->arena, reader->index);
            reader_free(reader);
        }
        free_tables(process);
    }
    collector->ended.count = 0;
}

static void forget_block(void *context, const CensusBlock *block) {
    (void)context, (void)block;
}

void processes_free(Collector *collector) {
    for (size_t index = 0; index < collector->processes.count; index++) {
        Process *process = collector->processes.items[index];
        free_tables(process);
        live_table_free(&process->blocks);
        regions_drain(&process->regions, forget_block, NULL);
        annotations_forget_process(process);
        watch_close(&process->watch);
        free(process->name);
        free(process);
    }
    annotations_free(&collector->annotations);
    free(collector->processes.items);
    free(collector->running.items);
    free(collector->ended.items);
    map_free(&collector->by_key);
    map_free(&collector->by_pid);
    map_free(&collector->by_local_pid);
}
