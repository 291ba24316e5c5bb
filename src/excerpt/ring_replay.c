// A block that was alive at the ring's start is either still alive, and so in the census, or has
// ended in the ring, whose COLUMN_BIRTHS then completes what the event says of it.
#include "excerpt/ring_replay.h"

#include "tape/addresses.h"
#include "tape/catalog_codec.h"
#include "tape/event_decoder.h"
#include "tape/span_codec.h"

typedef struct {
    const ArchiveRing *ring;
    const TapeCatalog *catalog;
    CatalogCopy *copy;
    TapeTable table;
    EventDecoder *decoder;
    TapePosition start; // of the ring's events, as recorded; TAPE_NEVER if it has none
    uint64_t older_count;
    Census older;
    Map numbers; // of the older blocks that end in the ring: the new one, plus 1
    TapeAddresses *addresses;
} Replay;

static void unpack(EventDecoder *decoder, const ArchiveChunk *kept) {
    // These are the recording's own bytes, so only a lack of memory can fail them.
    if (!chunk_unpack(&decoder->codec, &kept->header, kept->payload, &decoder->chunk))
        memory_exhausted();
}

static void warn_of_damage(CatalogCopy *copy) {
    tape_writer_warn(
        copy->writer,
        (TapeWarning){.text = "A part of the ring was damaged in memory.", .gap = true});
}

static void each_batch(Replay *replay, TapeDetail detail,
                       void (*visit)(Replay *, const TapeBatch *)) {
    for (size_t index = 0; index < replay->ring->count; index++) {
        if (chunk_table_of(replay->ring->items[index]->header.kind) != replay->table)
            continue;
        TapeOutline outline;
        TapeBatch batch = {.outline = &outline, .detail = detail};
        unpack(replay->decoder, replay->ring->items[index]);
        if (event_outline_decode(&replay->decoder->chunk, &outline) &&
            event_chunk_decode(replay->decoder, replay->catalog, &batch))
            visit(replay, &batch);
        else
            warn_of_damage(replay->copy);
    }
}

static void gather_ended(Replay *replay, const TapeBatch *batch) {
    const TapeOutline *outline = batch->outline;
    if (replay->start.block == TAPE_NEVER)
        replay->start = (TapePosition){outline->first_event, outline->first_block, 0};
    Cursor births = chunk_part(&replay->decoder->chunk, COLUMN_BIRTHS);
    uint64_t address = 0, time = 0;
    for (size_t index = 0; index < batch->count; index++) {
        const TapeEvent *end = &batch->events[index];
        if (end->block >= outline->first_block)
            continue;
        address += zigzag_decode(cursor_varint(&births));
        time += zigzag_decode(cursor_varint(&births));
        if (end->block < replay->start.block)
            census_add(&replay->older, &(CensusBlock){address, end->size, time, end->block + 1,
                                                      end->stack, end->thread});
    }
}

static void gather_survivor(void *context, const CensusBlock *block) {
    Replay *replay = context;
    CensusBlock survivor = *block;
    survivor.note = 0;
    if (block->note - 1 < replay->start.block)
        census_add(&replay->older, &survivor);
}

static void put_older(void *context, const CensusBlock *block) {
    Replay *replay = context;
    uint64_t number = catalog_copy_block(replay->copy, replay->table, block);
    replay->older_count++;
    if (block->note != 0) {
        map_set(&replay->numbers, block->note - 1, (uint32_t)number + 1);
        tape_addresses_add(replay->addresses, block->note - 1, block->address);
    }
}

static void put_event(void *context, const TapeEvent *recorded, uint64_t address) {
    Replay *replay = context;
    CatalogCopy *copy = replay->copy;
    TapeEvent event = *recorded;
    event.actor = catalog_copy_thread(copy, event.actor);
    if (event.kind == TAPE_UNKNOWN_FREE) {
        tape_writer_unknown_free(copy->writer, event.time, event.actor);
        return;
    }
    event.thread = catalog_copy_thread(copy, event.thread);
    event.stack = catalog_copy_stack(copy, event.stack);
    event.block = event.block < replay->start.block
                      ? map_get(&replay->numbers, event.block) - 1
                      : event.block - replay->start.block + replay->older_count;
    if (event.kind == TAPE_ALLOCATE)
        tape_writer_allocate(copy->writer, replay->table, &event, address);
    else
        tape_writer_free(copy->writer, replay->table, &event, address);
}

