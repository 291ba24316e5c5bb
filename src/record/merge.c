// The collector's hot path.
#include "record/state.h"

#define NO_STAMP UINT64_MAX

void merge_find_rings(Collector *collector) {
    WireHeader *header = collector->header;
    uint32_t taken = header->rings_taken, used = header->rings_used;
    if (taken == collector->rings_taken)
        return;
    collector->rings_taken = taken;
    while (collector->rings.count < MIN_OF(used, arena_ring_count(collector->arena)))
        ARRAY_PUSH(collector->rings, NULL);
    for (uint32_t index = 0; index < collector->rings.count; index++) {
        if (collector->rings.items[index] || header->rings[index] == WIRE_RING_FREE)
            continue;
        WireRing *ring = arena_ring(collector->arena, index);
        if (ring)
            collector->rings.items[index] = reader_new(ring, index);
        else
            warnings_add(&collector->warnings, "Events of a thread are missing: heaptape had no "
                                               "address space left for its buffer.");
    }
}

static ALWAYS_INLINE void write_free(Collector *collector, const LiveBlock *block, uint64_t time,
                                     uint32_t actor) {
    TapeEvent event = {block->block,  block->size, time,      block->stack,
                       block->thread, actor,       TAPE_FREE, false};
    tape_writer_free(collector->writer, &event, block->address);
    collector->totals.live_bytes -= block->size;
}

// An address is given out while it seems live: another thread's realloc has freed it, and has
// not yet returned.
static NEVER_INLINE void free_for_reuse(Collector *collector, const Reader *reader,
                                        const LiveBlock *block, uint64_t time) {
    const Process *process = reader->process;
    for (size_t index = 0; index < process->readers.count; index++) {
        const Reader *other = process->readers.items[index];
        for (size_t level = 0; level < MIN_OF(other->resize_count, READER_MOST_RESIZES); level++) {
            if (other->resizes[level].block == block->block) {
                write_free(collector, block, time, other->thread);
                return;
            }
        }
    }
    write_free(collector, block, time, reader->thread);
    warnings_add(&collector->warnings,
                 "%s frees blocks in a way that heaptape cannot see. Such a block counts as live "
                 "until its address is used again.",
                 process->name);
}

static ALWAYS_INLINE bool apply_allocate(Collector *collector, Reader *reader,
                                         const uint64_t *record, size_t added, uint64_t time,
                                         LiveTable *blocks, uint32_t lane) {
    uint64_t address = record[1];
    size_t kept = (size_t)(record[3] >> 32), depth = kept + added;
    if (UNLIKELY(kept > reader->depth || depth > READER_MOST_FRAMES || address == 0))
        return false;
    Process *process = reader->process;
    ARRAY_RESERVE(reader->steps, depth + 1);
    reader->depth = (uint32_t)depth;
    TapeEvent event = {.size = record[2], .time = time, .thread = lane};
    event.stack = stacks_extend(&collector->stacks, &process->view, reader->steps.items + kept,
                                record + 4, added);
    LiveBlock *slot = live_table_find(blocks, address);
    bool vacant = slot->address == 0;
    if (UNLIKELY(!vacant))
        free_for_reuse(collector, reader, slot, time);
    uint64_t block = tape_writer_allocate(collector->writer, &event, address);
    *slot = (LiveBlock){address, block, event.size, event.stack, event.thread};
    if (LIKELY(vacant))
        live_table_added(blocks);
    RecordTotals *totals = &collector->totals;
    totals->allocations++;
    totals->live_bytes += event.size;
    totals->peak_bytes = MAX_OF(totals->peak_bytes, totals->live_bytes);
    return true;
}

static ALWAYS_INLINE void apply_free(Collector *collector, uint64_t address, uint64_t time,
                                     LiveTable *blocks, uint32_t lane) {
    LiveBlock *block = live_table_find(blocks, address);
    if (UNLIKELY(block->address == 0)) {
        tape_writer_unknown_free(collector->writer, time, lane);
        return;
    }
    write_free(collector, block, time, lane);
    live_table_remove(blocks, block);
}

static uint64_t block_at(const Reader *reader, uint64_t address) {
    const LiveBlock *block = live_table_find(&reader->process->blocks, address);
    return block->address != 0 ? block->block : TAPE_NEVER;
}

static void begin_resize(Reader *reader, uint64_t address) {
    // A ring of the latest, since a handler that jumps out of realloc leaves one behind for ever.
    reader->resizes[reader->resize_count++ % READER_MOST_RESIZES] =
        (Resize){address, block_at(reader, address)};
}

static void end_resize(Collector *collector, Reader *reader, bool freed, uint64_t time) {
    if (reader->resize_count == 0) // it began before a fork
        return;
    const Resize *resize = &reader->resizes[--reader->resize_count % READER_MOST_RESIZES];
    if (freed && resize->block == TAPE_NEVER)
        tape_writer_unknown_free(collector->writer, time, reader->thread);
    else if (freed && block_at(reader, resize->address) == resize->block)
        apply_free(collector, resize->address, time, &reader->process->blocks, reader->tags->lane);
}

static NEVER_INLINE bool apply_named(Collector *collector, Reader *reader, const uint64_t *record,
                                     size_t words, uint64_t time) {
    if (!reader->named_blocks)
        return false;
    if (words > 2)
        return apply_allocate(collector, reader, record, words - 4, time, reader->named_blocks,
                              reader->named_lane);
    apply_free(collector, record[1], time, reader->named_blocks, reader->named_lane);
    return true;
}

