// The collector's hot path. It is compiled twice: with `history`, and without.
#include "record/ledger.h"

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

static ALWAYS_INLINE void end_block(Collector *collector, bool history, LiveTable *blocks,
                                    LiveSlot *slot, uint32_t actor) {
    CensusBlock block = live_table_read(blocks, history, slot);
    ledger_end(collector, history, TAPE_HEAP, &block, TAPE_FREE, actor);
    live_table_remove(blocks, history, slot);
}

// Returns the thread that is resizing the block, or TAPE_NONE.
static uint32_t overtake_resizes(const Process *process, uint64_t address) {
    uint32_t thread = TAPE_NONE;
    for (size_t index = 0; index < process->readers.count; index++) {
        Reader *other = process->readers.items[index];
        for (size_t level = 0; level < MIN_OF(other->resize_count, READER_MOST_RESIZES); level++) {
            Resize *resize = &other->resizes[level];
            if (resize->address == address && resize->state == RESIZE_OF_LIVE) {
                resize->state = RESIZE_OVERTAKEN;
                thread = other->thread;
            }
        }
    }
    return thread;
}

// An address is given out while it seems live: another thread's realloc has freed it, and has
// not yet returned. Returns the vacant slot for it.
static NEVER_INLINE LiveSlot *free_for_reuse(Collector *collector, const Reader *reader,
                                             LiveTable *blocks, LiveSlot *slot) {
    const Process *process = reader->process;
    uint64_t address = slot->address;
    uint32_t actor = blocks == reader->blocks ? overtake_resizes(process, address) : TAPE_NONE;
    if (actor == TAPE_NONE)
        warnings_add(
            &collector->warnings,
            "%s frees blocks in a way that heaptape cannot see. Such a block counts as live "
            "until its address is used again.",
            process->name);
    end_block(collector, collector->history, blocks, slot,
              actor == TAPE_NONE ? reader->thread : actor);
    return live_table_find(blocks, collector->history, address);
}

// Fills in all but the block's thread and note.
static ALWAYS_INLINE bool read_block(Collector *collector, Reader *reader, const uint64_t *record,
                                     size_t words, CensusBlock *block) {
    size_t kept = (size_t)(record[3] >> 32), added = words - 4, depth = kept + added;
    *block = (CensusBlock){.address = record[1], .size = record[2], .time = collector->clock.time};
    if (UNLIKELY(kept > reader->depth || depth > READER_MOST_FRAMES))
        return false;
    ARRAY_RESERVE(reader->steps, depth + 1);
    reader->depth = (uint32_t)depth;
    block->stack = stacks_extend(&collector->stacks, &reader->process->view,
                                 reader->steps.items + kept, record + 4, added);
    return true;
}

static ALWAYS_INLINE bool apply_allocate(Collector *collector, bool history, Reader *reader,
                                         const uint64_t *record, size_t words, bool named) {
    CensusBlock block;
    if (UNLIKELY(!read_block(collector, reader, record, words, &block) || block.address == 0))
        return false;
    LiveTable *blocks = named ? reader->named_blocks : reader->blocks;
    block.thread = named ? reader->named_lane : reader->tags->lane;
    uint32_t copies = 1;
    if (UNLIKELY(!named && collector->options->sample_interval != 0)) {
        copies = lanes_weigh_sample(collector, block.size);
        block.size *= copies;
        block.thread =
            copies > 1 ? lanes_find(collector, reader, LANE_OF_SAMPLES, copies) : block.thread;
    }
    LiveSlot *slot = live_table_find(blocks, history, block.address);
    if (UNLIKELY(slot->address != 0))
        slot = free_for_reuse(collector, reader, blocks, slot);
    ledger_allocate(collector, history, TAPE_HEAP, reader->process, &block, copies);
    live_table_add(blocks, history, slot, &block);
    return true;
}

// Among samples, most blocks are unknown on purpose.
static NEVER_INLINE void free_unknown(Collector *collector, uint32_t lane) {
    if (collector->history && collector->options->sample_interval == 0)
        tape_writer_unknown_free(collector->writer, collector->clock.time, lane);
}

static ALWAYS_INLINE void apply_free(Collector *collector, bool history, uint64_t address,
                                     LiveTable *blocks, uint32_t lane) {
    LiveSlot *slot = live_table_find(blocks, history, address);
    if (UNLIKELY(slot->address == 0))
        free_unknown(collector, lane);
    else
        end_block(collector, history, blocks, slot, lane);
}

static ALWAYS_INLINE void begin_resize(Reader *reader, bool history, uint64_t address) {
    bool live = live_table_find(reader->blocks, history, address)->address != 0;
    // A ring of the latest, since a handler that jumps out of realloc leaves one behind for ever.
    reader->resizes[reader->resize_count++ % READER_MOST_RESIZES] =
        (Resize){address, live ? RESIZE_OF_LIVE : RESIZE_OF_UNKNOWN};
}

