#include "tape/catalog_codec.h"
#include "tape/catalog_layout.h"

static void begin_chunk(CatalogEncoder *encoder) {
    encoder->chunk = chunk_new(CHUNK_CATALOG, 0, 0);
    encoder->chunk->lasting = true;
    encoder->previous_offset = 0;
    encoder->unused_frame = encoder->frames;
}

void catalog_encoder_init(CatalogEncoder *encoder) {
    *encoder = (CatalogEncoder){
        .frames = TAPE_FIRST_FRAME, .stacks = 1, .notes = chunk_new(CHUNK_CATALOG, 0, 0)};
    begin_chunk(encoder);
}

void catalog_encoder_free(CatalogEncoder *encoder) {
    chunk_free(encoder->chunk);
    chunk_free(encoder->notes);
    buffer_free(&encoder->fields);
}

static void put_number(CatalogEncoder *encoder, uint64_t value) {
    buffer_put_varint(&encoder->fields, value);
}

// NULL is written as the empty text.
static void put_text(CatalogEncoder *encoder, const char *text) {
    buffer_put_text(&encoder->fields, text ? text : "");
}

static void end_record(CatalogEncoder *encoder, CatalogRecord kind) {
    bool is_note = kind == RECORD_MAPPING || kind == RECORD_RESIDENT || kind == RECORD_MARK ||
                   kind == RECORD_LEVEL || kind == RECORD_SURVEY || kind == RECORD_MACHINE;
    Buffer *records = &(is_note ? encoder->notes : encoder->chunk)->parts[CATALOG_RECORDS];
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

uint32_t catalog_encode_lane(CatalogEncoder *encoder, const TapeThread *lane) {
    put_number(encoder, lane->base);
    put_text(encoder, lane->heap);
    put_text(encoder, lane->tag);
    put_number(encoder, MAX_OF(lane->copies, 1));
    put_number(encoder, lane->table);
    if (lane->table >= TAPE_BLOCK_TABLES) {
        put_text(encoder, lane->labels.kind);
        put_text(encoder, lane->labels.object);
        put_text(encoder, lane->labels.peer);
        put_number(encoder, lane->labels.waker);
        put_number(encoder, lane->labels.waker_stack);
    }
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

void catalog_encode_survey(CatalogEncoder *encoder, const TapeSurvey *survey) {
    put_number(encoder, survey->process);
    put_number(encoder, survey->time);
    put_number(encoder, survey->limits);
    put_number(encoder, survey->requested);
    put_number(encoder, survey->swapped);
    put_number(encoder, survey->drift);
    for (TapePart part = 0; part < TAPE_PARTS; part++)
        put_number(encoder, survey->parts[part]);
    end_record(encoder, RECORD_SURVEY);
}

void catalog_encode_machine(CatalogEncoder *encoder, const TapeMachine *sample) {
    put_number(encoder, sample->time);
    put_number(encoder, sample->total);
    put_number(encoder, sample->available);
    put_number(encoder, sample->cached);
    put_number(encoder, sample->free);
    end_record(encoder, RECORD_MACHINE);
}

void catalog_encode_warning(CatalogEncoder *encoder, const TapeWarning *warning) {
    put_number(encoder, warning->gap);
    put_text(encoder, warning->text);
    put_number(encoder, warning->tables);
    end_record(encoder, RECORD_WARNING);
}

void catalog_encode_crash(CatalogEncoder *encoder, const TapeCrash *crash) {
    put_number(encoder, crash->thread);
    put_number(encoder, crash->stack);
    put_number(encoder, crash->time);
    put_text(encoder, crash->cause);
    put_text(encoder, crash->dump);
    put_number(encoder, crash->has_address);
    put_number(encoder, crash->address);
    end_record(encoder, RECORD_CRASH);
}

static void put_positions(CatalogEncoder *encoder,
                          const TapePosition positions[TAPE_BLOCK_TABLES]) {
    put_number(encoder, positions[TAPE_HEAP].time);
    put_number(encoder, TAPE_BLOCK_TABLES);
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++) {
        put_number(encoder, positions[table].event);
        put_number(encoder, positions[table].block);
    }
}

void catalog_encode_mark(CatalogEncoder *encoder, const TapeMark *mark) {
    buffer_put_text(&encoder->fields, mark->label);
    put_number(encoder, mark->process);
    put_positions(encoder, mark->positions);
    end_record(encoder, RECORD_MARK);
}

void catalog_encode_origin(CatalogEncoder *encoder, const char *origin, uint32_t lacks) {
    buffer_put_text(&encoder->fields, origin);
    put_number(encoder, lacks);
    end_record(encoder, RECORD_ORIGIN);
}

void catalog_encode_settings(CatalogEncoder *encoder, const TapeSettings *settings) {
    put_number(encoder, settings->tables);
    put_number(encoder, settings->sample_interval);
    put_number(encoder, settings->extent);
    put_text(encoder, settings->cause);
    end_record(encoder, RECORD_SETTINGS);
}

void catalog_encode_history(CatalogEncoder *encoder, const TapePosition starts[TAPE_BLOCK_TABLES]) {
    put_positions(encoder, starts);
    end_record(encoder, RECORD_HISTORY);
}

void catalog_encode_level(CatalogEncoder *encoder, TapeTable table, const TapeLevel *level) {
    const uint64_t numbers[] = {table,
                                level->time,
                                level->live,
                                level->highest - level->live,
                                level->time - level->highest_time,
                                level->count,
                                level->bytes};
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        put_number(encoder, numbers[index]);
    end_record(encoder, RECORD_LEVEL);
}

static size_t size_of_definitions(const CatalogEncoder *encoder) {
    const Buffer *parts = encoder->chunk->parts;
    return parts[CATALOG_RECORDS].size + parts[CATALOG_FRAMES].size + parts[CATALOG_PARENTS].size +
           parts[CATALOG_LEAVES].size;
}

size_t catalog_encoder_size(const CatalogEncoder *encoder) {
    return size_of_definitions(encoder) + encoder->notes->parts[CATALOG_RECORDS].size;
}

Chunk *catalog_encoder_take_definitions(CatalogEncoder *encoder, uint64_t time) {
    if (size_of_definitions(encoder) == 0)
        return NULL;
    Chunk *chunk = encoder->chunk;
    chunk->from = chunk->to = time;
    begin_chunk(encoder);
    return chunk;
}

Chunk *catalog_encoder_take_notes(CatalogEncoder *encoder, uint64_t from, uint64_t to) {
    Chunk *chunk = encoder->notes;
    chunk->from = from;
    chunk->to = to;
    encoder->notes = chunk_new(CHUNK_CATALOG, 0, 0);
    return chunk;
}
