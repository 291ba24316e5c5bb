#include "tape/writer.h"

#include "tape/catalog_codec.h"
#include "tape/sink.h"
#include "tape/span_codec.h"
#include "tape/writer_events.h"

enum {
    CATALOG_FLUSH_SIZE = 4 << 20
};

typedef struct {
    Buffer column;
    uint64_t address, time;
} Births;

struct TapeWriter {
    TapeSink *sink;
    uint64_t flushed_time;
    size_t events_per_chunk;
    bool is_ring;
    CatalogEncoder catalog;
    EventEncoder events[TAPE_BLOCK_TABLES];
    Births births[TAPE_BLOCK_TABLES];
    SpanEncoder spans[TAPE_TABLES];
};

TapeWriter *tape_writer_open(int descriptor, const char *path, uint64_t started, Error *error) {
    TapeSink *sink = tape_sink_open(descriptor, path, started, error);
    if (!sink)
        return NULL;
    TapeWriter *writer = memory_zeroed(1, sizeof *writer);
    writer->sink = sink;
    writer->events_per_chunk = EVENTS_PER_CHUNK;
    catalog_encoder_init(&writer->catalog);
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        event_encoder_init(&writer->events[table]);
    return writer;
}

static CatalogEncoder *catalog_with_room(TapeWriter *writer) {
    if (catalog_encoder_size(&writer->catalog) >= CATALOG_FLUSH_SIZE)
        tape_writer_flush(writer, writer->flushed_time);
    return &writer->catalog;
}

static void flush_events(TapeWriter *writer, TapeTable table) {
    Chunk *chunk = event_encoder_take(&writer->events[table]);
    if (!chunk)
        return;
    chunk->kind = chunk_kind_of(table);
    chunk->parts[COLUMN_BIRTHS] = writer->births[table].column;
    writer->births[table] = (Births){0};
    writer->flushed_time = MAX_OF(writer->flushed_time, chunk->to);
    tape_sink_put(writer->sink, chunk);
}

void tape_writer_flush(TapeWriter *writer, uint64_t time) {
    bool has_events = false;
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        has_events |= writer->events[table].count > 0;
    // The catalog goes first, since events refer to it. It claims no time that they cover: a tape
    // that is cut between the two ends where its events do.
    uint64_t from = writer->flushed_time;
    writer->flushed_time = has_events ? from : MAX_OF(from, time);
    tape_sink_put(writer->sink, catalog_encoder_take_definitions(&writer->catalog, from));
    if (!has_events || writer->is_ring || catalog_encoder_size(&writer->catalog) > 0)
        tape_sink_put(writer->sink,
                      catalog_encoder_take_notes(&writer->catalog, from, writer->flushed_time));
    for (TapeTable table = TAPE_BLOCK_TABLES; table-- > 0;)
        flush_events(writer, table);
    for (TapeTable table = TAPE_BLOCK_TABLES; table < TAPE_TABLES; table++)
        tape_sink_put(writer->sink, span_encoder_take(&writer->spans[table], table));
}

uint32_t tape_writer_add_module(TapeWriter *writer, const TapeModule *module) {
    return catalog_encode_module(catalog_with_room(writer), module);
}

uint32_t tape_writer_add_frame(TapeWriter *writer, uint32_t module, uint64_t offset) {
    return catalog_encode_frame(catalog_with_room(writer), module, offset);
}

uint32_t tape_writer_add_stack(TapeWriter *writer, uint32_t parent, uint32_t frame) {
    return catalog_encode_stack(catalog_with_room(writer), parent, frame);
}

uint32_t tape_writer_add_process(TapeWriter *writer, const TapeProcess *process) {
    return catalog_encode_process(catalog_with_room(writer), process);
}

uint32_t tape_writer_add_thread(TapeWriter *writer, const TapeThread *thread) {
    return catalog_encode_thread(catalog_with_room(writer), thread);
}

uint32_t tape_writer_add_lane(TapeWriter *writer, const TapeThread *lane) {
    return catalog_encode_lane(catalog_with_room(writer), lane);
}

void tape_writer_name_thread(TapeWriter *writer, uint32_t thread, const char *name) {
    catalog_encode_thread_name(catalog_with_room(writer), thread, name);
}

void tape_writer_end_process(TapeWriter *writer, uint32_t process, uint64_t time) {
    catalog_encode_process_end(catalog_with_room(writer), process, time);
}

void tape_writer_map_module(TapeWriter *writer, uint32_t process, uint32_t module, uint64_t bias,
                            uint64_t time) {
    catalog_encode_mapping(catalog_with_room(writer), process, module, bias, time);
}

void tape_writer_resident(TapeWriter *writer, const TapeResident *sample) {
    catalog_encode_resident(catalog_with_room(writer), sample);
}

void tape_writer_survey(TapeWriter *writer, const TapeSurvey *survey) {
    catalog_encode_survey(catalog_with_room(writer), survey);
}

