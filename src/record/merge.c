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
                                    LivePlace place, uint32_t actor) {
    CensusBlock block = live_table_read(blocks, history, place.slot);
    live_table_remove(blocks, place);
    ledger_end(collector, history, TAPE_HEAP, &block, TAPE_FREE, actor);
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
// not yet returned.
static NEVER_INLINE void free_for_reuse(Collector *collector, const Reader *reader,
                                        LiveTable *blocks, uint64_t address) {
    const Process *process = reader->process;
    uint32_t actor = blocks == reader->blocks ? overtake_resizes(process, address) : TAPE_NONE;
    if (actor == TAPE_NONE)
        warnings_add(
            &collector->warnings,
            "%s frees blocks in a way that heaptape cannot see. Such a block counts as live "
            "until its address is used again.",
            process->name);
    LivePlace place = live_table_find(blocks, collector->history, address);
    if (place.slot)
        end_block(collector, collector->history, blocks, place,
                  actor == TAPE_NONE ? reader->thread : actor);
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
    LivePlace place = live_table_find(blocks, history, block.address);
    if (UNLIKELY(place.slot))
        free_for_reuse(collector, reader, blocks, block.address);
    block.note = ledger_next_note(collector, history, TAPE_HEAP);
    live_table_add(blocks, history, place.home, &block);
    ledger_allocate(collector, history, TAPE_HEAP, reader->process, &block, copies);
    return true;
}

// Among samples, most blocks are unknown on purpose.
static NEVER_INLINE void free_unknown(Collector *collector, uint32_t lane) {
    if (collector->history && collector->options->sample_interval == 0)
        tape_writer_unknown_free(collector->writer, collector->clock.time, lane);
}

static ALWAYS_INLINE void apply_free(Collector *collector, bool history, uint64_t address,
                                     LiveTable *blocks, uint32_t lane) {
    LivePlace place = live_table_find(blocks, history, address);
    if (UNLIKELY(!place.slot))
        free_unknown(collector, lane);
    else
        end_block(collector, history, blocks, place, lane);
}

static ALWAYS_INLINE void begin_resize(Reader *reader, bool history, uint64_t address) {
    bool live = live_table_find(reader->blocks, history, address).slot != NULL;
    // A ring of the latest, since a handler that jumps out of realloc leaves one behind for ever.
    reader->resizes[reader->resize_count++ % READER_MOST_RESIZES] =
        (Resize){address, live ? RESIZE_OF_LIVE : RESIZE_OF_UNKNOWN};
}

// Returns whether a live block ends now, and its address.
static ALWAYS_INLINE bool end_resize(Collector *collector, Reader *reader, bool freed,
                                     uint64_t *address) {
    if (reader->resize_count == 0) // it began before a fork
        return false;
    const Resize *resize = &reader->resizes[--reader->resize_count % READER_MOST_RESIZES];
    if (freed && resize->state == RESIZE_OF_UNKNOWN)
        free_unknown(collector, reader->thread);
    *address = resize->address;
    return freed && resize->state == RESIZE_OF_LIVE;
}

static bool apply_other(Collector *collector, Reader *reader, const uint64_t *record, size_t words,
                        uint64_t stamp) {
    WireKind kind = stamp & WIRE_KIND_MASK;
    bool history = collector->history;
    CensusBlock block;
    if (kind == WIRE_MESSAGE || reader->thread == TAPE_NONE)
        return kind == WIRE_MESSAGE && messages_apply(collector, reader, record, words);
    if (kind == WIRE_MAP)
        return read_block(collector, reader, record, words, &block) &&
               mappings_add(collector, reader, &block, stamp);
    if (kind == WIRE_STACK) {
        if (!read_block(collector, reader, record, words, &block))
            return false;
        reader->call_stack = block.stack;
        return true;
    }
    if (!reader->named_blocks || kind < WIRE_NAMED_ALLOCATE)
        return false;
    if (words > 2)
        return apply_allocate(collector, history, reader, record, words, true);
    apply_free(collector, history, record[1], reader->named_blocks, reader->named_lane);
    return true;
}

static NEVER_INLINE void read_other(Collector *collector, Reader *reader, uint64_t stamp) {
    const uint64_t *record = reader->next;
    size_t room = (size_t)(reader->end - record), words = reader_record_words(stamp, record, room);
    if (words <= room && apply_other(collector, reader, record, words, stamp)) {
        reader->next = record + words;
        return;
    }
    // A wrap comes unannounced, so it looks like a malformed record at first.
    bool wraps = *record == WIRE_WRAP && record > reader->ring->words + reader->head;
    reader->broken |= !wraps;
    reader->pause = record;
}

// Returns false for a record that is not about the heap, or is malformed.
static ALWAYS_INLINE bool read_usual(Collector *collector, bool history, Reader *reader,
                                     uint64_t stamp) {
    const uint64_t *record = reader->next, *next = record + 2;
    WireKind kind = stamp & WIRE_KIND_MASK;
    if (UNLIKELY(next > reader->end || reader->thread == TAPE_NONE))
        return false;
    if (kind == WIRE_ALLOCATE) {
        size_t room = (size_t)(reader->end - record),
               words = reader_record_words(WIRE_ALLOCATE, record, room);
        next = record + words;
        if (UNLIKELY(words > room ||
                     !apply_allocate(collector, history, reader, record, words, false)))
            return false;
    } else if (kind == WIRE_RESIZE_BEGIN) {
        begin_resize(reader, history, record[1]);
    } else if (kind == WIRE_FREE || kind == WIRE_RESIZE_END) {
        uint64_t address = record[1];
        if (kind == WIRE_FREE || end_resize(collector, reader, address != 0, &address))
            apply_free(collector, history, address, reader->blocks, reader->tags->lane);
    } else {
        return false;
    }
    reader->next = next;
    return true;
}

// Asks for the table's lines ahead of their use, so that the waits for them overlap: first the
// buckets, and then the slots that frees will read. The kinds of the records cost no branch.
static void prefetch_blocks(const Reader *reader) {
    const LiveTable *blocks = reader->blocks;
    uint64_t freed[READER_WORDS_BETWEEN_PAUSES / 2 + 1];
    size_t count = 0;
    for (const uint64_t *record = reader->next, *end = MIN_OF(reader->pause, reader->end - 3);
         record < end;) {
        WireKind kind = *record & WIRE_KIND_MASK;
        if (UNLIKELY(kind > WIRE_RESIZE_END))
            break;
        uint64_t hash = live_hash(record[1]);
        __builtin_prefetch(live_table_home(blocks, hash), 1);
        freed[count] = hash;
        count += kind != WIRE_ALLOCATE;
        record += 2 + ((2 + (size_t)(uint32_t)record[3]) & (0 - (size_t)(kind == WIRE_ALLOCATE)));
    }
    for (size_t index = 0; index < count; index++)
        live_table_prefetch_slot(blocks, blocks->numbered, freed[index]);
}

static NEVER_INLINE bool resume(Collector *collector, Reader *reader) {
    enum {
        CACHED_BLOCKS = 16384
    };
    collector->header->heartbeat++;
    if (!reader_continue(reader))
        return false;
    if (reader->process && reader->blocks->count > CACHED_BLOCKS)
        prefetch_blocks(reader);
    return true;
}

// Applies records up to the stamp `until`. Returns the stamp of the next, or NO_STAMP.
static ALWAYS_INLINE uint64_t read_until(Collector *collector, bool history, Reader *reader,
                                         uint64_t until) {
    for (;;) {
        if (UNLIKELY(reader->next >= reader->pause) && !resume(collector, reader))
            return NO_STAMP;
        uint64_t stamp = *(const volatile uint64_t *)reader->next;
        if (stamp > until)
            return MIN_OF(stamp, NO_STAMP - 1);
        clock_time(&collector->clock, stamp);
        if (UNLIKELY(!read_usual(collector, history, reader, stamp)))
            read_other(collector, reader, stamp);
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
