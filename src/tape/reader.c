#include "tape/reader.h"

#include "base/units.h"
#include "tape/address_model.h"
#include "tape/catalog_codec.h"
#include "tape/event_decoder.h"
#include "tape/event_layout.h"
#include "tape/source.h"
#include "tape/symbol_codec.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    uint64_t offset;
    ChunkHeader header;
    // What the chunk must start with, once the one before it has been read.
    bool start_known;
    uint64_t first_event, first_block;
} BatchPlace;

struct Tape {
    TapeSource source;
    TapeCatalog catalog;
    ARRAY_OF(BatchPlace) batches;
    Chunk *chunk;
    EventDecoder decoder;
};

// Ends the tape at `time`: what the catalog says of later moments would have no events behind it.
static void end_early(Tape *tape, SourceState state, uint64_t offset, uint64_t time) {
    TapeCatalog *catalog = &tape->catalog;
    catalog->duration = time;
    while (catalog->residents.count > 0 &&
           catalog->residents.items[catalog->residents.count - 1].time > time)
        catalog->residents.count--;
    for (size_t index = 0; index < catalog->processes.count; index++) {
        TapeProcess *process = &catalog->processes.items[index];
        process->start = MIN_OF(process->start, time);
        if (process->end > time)
            process->end = TAPE_NEVER;
    }
    char *text = state == SOURCE_CUT
                     ? memory_format("The tape is incomplete: it stops at %s without an end mark. "
                                     "It is still being written, or was cut short.",
                                     units_time(time).text)
                     : memory_format("The tape is incomplete: it is damaged at byte %" PRIu64
                                     ", so it is read only up to %s.",
                                     offset, units_time(time).text);
    tape_catalog_warn(catalog, true, text);
    free(text);
}

static bool load_chunk(Tape *tape, uint64_t offset, const ChunkHeader *header,
                       SymbolStrings *strings) {
    switch (header->kind) {
    case CHUNK_EVENTS: {
        size_t count = tape->batches.count;
        if (count > 0 && header->from < tape->batches.items[count - 1].header.to)
            return false;
        ARRAY_PUSH(tape->batches, (BatchPlace){offset, *header, count == 0, 0, 0});
        return true;
    }
    case CHUNK_CATALOG:
        return tape_source_chunk(&tape->source, offset, header, tape->chunk) &&
               catalog_chunk_decode(tape->chunk, &tape->catalog);
    case CHUNK_SYMBOLS:
        return tape_source_chunk(&tape->source, offset, header, tape->chunk) &&
               symbol_chunk_decode(tape->chunk, strings, &tape->catalog);
    default:
        return true;
    }
}

static void load_catalog(Tape *tape) {
    SymbolStrings strings = {0};
    ChunkHeader header = {0};
    uint64_t time = 0;
    for (uint64_t offset = TAPE_HEADER_SIZE; header.kind != CHUNK_END;
         offset = tape_source_next(offset, &header)) {
        SourceState state = tape_source_header(&tape->source, offset, &header);
        if (state == SOURCE_SOUND && !load_chunk(tape, offset, &header, &strings))
            state = SOURCE_DAMAGED;
        if (state != SOURCE_SOUND) {
            end_early(tape, state, offset, time);
            break;
        }
        time = MAX_OF(time, header.to);
    }
    tape->catalog.duration = MAX_OF(tape->catalog.duration, time);
    free(strings.items);
}

Tape *tape_open(const char *path, Error *error) {
    TapeSource source;
    if (!tape_source_open(&source, path, error))
        return NULL;
    Tape *tape = memory_zeroed(1, sizeof *tape);
    tape->source = source;
    tape->chunk = chunk_new(CHUNK_END, 0, 0);
    tape_catalog_init(&tape->catalog);
    tape->catalog.started = source.started;
    load_catalog(tape);
    return tape;
}

void tape_close(Tape *tape) {
    if (!tape)
        return;
    tape_source_close(&tape->source);
    tape_catalog_free(&tape->catalog);
    event_decoder_free(&tape->decoder);
    chunk_free(tape->chunk);
    free(tape->batches.items);
    free(tape);
}

const TapeCatalog *tape_catalog(const Tape *tape) {
    return &tape->catalog;
}

size_t tape_batch_count(const Tape *tape) {
    return tape->batches.count;
}

bool tape_read_batch(Tape *tape, size_t index, TapeBatch *batch) {
    if (index >= tape->batches.count)
        return false;
    BatchPlace *place = &tape->batches.items[index];
    if (!tape_source_chunk(&tape->source, place->offset, &place->header, tape->chunk) ||
        !event_chunk_decode(&tape->decoder, tape->chunk, &tape->catalog, batch) ||
        (place->start_known &&
         (batch->first_event != place->first_event || batch->first_block != place->first_block))) {
        tape->batches.count = index;
        end_early(tape, SOURCE_DAMAGED, place->offset, place->header.from);
        return false;
    }
    if (index + 1 < tape->batches.count) {
        place[1].start_known = true;
        place[1].first_event = batch->first_event + batch->count;
        place[1].first_block = batch->first_block + batch->block_count;
    }
    return true;
}

// The address of each live block, by its number.
typedef struct {
    Map slots;
    ARRAY_OF(uint64_t) addresses; // a vacant slot holds the number of the next vacant one
    uint32_t vacant;
} LiveAddresses;

static void keep_address(LiveAddresses *live, uint64_t block, uint64_t address) {
    uint32_t slot = live->vacant;
    if (slot != 0) {
        live->vacant = (uint32_t)live->addresses.items[slot - 1];
        live->addresses.items[slot - 1] = address;
    } else {
        ARRAY_PUSH(live->addresses, address);
        slot = (uint32_t)live->addresses.count;
    }
    map_set(&live->slots, block, slot);
}

static uint64_t take_address(LiveAddresses *live, uint64_t block) {
    uint32_t slot = map_get(&live->slots, block);
    if (slot == 0 || !live->addresses.items)
        return 0;
    map_remove(&live->slots, block);
    uint64_t address = live->addresses.items[slot - 1];
    live->addresses.items[slot - 1] = live->vacant;
    live->vacant = slot;
    return address;
}

void tape_replay_addresses(Tape *tape, TapeVisitor *visit, void *context) {
    AddressModel *model = memory_zeroed(1, sizeof *model);
    LiveAddresses live = {0};
    TapeBatch batch;
    for (size_t index = 0; tape_read_batch(tape, index, &batch); index++) {
        Cursor input = chunk_part(tape->chunk, COLUMN_ADDRESSES);
        memset(model, 0, sizeof *model);
        for (const TapeEvent *event = batch.events; event < batch.events + batch.count; event++) {
            uint64_t address = 0;
            if (event->kind == TAPE_ALLOCATE) {
                address = address_read(model, event->actor, event->size, &input);
                keep_address(&live, event->block, address);
            } else if (event->kind != TAPE_UNKNOWN_FREE) {
                address = take_address(&live, event->block);
            }
            if (event->kind == TAPE_FREE)
                address_note_free(model, event->actor, address, event->size);
            visit(context, event, address);
        }
    }
    map_free(&live.slots);
    free(live.addresses.items);
    free(model);
}
