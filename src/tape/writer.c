#include "tape/writer.h"

#include "tape/catalog_codec.h"
#include "tape/event_encoder.h"
#include "tape/sink.h"

enum {
    CATALOG_FLUSH_SIZE = 4 << 20
};

struct TapeWriter {
    TapeSink *sink;
    uint64_t flushed_time;
    CatalogEncoder catalog;
    EventEncoder events;
};

TapeWriter *tape_writer_open(int descriptor, const char *path, uint64_t started, Error *error) {
    TapeSink *sink = tape_sink_open(descriptor, path, started, error);
    if (!sink)
        return NULL;
    TapeWriter *writer = memory_zeroed(1, sizeof *writer);
    writer->sink = sink;
    catalog_encoder_init(&writer->catalog);
    event_encoder_init(&writer->events);
    return writer;
}

static void flush_catalog(TapeWriter *writer, uint64_t time) {
    time = MAX_OF(time, writer->flushed_time);
    tape_sink_put(writer->sink, catalog_encoder_take(&writer->catalog, writer->flushed_time, time));
    writer->flushed_time = time;
}

static CatalogEncoder *catalog_with_room(TapeWriter *writer) {
    if (catalog_encoder_size(&writer->catalog) >= CATALOG_FLUSH_SIZE)
        flush_catalog(writer, writer->flushed_time);
    return &writer->catalog;
}

void tape_writer_flush(TapeWriter *writer, uint64_t time) {
    bool has_events = writer->events.count > 0;
    // The catalog goes first, since events refer to it. It claims no time that they cover: a tape
    // that is cut between the two ends where its events do.
    if (!has_events || catalog_encoder_size(&writer->catalog) > 0)
        flush_catalog(writer, has_events ? writer->flushed_time : time);
    tape_sink_put(writer->sink, event_encoder_take(&writer->events));
    writer->flushed_time = MAX_OF(writer->flushed_time, writer->events.time);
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

uint32_t tape_writer_add_lane(TapeWriter *writer, uint32_t thread, const char *heap,
                              const char *tag) {
    return catalog_encode_lane(catalog_with_room(writer), thread, heap, tag);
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

void tape_writer_warn(TapeWriter *writer, bool gap, const char *text) {
    catalog_encode_warning(catalog_with_room(writer), gap, text);
}

void tape_writer_mark(TapeWriter *writer, uint32_t process, const char *label, uint64_t time) {
    const EventEncoder *events = &writer->events;
    TapePosition position = {events->outline.first_event + events->count, events->next_block, time};
    catalog_encode_mark(catalog_with_room(writer), &(TapeMark){label, process, position});
}

void tape_writer_set_origin(TapeWriter *writer, const char *origin, uint32_t lacks) {
    catalog_encode_origin(catalog_with_room(writer), origin, lacks);
}

static ALWAYS_INLINE EventEncoder *events_with_room(TapeWriter *writer) {
    if (UNLIKELY(writer->events.count == EVENTS_PER_CHUNK))
        tape_writer_flush(writer, writer->events.time);
    return &writer->events;
}

uint64_t tape_writer_allocate(TapeWriter *writer, const TapeEvent *event, uint64_t address) {
    return event_encode_allocation(events_with_room(writer), event, address);
}

void tape_writer_free(TapeWriter *writer, const TapeEvent *event, uint64_t address) {
    event_encode_free(events_with_room(writer), event, address);
}

void tape_writer_unknown_free(TapeWriter *writer, uint64_t time, uint32_t actor) {
    event_encode_unknown_free(events_with_room(writer), time, actor);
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
    event_encoder_free(&writer->events);
    free(writer);
    return sound;
}
