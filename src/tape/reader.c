#include "tape/reader_parts.h"

#include "base/units.h"
#include "os/os.h"
#include "tape/catalog_codec.h"
#include "tape/source.h"
#include "tape/span_codec.h"
#include "tape/symbol_codec.h"

#include <inttypes.h>

typedef struct {
    TapeOutline outline;
    uint64_t offset;
    uint32_t sizes[TAPE_DETAILS]; // how much of the payload each needs
} BatchPlace;

typedef ARRAY_OF(BatchPlace) BatchPlaces;

typedef struct {
    ChunkHeader header;
    uint64_t offset, table, count;
} SpanPlace;

struct Tape {
    TapeSource source;
    TapeCatalog catalog;
    BatchPlaces tables[TAPE_TABLES];
    BatchPlaces *batches; // of the selected one
    ARRAY_OF(SpanPlace) span_chunks;
    EventDecoder decoder;
};

void tape_select(Tape *tape, TapeTable table) {
    tape->batches = &tape->tables[table];
}

TapeTable tape_selected(const Tape *tape) {
    return (TapeTable)(tape->batches - tape->tables);
}

static TapePosition end_of(const Tape *tape, TapeTable table) {
    const BatchPlaces *batches = &tape->tables[table];
    if (batches->count == 0)
        return (TapePosition){.time = tape->catalog.duration};
    const TapeOutline *last = &batches->items[batches->count - 1].outline;
    return (TapePosition){last->first_event + last->event_count,
                          last->first_block + last->block_count, tape->catalog.duration};
}

TapePosition tape_end(const Tape *tape) {
    return end_of(tape, tape_selected(tape));
}

static bool lies_within(TapePosition position, TapePosition end) {
    return position.event <= end.event && position.block <= end.block && position.time <= end.time;
}

TapePosition tape_start(const Tape *tape) {
    TapeTable table = tape_selected(tape);
    TapePosition start = tape_table_has_spans(table)
                             ? (TapePosition){.time = tape->catalog.history[TAPE_HEAP].time}
                             : tape->catalog.history[table];
    return lies_within(start, tape_end(tape)) ? start : tape_end(tape);
}

static void drop_late_marks(Tape *tape) {
    TapeCatalog *catalog = &tape->catalog;
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        while (catalog->marks.count > 0 &&
               !lies_within(catalog->marks.items[catalog->marks.count - 1].positions[table],
                            end_of(tape, table)))
            catalog->marks.count--;
}

// Another table's chunk may reach past the damage.
static void drop_late_tables(Tape *tape, uint64_t time) {
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        BatchPlaces *batches = &tape->tables[table];
        while (batches->count > 0 && batches->items[batches->count - 1].outline.to > time)
            batches->count--;
        __typeof__(tape->catalog.levels[0]) *levels = &tape->catalog.levels[table];
        while (levels->count > 0 && levels->items[levels->count - 1].time > time)
            levels->count--;
    }
    size_t kept = 0;
    for (size_t index = 0; index < tape->span_chunks.count; index++)
        if (tape->span_chunks.items[index].header.to <= time)
            tape->span_chunks.items[kept++] = tape->span_chunks.items[index];
    tape->span_chunks.count = kept;
}

// Ends the tape at `time`: what the catalog says of later moments would have no events behind it.
static void end_early(Tape *tape, SourceState state, uint64_t offset, uint64_t time) {
    TapeCatalog *catalog = &tape->catalog;
    catalog->duration = time;
    catalog->ends_early = true;
    while (catalog->residents.count > 0 &&
           catalog->residents.items[catalog->residents.count - 1].time > time)
        catalog->residents.count--;
    while (catalog->surveys.count > 0 &&
           catalog->surveys.items[catalog->surveys.count - 1].time > time)
        catalog->surveys.count--;
    while (catalog->machine.count > 0 &&
           catalog->machine.items[catalog->machine.count - 1].time > time)
        catalog->machine.count--;
    for (size_t index = 0; index < catalog->processes.count; index++) {
        TapeProcess *process = &catalog->processes.items[index];
        process->start = MIN_OF(process->start, time);
        if (process->end > time)
            process->end = TAPE_NEVER;
    }
    drop_late_tables(tape, time);
    drop_late_marks(tape);
    char *text = state == SOURCE_CUT
                     ? memory_format("The tape is incomplete: it stops at %s without an end mark. "
                                     "It is still being written, or was cut short.",
                                     units_time(time).text)
                     : memory_format("The tape is incomplete: it is damaged at byte %" PRIu64
                                     ", so it is read only up to %s.",
                                     offset, units_time(time).text);
    tape_catalog_warn(catalog, (TapeWarning){.text = text, .gap = true});
    if (state == SOURCE_CUT)
        catalog->cut_warning = string_pool_keep(&catalog->strings, text);
    free(text);
    if (tape_catalog_lacks_history(catalog))
        tape_catalog_warn(
            catalog,
            (TapeWarning){
                .gap = true,
                .text = "Such a tape gets its blocks last, the oldest first. Any of them may be "
                        "missing, so more may have been alive than it shows."});
}

