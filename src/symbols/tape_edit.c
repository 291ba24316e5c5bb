#include "symbols/tape_edit.h"

#include "os/os.h"
#include "os/path.h"
#include "tape/catalog_codec.h"
#include "tape/sink.h"
#include "tape/symbol_codec.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    FRAMES_PER_CHUNK = 4096
};

static bool decode(const Chunk *chunk, SymbolStrings *strings, TapeCatalog *catalog) {
    if (chunk->kind == CHUNK_CATALOG)
        return catalog_chunk_decode(chunk, catalog);
    return chunk->kind != CHUNK_SYMBOLS || symbol_chunk_decode(chunk, strings, catalog);
}

static SourceState load(TapeEdit *edit, Chunk *chunk, SymbolStrings *strings,
                        TapeEditProgress *progress) {
    for (ChunkHeader header = {0}; header.kind != CHUNK_END;) {
        SourceState state = tape_source_header(&edit->source, edit->sound_end, &header);
        if (state != SOURCE_SOUND)
            return state;
        if (!tape_source_chunk(&edit->source, edit->sound_end, &header, chunk))
            return SOURCE_DAMAGED;
        // The new symbols must not name a frame or module of a chunk that the copy leaves out.
        size_t frames = edit->catalog.frames.count, modules = edit->catalog.modules.count;
        if (!decode(chunk, strings, &edit->catalog)) {
            edit->catalog.frames.count = frames;
            edit->catalog.modules.count = modules;
            return SOURCE_DAMAGED;
        }
        edit->sound_end = tape_source_next(edit->sound_end, &header);
        progress(edit->path, (double)edit->sound_end / (double)edit->source.size);
    }
    return edit->sound_end == edit->source.size ? SOURCE_SOUND : SOURCE_DAMAGED;
}

bool tape_edit_open(TapeEdit *edit, const char *path, TapeEditProgress *progress, Error *error) {
    *edit = (TapeEdit){.path = path, .sound_end = TAPE_HEADER_SIZE};
    if (!tape_source_open(&edit->source, path, error))
        return false;
    tape_catalog_init(&edit->catalog);
    Chunk *chunk = chunk_new(CHUNK_CATALOG, 0, 0);
    SymbolStrings strings = {0};
    edit->state = load(edit, chunk, &strings, progress);
    free(strings.items);
    chunk_free(chunk);
    return true;
}

void tape_edit_close(TapeEdit *edit) {
    tape_source_close(&edit->source);
    tape_catalog_free(&edit->catalog);
}

static void put_symbols(const TapeCatalog *catalog, TapeSink *sink) {
    SymbolEncoder encoder = {0};
    for (uint32_t index = 0; index < catalog->modules.count; index++)
        if (catalog->modules.items[index].no_symbols)
            symbol_encoder_add_failure(&encoder, index, catalog->modules.items[index].no_symbols);
    for (uint32_t index = TAPE_FIRST_FRAME; index < catalog->frames.count; index++) {
        const TapeFrame *frame = &catalog->frames.items[index];
        if (frame->symbol_count > 0)
            symbol_encoder_add(&encoder, index, &catalog->symbols.items[frame->first_symbol],
                               frame->symbol_count);
        if (index % FRAMES_PER_CHUNK == 0)
            tape_sink_put(sink, symbol_encoder_take(&encoder));
    }
    tape_sink_put(sink, symbol_encoder_take(&encoder));
    symbol_encoder_free(&encoder);
}

// Returns NULL if the chunk is no longer sound.
static Chunk *read_next(TapeSource *source, uint64_t *offset) {
    ChunkHeader header;
    Chunk *chunk = chunk_new(CHUNK_END, 0, 0);
    if (tape_source_header(source, *offset, &header) != SOURCE_SOUND ||
        !tape_source_chunk(source, *offset, &header, chunk)) {
        chunk_free(chunk);
        return NULL;
    }
    *offset = tape_source_next(*offset, &header);
    return chunk;
}

static bool put_chunks(TapeEdit *edit, TapeSink *sink, const char *path,
                       TapeEditProgress *progress) {
    Chunk *end_mark = NULL;
    for (uint64_t offset = TAPE_HEADER_SIZE;
         offset < edit->sound_end && !end_mark && !tape_sink_failed(sink);) {
        Chunk *chunk = read_next(&edit->source, &offset);
        if (!chunk)
            return false;
        if (chunk->kind == CHUNK_END)
            end_mark = chunk;
        else if (chunk->kind == CHUNK_SYMBOLS)
            chunk_free(chunk);
        else
            tape_sink_put(sink, chunk);
        progress(path, (double)offset / (double)edit->sound_end);
    }
    put_symbols(&edit->catalog, sink);
    tape_sink_put(sink, end_mark);
    return true;
}

// Closes `descriptor`.
static bool write_tape(TapeEdit *edit, int descriptor, const char *path, TapeEditProgress *progress,
                       Error *error) {
    TapeSink *sink = tape_sink_open(descriptor, path, edit->source.started, error);
    if (!sink)
        return false;
    bool copied = put_chunks(edit, sink, path, progress);
    return tape_sink_close(sink, error) &&
           (copied || error_set(error, "%s changed while it was read. Try again.", edit->path));
}

bool tape_edit_replace(TapeEdit *edit, TapeEditProgress *progress, Error *error) {
    OsReplacement replacement;
    if (!os_replacement_begin(&replacement, edit->path, true))
        return error_set(error, "cannot write beside %s: %s. Write a copy elsewhere with -o FILE.",
                         edit->path, strerror(errno));
    bool written = write_tape(edit, replacement.descriptor, edit->path, progress, error);
    if (!os_replacement_end(&replacement, written))
        return error_set(error, "cannot replace %s: %s. Write a copy elsewhere with -o FILE.",
                         edit->path, strerror(errno));
    return written;
}

bool tape_edit_copy(TapeEdit *edit, const char *path, TapeEditProgress *progress, Error *error) {
    int descriptor = os_file_create(path);
    if (descriptor < 0)
        return error_set(error, "cannot create %s: %s.%s", path, strerror(errno),
                         errno == EEXIST ? " Remove it, or choose another name." : "");
    if (write_tape(edit, descriptor, path, progress, error))
        return true;
    os_path_remove(path);
    return false;
}