void tape_writer_machine(TapeWriter *writer, const TapeMachine *sample) {
    catalog_encode_machine(catalog_with_room(writer), sample);
}

void tape_writer_warn(TapeWriter *writer, TapeWarning warning) {
    catalog_encode_warning(catalog_with_room(writer), &warning);
}

void tape_writer_crash(TapeWriter *writer, const TapeCrash *crash) {
    catalog_encode_crash(catalog_with_room(writer), crash);
}

static TapePosition position_here(const TapeWriter *writer, TapeTable table, uint64_t time) {
    const EventEncoder *events = &writer->events[table];
    return (TapePosition){events->outline.first_event + events->count, events->next_block, time};
}

static TapeMark mark_here(const TapeWriter *writer, uint32_t process, const char *label,
                          uint64_t time) {
    TapeMark mark = {.label = label, .process = process};
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        mark.positions[table] = position_here(writer, table, time);
    return mark;
}

void tape_writer_mark(TapeWriter *writer, uint32_t process, const char *label, uint64_t time) {
    TapeMark mark = mark_here(writer, process, label, time);
    tape_writer_put_mark(writer, &mark);
}

void tape_writer_put_mark(TapeWriter *writer, const TapeMark *mark) {
    catalog_encode_mark(catalog_with_room(writer), mark);
}

void tape_writer_start_history(TapeWriter *writer, uint64_t time) {
    TapeMark start = mark_here(writer, 0, NULL, time);
    catalog_encode_history(catalog_with_room(writer), start.positions);
    tape_writer_flush(writer, time);
}

void tape_writer_set_settings(TapeWriter *writer, const TapeSettings *settings) {
    catalog_encode_settings(catalog_with_room(writer), settings);
}

void tape_writer_level(TapeWriter *writer, TapeTable table, const TapeLevel *level) {
    catalog_encode_level(catalog_with_room(writer), table, level);
}

void tape_writer_set_origin(TapeWriter *writer, const char *origin, uint32_t lacks) {
    catalog_encode_origin(catalog_with_room(writer), origin, lacks);
}

TapeEvents tape_writer_events(TapeWriter *writer, TapeTable table) {
    return (TapeEvents){writer, &writer->events[table]};
}

void tape_events_make_room(TapeEvents events) {
    if (events.encoder->count == events.writer->events_per_chunk)
        tape_writer_flush(events.writer, events.encoder->time);
    event_encoder_resume(events.encoder, events.writer->events_per_chunk);
}

uint64_t tape_writer_allocate(TapeWriter *writer, TapeTable table, const TapeEvent *event,
                              uint64_t address) {
    return event_encode_allocation(tape_events_with_room(tape_writer_events(writer, table)), event,
                                   address);
}

void tape_writer_free(TapeWriter *writer, TapeTable table, const TapeEvent *event,
                      uint64_t address) {
    event_encode_free(tape_events_with_room(tape_writer_events(writer, table)), event, address);
}

void tape_writer_unknown_free(TapeWriter *writer, uint64_t time, uint32_t actor) {
    event_encode_unknown_free(tape_events_with_room(tape_writer_events(writer, TAPE_HEAP)), time,
                              actor);
}

void tape_writer_span(TapeWriter *writer, TapeTable table, const TapeSpan *span) {
    SpanEncoder *spans = &writer->spans[table];
    if (spans->count == MIN_OF(writer->events_per_chunk, SPANS_PER_CHUNK))
        tape_writer_flush(writer, spans->chunk->to);
    span_encode(spans, table, span);
}

void tape_writer_prepare_ring(TapeWriter *writer, size_t events) {
    writer->is_ring = true;
    writer->events_per_chunk = MIN_OF(MAX_OF(events, EVENTS_PER_PIECE), EVENTS_PER_CHUNK);
}

void tape_writer_note_birth(TapeWriter *writer, TapeTable table, uint64_t block, uint64_t address,
                            uint64_t time) {
    if (block >= writer->events[table].outline.first_block)
        return;
    Births *births = &writer->births[table];
    buffer_put_varint(&births->column, zigzag_encode(address - births->address));
    buffer_put_varint(&births->column, zigzag_encode(time - births->time));
    births->address = address;
    births->time = time;
}

TapeSink *tape_writer_sink(TapeWriter *writer) {
    return writer->sink;
}

bool tape_writer_close(TapeWriter *writer, uint64_t time, Error *error) {
    tape_writer_flush(writer, time);
    time = MAX_OF(time, writer->flushed_time);
    tape_sink_put(writer->sink, chunk_new(CHUNK_END, time, time));
    bool sound = tape_sink_close(writer->sink, error);
    catalog_encoder_free(&writer->catalog);
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        event_encoder_free(&writer->events[table]);
    free(writer);
    return sound;
}