static bool load_outline(Tape *tape, uint64_t offset, const ChunkHeader *header) {
    TapeTable table = chunk_table_of(header->kind);
    if (table >= TAPE_BLOCK_TABLES || !tape_source_payload(&tape->source, offset, header))
        return false;
    BatchPlace place = {.offset = offset};
    Cursor payload = cursor_over(tape->source.payload.bytes, header->payload_size);
    for (TapeDetail detail = 0; detail < TAPE_DETAILS; detail++)
        place.sizes[detail] = (uint32_t)chunk_size_of_parts(payload, event_column_limit(detail));
    Chunk *chunk = &tape->decoder.chunk;
    TapePosition end = end_of(tape, table);
    BatchPlaces *batches = &tape->tables[table];
    size_t count = batches->count;
    if (!chunk_unpack_parts(&tape->source.codec, header,
                            cursor_take(&payload, place.sizes[TAPE_SKIP]), 0, chunk) ||
        !event_outline_decode(chunk, &place.outline) || place.outline.first_event != end.event ||
        place.outline.first_block != end.block ||
        (count > 0 && header->from < batches->items[count - 1].outline.to))
        return false;
    ARRAY_PUSH(*batches, place);
    return true;
}

static bool load_span_head(Tape *tape, uint64_t offset, const ChunkHeader *header) {
    if (!tape_source_payload(&tape->source, offset, header))
        return false;
    Cursor payload = cursor_over(tape->source.payload.bytes, header->payload_size);
    Cursor head = cursor_take(&payload, chunk_size_of_parts(payload, 1));
    SpanPlace place = {.header = *header, .offset = offset};
    if (!chunk_unpack_parts(&tape->source.codec, header, head, 0, &tape->decoder.chunk) ||
        !span_chunk_head(&tape->decoder.chunk, &place.table, &place.count))
        return false;
    ARRAY_PUSH(tape->span_chunks, place);
    return true;
}

static bool load_chunk(Tape *tape, uint64_t offset, const ChunkHeader *header,
                       SymbolStrings *strings) {
    Chunk *chunk = &tape->decoder.chunk;
    switch (header->kind) {
    case CHUNK_EVENTS:
    case CHUNK_VM_EVENTS:
        return load_outline(tape, offset, header);
    case CHUNK_SPANS:
        return load_span_head(tape, offset, header);
    case CHUNK_CATALOG:
        return tape_source_chunk(&tape->source, offset, header, chunk) &&
               catalog_chunk_decode(chunk, &tape->catalog);
    case CHUNK_SYMBOLS:
        return tape_source_chunk(&tape->source, offset, header, chunk) &&
               symbol_chunk_decode(chunk, strings, &tape->catalog);
    default:
        return true;
    }
}

// A thread may have been renamed since.
static void name_lanes(TapeCatalog *catalog) {
    for (uint32_t lane = 0; lane < catalog->threads.count; lane++)
        catalog->threads.items[lane].name =
            catalog->threads.items[tape_catalog_thread(catalog, lane)].name;
}

static void load_catalog(Tape *tape, const Progress *progress) {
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
        if (progress)
            progress_report(progress, (double)offset / (double)tape->source.size);
    }
    tape->catalog.duration = MAX_OF(tape->catalog.duration, time);
    drop_late_marks(tape);
    name_lanes(&tape->catalog);
    free(strings.items);
}

// Depth and inlining multiply, so a few bytes could ask for a walk without end.
static bool has_sane_stacks(const TapeCatalog *catalog) {
    uint32_t *calls = memory_zeroed(catalog->stacks.count, sizeof *calls);
    size_t index = 1;
    for (; index < catalog->stacks.count; index++) {
        const TapeStack *stack = &catalog->stacks.items[index];
        uint32_t own = MAX_OF(catalog->frames.items[stack->frame].symbol_count, 1);
        if (own > TAPE_MAX_CALLS - calls[stack->parent])
            break;
        calls[index] = calls[stack->parent] + own;
    }
    free(calls);
    return index >= catalog->stacks.count;
}