static void put_batch(Replay *replay, const TapeBatch *batch) {
    tape_addresses_replay(replay->addresses, batch);
}

static void put_notes(const Replay replays[TAPE_BLOCK_TABLES], CatalogCopy *copy, uint64_t start) {
    const TapeCatalog *catalog = copy->from;
    for (size_t index = 0; index < catalog->marks.count; index++) {
        TapeMark mark = catalog->marks.items[index];
        mark.process = catalog_copy_process(copy, mark.process);
        for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
            const Replay *replay = &replays[table];
            TapePosition *at = &mark.positions[table];
            at->event += replay->older_count - MIN_OF(at->event, replay->start.event);
            at->block += replay->older_count - MIN_OF(at->block, replay->start.block);
        }
        tape_writer_put_mark(copy->writer, &mark);
    }
    // The first sample of a process that was running already stands for the time before it too.
    Map seen = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t index = 0; index < catalog->residents.count; index++) {
            TapeResident sample = catalog->residents.items[index];
            if (pass == 0 && (catalog->processes.items[sample.process].start >= start ||
                              map_get(&seen, sample.process)))
                continue;
            map_set(&seen, sample.process, 1);
            sample.time = pass == 0 ? start : sample.time;
            sample.process = catalog_copy_process(copy, sample.process);
            tape_writer_resident(copy->writer, &sample);
        }
    }
    map_free(&seen);
}

static void put_processes(CatalogCopy *copy, uint64_t start) {
    bool any_forgotten = false;
    for (uint32_t index = 0; index < copy->from->processes.count; index++) {
        const TapeProcess *process = &copy->from->processes.items[index];
        if (process->end < start)
            any_forgotten = true;
        else if (process->start <= copy->end)
            catalog_copy_process(copy, index);
    }
    if (any_forgotten)
        tape_writer_warn(
            copy->writer,
            (TapeWarning){
                .text = "Processes that ended before this ring began are not in it, and neither "
                        "are their leaks."});
}

static void put_spans(const ArchiveRing *ring, EventDecoder *decoder, CatalogCopy *copy) {
    TapeSpans spans = {0};
    for (size_t index = 0; index < ring->count; index++) {
        if (ring->items[index]->header.kind != CHUNK_SPANS)
            continue;
        unpack(decoder, ring->items[index]);
        uint64_t table, count;
        if (!span_chunk_head(&decoder->chunk, &table, &count) ||
            !span_chunk_decode(&decoder->chunk, copy->from, &spans)) {
            warn_of_damage(copy);
            continue;
        }
        for (TapeSpan *span = spans.items; span < spans.items + spans.count; span++) {
            span->thread = catalog_copy_thread(copy, span->thread);
            span->stack = catalog_copy_stack(copy, span->stack);
            tape_writer_span(copy->writer, (TapeTable)table, span);
        }
    }
    free(spans.items);
}

void ring_replay(Excerpt *excerpt, TapeCatalog *catalog, CatalogCopy *copy) {
    const ArchiveRing *ring = &excerpt->ring;
    uint64_t start = ring->items[0]->header.from;
    EventDecoder decoder = {0};
    for (size_t index = 0; index < ring->count; index++) {
        if (ring->items[index]->header.kind == CHUNK_CATALOG) {
            unpack(&decoder, ring->items[index]);
            catalog_chunk_decode(&decoder.chunk, catalog);
        }
    }
    put_processes(copy, start);
    Replay replays[TAPE_BLOCK_TABLES];
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        Replay *replay = &replays[table];
        *replay = (Replay){.ring = ring,
                           .catalog = catalog,
                           .copy = copy,
                           .table = table,
                           .decoder = &decoder,
                           .start = {TAPE_NEVER, TAPE_NEVER, 0},
                           .addresses = tape_addresses_new(put_event, replay)};
        each_batch(replay, TAPE_OLD_ENDS, gather_ended);
        census_visit(&excerpt->blocks[table], gather_survivor, replay);
        census_free(&excerpt->blocks[table]);
        census_drain_in_order(&replay->older, put_older, replay);
    }
    tape_writer_start_history(copy->writer, start);
    put_notes(replays, copy, start);
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        each_batch(&replays[table], TAPE_ADDRESSES, put_batch);
        tape_addresses_free(replays[table].addresses);
        map_free(&replays[table].numbers);
    }
    put_spans(ring, &decoder, copy);
    event_decoder_free(&decoder);
}