static ALWAYS_INLINE void end_resize(Collector *collector, bool history, Reader *reader,
                                     bool freed) {
    if (reader->resize_count == 0) // it began before a fork
        return;
    const Resize *resize = &reader->resizes[--reader->resize_count % READER_MOST_RESIZES];
    if (freed && resize->state == RESIZE_OF_UNKNOWN)
        free_unknown(collector, reader->thread);
    else if (freed && resize->state == RESIZE_OF_LIVE)
        apply_free(collector, history, resize->address, reader->blocks, reader->tags->lane);
}

static NEVER_INLINE bool apply_other(Collector *collector, Reader *reader, const uint64_t *record,
                                     size_t words, uint64_t stamp) {
    CensusBlock block;
    if ((stamp & WIRE_KIND_MASK) == WIRE_MAP)
        return read_block(collector, reader, record, words, &block) &&
               mappings_add(collector, reader, &block, stamp);
    if (!reader->named_blocks)
        return false;
    if (words > 2)
        return apply_allocate(collector, collector->history, reader, record, words, true);
    apply_free(collector, collector->history, record[1], reader->named_blocks, reader->named_lane);
    return true;
}

static ALWAYS_INLINE bool apply(Collector *collector, bool history, Reader *reader,
                                const uint64_t *record, size_t words, uint64_t stamp) {
    clock_time(&collector->clock, stamp);
    WireKind kind = stamp & WIRE_KIND_MASK;
    if (UNLIKELY(kind == WIRE_MESSAGE || reader->thread == TAPE_NONE))
        return kind == WIRE_MESSAGE && messages_apply(collector, reader, record, words);
    if (kind == WIRE_ALLOCATE)
        return apply_allocate(collector, history, reader, record, words, false);
    if (LIKELY(kind == WIRE_FREE))
        apply_free(collector, history, record[1], reader->blocks, reader->tags->lane);
    else if (kind == WIRE_RESIZE_BEGIN)
        begin_resize(reader, history, record[1]);
    else if (kind == WIRE_RESIZE_END)
        end_resize(collector, history, reader, record[1] != 0);
    else
        return apply_other(collector, reader, record, words, stamp);
    return true;
}

// Asks for the table's lines ahead of their use, so that the waits for them overlap.
static void prefetch_blocks(const Reader *reader) {
    enum {
        LINE = 64
    };
    const LiveTable *blocks = reader->blocks;
    // Searches and removals look at the slots that follow; in a full table, at many.
    size_t lines = blocks->count > blocks->homes / 2 ? 4 : 2;
    for (const uint64_t *record = reader->next; record < reader->pause;) {
        size_t room = (size_t)(reader->end - record),
               words = reader_record_words(*record, record, room);
        if (words > room)
            return;
        uintptr_t home = (uintptr_t)live_table_home(blocks, blocks->numbered, record[1]);
        for (size_t line = 0; line < lines; line++)
            __builtin_prefetch((const void *)(home + line * LINE), 1);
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
    if (reader->process && reader->blocks->count > CACHED_BLOCKS)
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
static ALWAYS_INLINE uint64_t read_until(Collector *collector, bool history, Reader *reader,
                                         uint64_t until) {
    for (;;) {
        if (UNLIKELY(reader->next >= reader->pause) && !resume(collector, reader))
            return NO_STAMP;
        const uint64_t *record = reader->next;
        uint64_t stamp = *(const volatile uint64_t *)record;
        if (stamp > until)
            return MIN_OF(stamp, NO_STAMP - 1);
        size_t room = (size_t)(reader->end - record);
        size_t words = reader_record_words(stamp, record, room);
        if (LIKELY(words <= room && apply(collector, history, reader, record, words, stamp)))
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

static ALWAYS_INLINE void merge(Collector *collector, bool history, uint64_t limit) {
    MergeEntry *heap = collector->heap.items;
    for (size_t count = collector->heap.count; count > 0;) {
        Reader *reader = heap[0].reader;
        uint64_t until = count > 1 ? heap[1].stamp : limit;
        until = count > 2 ? MIN_OF(until, heap[2].stamp) : until;
        uint64_t stamp = read_until(collector, history, reader, reader->ahead ? NO_STAMP : until);
        if (LIKELY(stamp <= limit)) {
            sift_down(heap, count, 0, (MergeEntry){stamp, reader});
        } else {
            count--;
            sift_down(heap, count, 0, heap[count]);
            finish_reader(collector, reader, stamp);
        }
    }
}

bool merge_round(Collector *collector) {
    uint64_t limit = collector->clock.end_stamp - WIRE_KIND_MASK - 1;
    gather(collector, limit);
    if (collector->history)
        merge(collector, true, limit);
    else
        merge(collector, false, limit);
    return collector->heap.count > 0;
}
