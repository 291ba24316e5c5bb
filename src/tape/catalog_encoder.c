#include "tape/catalog_codec.h"
#include "tape/catalog_layout.h"

static void begin_chunk(CatalogEncoder *encoder) {
    encoder->chunk = chunk_new(CHUNK_CATALOG, 0, 0);
    encoder->previous_offset = 0;
    encoder->unused_frame = encoder->frames;
}

void catalog_encoder_init(CatalogEncoder *encoder) {
    *encoder = (CatalogEncoder){.frames = TAPE_FIRST_FRAME, .stacks = 1};
    begin_chunk(encoder);
}

void catalog_encoder_free(CatalogEncoder *encoder) {
    chunk_free(encoder->chunk);
    buffer_free(&encoder->fields);
}

static void put_number(CatalogEncoder *encoder, uint64_t value) {
    buffer_put_varint(&encoder->fields, value);
}

static void end_record(CatalogEncoder *encoder, CatalogRecord kind) {
    Buffer *records = &encoder->chunk->parts[CATALOG_RECORDS];
    buffer_put_varint(records, kind);
    buffer_put_sized(records, encoder->fields.bytes, encoder->fields.size);
    encoder->fields.size = 0;
}

uint32_t catalog_encode_module(CatalogEncoder *encoder, const TapeModule *module) {
    buffer_put_text(&encoder->fields, module->path);
    buffer_put_sized(&encoder->fields, module->build_id, module->build_id_size);
    put_number(encoder, module->file_size);
    put_number(encoder, module->modified);
    end_record(encoder, RECORD_MODULE);
    return encoder->modules++;
}

uint32_t catalog_encode_frame(CatalogEncoder *encoder, uint32_t module, uint64_t offset) {
    Buffer *frames = &encoder->chunk->parts[CATALOG_FRAMES];
    buffer_put_varint(frames, (uint32_t)(module + 1));
    buffer_put_varint(frames, zigzag_encode(offset - encoder->previous_offset));
    encoder->previous_offset = offset;
    return encoder->frames++;
}

uint32_t catalog_encode_stack(CatalogEncoder *encoder, uint32_t parent, uint32_t frame) {
    Buffer *parts = encoder->chunk->parts;
    bool first_use = frame == encoder->unused_frame;
    encoder->unused_frame += first_use;
    buffer_put_varint(&parts[CATALOG_PARENTS], encoder->stacks - parent - 1);
    buffer_put_varint(&parts[CATALOG_LEAVES], first_use ? 0 : (uint64_t)frame + 1);
    return encoder->stacks++;
}

uint32_t catalog_encode_process(CatalogEncoder *encoder, const TapeProcess *process) {
    put_number(encoder, process->pid);
    put_number(encoder, (uint32_t)(process->parent + 1));
    buffer_put_text(&encoder->fields, process->name);
    buffer_put_text(&encoder->fields, process->command);
    put_number(encoder, process->start);
    end_record(encoder, RECORD_PROCESS);
    return encoder->processes++;
}

uint32_t catalog_encode_thread(CatalogEncoder *encoder, const TapeThread *thread) {
    put_number(encoder, thread->process);
    put_number(encoder, thread->tid);
    buffer_put_text(&encoder->fields, thread->name);
    end_record(encoder, RECORD_THREAD);
    return encoder->threads++;
}

uint32_t catalog_encode_lane(CatalogEncoder *encoder, uint32_t thread, const char *heap,
                             const char *tag) {
    put_number(encoder, thread);
    buffer_put_text(&encoder->fields, heap ? heap : "");
    buffer_put_text(&encoder->fields, tag ? tag : "");
    end_record(encoder, RECORD_LANE);
    return encoder->threads++;
}

void catalog_encode_thread_name(CatalogEncoder *encoder, uint32_t thread, const char *name) {
    put_number(encoder, thread);
    buffer_put_text(&encoder->fields, name);
    end_record(encoder, RECORD_THREAD_NAME);
}

void catalog_encode_process_end(CatalogEncoder *encoder, uint32_t process, uint64_t time) {
    put_number(encoder, process);
    put_number(encoder, time);
    end_record(encoder, RECORD_PROCESS_END);
}

void catalog_encode_mapping(CatalogEncoder *encoder, uint32_t process, uint32_t module,
                            uint64_t bias, uint64_t time) {
    put_number(encoder, process);
    put_number(encoder, module);
    put_number(encoder, bias);
    put_number(encoder, time);
    end_record(encoder, RECORD_MAPPING);
}

void catalog_encode_resident(CatalogEncoder *encoder, const TapeResident *sample) {
    put_number(encoder, sample->process);
    put_number(encoder, sample->time);
    put_number(encoder, sample->bytes);
    end_record(encoder, RECORD_RESIDENT);
}

void catalog_encode_warning(CatalogEncoder *encoder, bool gap, const char *text) {
    put_number(encoder, gap);
    buffer_put_text(&encoder->fields, text);
    end_record(encoder, RECORD_WARNING);
}

void catalog_encode_mark(CatalogEncoder *encoder, const TapeMark *mark) {
    buffer_put_text(&encoder->fields, mark->label);
    put_number(encoder, mark->process);
    put_number(encoder, mark->position.event);
    put_number(encoder, mark->position.block);
    put_number(encoder, mark->position.time);
    end_record(encoder, RECORD_MARK);
}

void catalog_encode_origin(CatalogEncoder *encoder, const char *origin, uint32_t lacks) {
    buffer_put_text(&encoder->fields, origin);
    put_number(encoder, lacks);
    end_record(encoder, RECORD_ORIGIN);
}

size_t catalog_encoder_size(const CatalogEncoder *encoder) {
    const Buffer *parts = encoder->chunk->parts;
    return parts[CATALOG_RECORDS].size + parts[CATALOG_FRAMES].size + parts[CATALOG_PARENTS].size +
           parts[CATALOG_LEAVES].size;
}

Chunk *catalog_encoder_take(CatalogEncoder *encoder, uint64_t from, uint64_t to) {
    Chunk *chunk = encoder->chunk;
    chunk->from = from;
    chunk->to = to;
    begin_chunk(encoder);
    return chunk;
}