static ALWAYS_INLINE bool apply(Collector *collector, Reader *reader, const uint64_t *record,
                                size_t words, uint64_t stamp) {
    uint64_t time = clock_time(&collector->clock, stamp);
    WireKind kind = stamp & WIRE_KIND_MASK;
    if (UNLIKELY(kind == WIRE_MESSAGE || reader->thread == TAPE_NONE))
        return kind == WIRE_MESSAGE && messages_apply(collector, reader, record, words);
    if (kind == WIRE_ALLOCATE)
        return apply_allocate(collector, reader, record, words - 4, time, &reader->process->blocks,
                              reader->tags->lane);
    if (LIKELY(kind == WIRE_FREE))
        apply_free(collector, record[1], time, &reader->process->blocks, reader->tags->lane);
    else if (kind == WIRE_RESIZE_BEGIN)
        begin_resize(reader, record[1]);
    else if (kind == WIRE_RESIZE_END)
        end_resize(collector, reader, record[1] != 0, time);
    else
        return apply_named(collector, reader, record, words, time);
    return true;
}

// Asks for the table's lines ahead of their use, so that the waits for them overlap.
static void prefetch_blocks(const Reader *reader) {
    const LiveTable *blocks = &reader->process->blocks;
    for (const uint64_t *record = reader->next; record < reader->pause;) {
        size_t room = (size_t)(reader->end - record),
               words = reader_record_words(*record, record, room);
        if (words > room)
            return;
        // A removal looks at the slots that follow.
        size_t home = live_table_home(blocks, record[1]);
        __builtin_prefetch(&blocks->slots[home], 1);
        __builtin_prefetch(&blocks->slots[(home + 2) & blocks->mask], 1);
        record += words;
    }
}

static NEVER_INLINE bool resume(Collector *collector, Reader *reader) {
    enum {
        CACHED_BLOCKS = 8192
    };
    collector->header->heartbeat++;
    if (!reader_continue(reader))
        return false;
    if (reader->process && reader->process->blocks.count > CACHED_BLOCKS)
        prefetch_blocks(reader);
    return true;
}

static NEVER_INLINE void stumble(Reader *reader) {
    // A wrap comes unannounced, so it looks like a malformed record at first.
    bool wraps = *reader->next == WIRE_WRAP && reader->next > reader->ring->words + reader->head;
    reader->broken |= !wraps;
    reader->pause = reader->next;
}

// Applies records up to the stamp `until`. Returns the stamp of the next, or NO_STAMP.
static ALWAYS_INLINE uint64_t read_until(Collector *collector, Reader *reader, uint64_t until) {
    for (;;) {
        if (UNLIKELY(reader->next >= reader->pause) && !resume(collector, reader))
            return NO_STAMP;
        const uint64_t *record = reader->next;
        uint64_t stamp = *(const volatile uint64_t *)record;
        if (stamp > until)
            return MIN_OF(stamp, NO_STAMP - 1);
        size_t room = (size_t)(reader->end - record);
        size_t words = reader_record_words(stamp, record, room);
        if (LIKELY(words <= room && apply(collector, reader, record, words, stamp)))
            reader->next = record + words;
        else
            stumble(reader);
    }
}

static ALWAYS_INLINE void sift_down(MergeEntry *heap, size_t count, size_t place,
                                    MergeEntry entry) {
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && heap[child + 1].stamp < heap[child].stamp;
        if (heap[child].stamp >= entry.stamp)
            break;
        heap[place] = heap[child];
    }
    heap[place] = entry;
}

static void finish_reader(Collector *collector, Reader *reader, uint64_t next_stamp) {
    reader->held = next_stamp != NO_STAMP;
    reader_give_room(reader);
    if (reader->broken)
        warnings_add(&collector->warnings,
                     "Events of %s are missing: it overwrote heaptape's buffer in its memory.",
                     reader->process ? reader->process->name : "a process");
    if (reader->process)
        processes_try_end(collector, reader->process);
}

static void gather(Collector *collector, uint64_t limit) {
    collector->heap.count = 0;
    for (size_t index = 0; index < collector->rings.count; index++) {
        Reader *reader = collector->rings.items[index];
        if (!reader || (reader->process && reader->process->ended) || !reader_begin_round(reader))
            continue;
        uint64_t stamp = *reader->next;
        // What the last round saw cannot be newer than this one, unless the writer's clock is
        // ahead of ours, as in another time namespace. Such records count as made just now.
        reader->ahead = reader->held && stamp > limit;
        ARRAY_PUSH(collector->heap, (MergeEntry){MIN_OF(stamp, limit), reader});
    }
    for (size_t place = collector->heap.count / 2; place-- > 0;)
        sift_down(collector->heap.items, collector->heap.count, place,
                  collector->heap.items[place]);
}

bool merge_round(Collector *collector) {
    uint64_t limit = collector->clock.end_stamp - WIRE_KIND_MASK - 1;
    gather(collector, limit);
    MergeEntry *heap = collector->heap.items;
    for (size_t count = collector->heap.count; count > 0;) {
        Reader *reader = heap[0].reader;
        uint64_t until = count > 1 ? heap[1].stamp : limit;
        until = count > 2 ? MIN_OF(until, heap[2].stamp) : until;
        uint64_t stamp = read_until(collector, reader, reader->ahead ? NO_STAMP : until);
        if (LIKELY(stamp <= limit)) {
            sift_down(heap, count, 0, (MergeEntry){stamp, reader});
        } else {
            count--;
            sift_down(heap, count, 0, heap[count]);
            finish_reader(collector, reader, stamp);
        }
    }
    return collector->heap.count > 0;
}
