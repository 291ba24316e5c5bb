// Writes and reads the chunks that add to the catalog. All numbers are varints.
//
//     part 0, records  | kind | size | fields... |      unknown kinds and extra fields are skipped
//     part 1, frames   | module + 1 | zigzag(offset - previous offset) |
//     part 2, parents  | own index - parent - 1 |       one for each new stack
//     part 3, leaves   | 0 for the next frame that no stack has used, else frame + 1 |
#pragma once

#include "tape/catalog.h"
#include "tape/chunk.h"

typedef struct {
    Chunk *chunk; // definitions, which every later event may need
    Chunk *notes; // records about one moment
    Buffer fields;
    uint64_t previous_offset;
    uint32_t unused_frame;
    uint32_t modules, frames, stacks, processes, threads; // how many the tape has
} CatalogEncoder;

void catalog_encoder_init(CatalogEncoder *encoder);
void catalog_encoder_free(CatalogEncoder *encoder);

uint32_t catalog_encode_module(CatalogEncoder *encoder, const TapeModule *module);
uint32_t catalog_encode_frame(CatalogEncoder *encoder, uint32_t module, uint64_t offset);
uint32_t catalog_encode_stack(CatalogEncoder *encoder, uint32_t parent, uint32_t frame);
uint32_t catalog_encode_process(CatalogEncoder *encoder, const TapeProcess *process);
uint32_t catalog_encode_thread(CatalogEncoder *encoder, const TapeThread *thread);
uint32_t catalog_encode_lane(CatalogEncoder *encoder, const TapeThread *lane);
void catalog_encode_thread_name(CatalogEncoder *encoder, uint32_t thread, const char *name);
void catalog_encode_process_end(CatalogEncoder *encoder, uint32_t process, uint64_t time);
void catalog_encode_mapping(CatalogEncoder *encoder, uint32_t process, uint32_t module,
                            uint64_t bias, uint64_t time);
void catalog_encode_resident(CatalogEncoder *encoder, const TapeResident *sample);
void catalog_encode_survey(CatalogEncoder *encoder, const TapeSurvey *survey);
void catalog_encode_machine(CatalogEncoder *encoder, const TapeMachine *sample);
void catalog_encode_warning(CatalogEncoder *encoder, const TapeWarning *warning);
void catalog_encode_crash(CatalogEncoder *encoder, const TapeCrash *crash);
void catalog_encode_mark(CatalogEncoder *encoder, const TapeMark *mark);
void catalog_encode_origin(CatalogEncoder *encoder, const char *origin, uint32_t lacks);
void catalog_encode_settings(CatalogEncoder *encoder, const TapeSettings *settings);
void catalog_encode_history(CatalogEncoder *encoder, const TapePosition starts[TAPE_BLOCK_TABLES]);
void catalog_encode_level(CatalogEncoder *encoder, TapeTable table, const TapeLevel *level);

// The bytes that wait to be taken.
size_t catalog_encoder_size(const CatalogEncoder *encoder);
// These give away what was encoded since their last call. The first returns NULL for nothing.
Chunk *catalog_encoder_take_definitions(CatalogEncoder *encoder, uint64_t time);
Chunk *catalog_encoder_take_notes(CatalogEncoder *encoder, uint64_t from, uint64_t to);

// Adds the chunk to the catalog. Returns false at the first thing that is malformed.
bool catalog_chunk_decode(const Chunk *chunk, TapeCatalog *catalog);

// Reads a text of buffer_put_text into the catalog's strings.
const char *catalog_read_text(Cursor *input, TapeCatalog *catalog);