static Tape *load(const TapeSource *source, const char *path, const Progress *progress,
                  Error *error) {
    Tape *tape = memory_zeroed(1, sizeof *tape);
    tape->source = *source;
    tape_select(tape, TAPE_HEAP);
    tape_catalog_init(&tape->catalog);
    tape->catalog.started = source->started;
    load_catalog(tape, progress);
    if (has_sane_stacks(&tape->catalog))
        return tape;
    error_set(error, "cannot open %s: it is damaged. It has a stack of more than %s calls.", path,
              units_count(TAPE_MAX_CALLS).text);
    tape_close(tape);
    return NULL;
}

Tape *tape_open(const char *path, const Progress *progress, Error *error) {
    TapeSource source;
    return tape_source_open(&source, path, error) ? load(&source, path, progress, error) : NULL;
}

Tape *tape_open_descriptor(int descriptor, uint64_t size, const char *path,
                           const Progress *progress, Error *error) {
    TapeSource source;
    return tape_source_adopt(&source, descriptor, size, path, error)
               ? load(&source, path, progress, error)
               : NULL;
}

void tape_close(Tape *tape) {
    if (!tape)
        return;
    tape_source_close(&tape->source);
    tape_catalog_free(&tape->catalog);
    event_decoder_free(&tape->decoder);
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        free(tape->tables[table].items);
    free(tape->span_chunks.items);
    free(tape);
}

const TapeCatalog *tape_catalog(const Tape *tape) {
    return &tape->catalog;
}

size_t tape_batch_count(const Tape *tape) {
    return tape->batches->count;
}

const TapeOutline *tape_outline(const Tape *tape, size_t index) {
    return &tape->batches->items[index].outline;
}

bool tape_decode(const Tape *tape, EventDecoder *decoder, size_t index, TapeDetail detail,
                 TapeBatch *batch) {
    const BatchPlace *place = &tape->batches->items[index];
    *batch = (TapeBatch){.outline = &place->outline, .detail = detail};
    if (detail == TAPE_SKIP)
        return true;
    size_t size = place->sizes[detail];
    uint8_t *payload = buffer_reserve(&decoder->payload, size);
    ChunkHeader header = {.kind = CHUNK_EVENTS};
    return os_file_read(tape->source.descriptor, place->offset + CHUNK_HEADER_SIZE, payload,
                        size) &&
           chunk_unpack_parts(&decoder->codec, &header, cursor_over(payload, size),
                              event_first_column(detail), &decoder->chunk) &&
           event_chunk_decode(decoder, &tape->catalog, batch);
}

void tape_end_at_damage(Tape *tape, size_t index) {
    const BatchPlace *place = &tape->batches->items[index];
    tape->batches->count = index;
    end_early(tape, SOURCE_DAMAGED, place->offset, place->outline.from);
}

bool tape_read_batch(Tape *tape, size_t index, TapeBatch *batch) {
    if (index >= tape->batches->count)
        return false;
    if (tape_decode(tape, &tape->decoder, index, TAPE_EVENTS, batch))
        return true;
    tape_end_at_damage(tape, index);
    return false;
}

bool tape_scan_spans(Tape *tape, const TapeSpanScan *scan) {
    TapeSpans spans = {0};
    uint64_t count = 0;
    bool sound = true;
    for (size_t index = 0; sound && index < tape->span_chunks.count; index++) {
        SpanPlace place = tape->span_chunks.items[index];
        if (place.table != tape_selected(tape))
            continue;
        count += place.count;
        if (place.header.to < scan->from || place.header.from > scan->to)
            continue;
        sound =
            tape_source_chunk(&tape->source, place.offset, &place.header, &tape->decoder.chunk) &&
            span_chunk_decode(&tape->decoder.chunk, &tape->catalog, &spans);
        if (sound) {
            scan->visit(scan->context, spans.items, spans.count, count - place.count);
            progress_report(&scan->progress, (double)(index + 1) / (double)tape->span_chunks.count);
        } else {
            tape->span_chunks.count = index;
            end_early(tape, SOURCE_DAMAGED, place.offset, place.header.from);
        }
    }
    free(spans.items);
    return sound;
}
