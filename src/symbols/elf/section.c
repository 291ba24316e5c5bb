#include "symbols/elf/section.h"

#include "base/memory.h"

#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum {
    CHUNK = 16384,
    PADDING = 16,              // zeros after the end, which close an open string or number
    GREATEST_EXPANSION = 4096, // beyond this the stated size is taken to be corrupt
};

// The values of ch_type; older copies of elf.h lack the one for zstd.
typedef enum {
    STORED_PLAIN = 0,
    STORED_ZLIB = 1,
    STORED_ZSTD = 2,
} Storage;

typedef struct SectionLoader {
    const ElfFile *file;
    Storage storage;
    uint64_t offset, size; // of the stored bytes, after any compression header
    bool *loaded;          // plain: one for each chunk
    // A compressed section is loaded from its start, as far as needed.
    uint64_t consumed, produced;
    uint8_t *input;
    size_t input_used, input_size;
    z_stream zlib;
    ZSTD_DStream *zstd;
} SectionLoader;

static void finish(Section *section) {
    SectionLoader *loader = section->loader;
    if (!loader)
        return;
    if (loader->zlib.state)
        inflateEnd(&loader->zlib);
    ZSTD_freeDStream(loader->zstd);
    free(loader->loaded);
    free(loader->input);
    free(loader);
    section->loader = NULL;
}

static bool take_header(SectionLoader *loader, void *header, size_t size) {
    if (loader->size < size || !elf_file_read(loader->file, loader->offset, header, size))
        return false;
    loader->offset += size;
    loader->size -= size;
    return true;
}

// These two return the size after decompression, or 0.
static uint64_t take_compression_header(SectionLoader *loader) {
    Elf64_Chdr wide = {0};
    Elf32_Chdr narrow;
    if (loader->file->wide)
        take_header(loader, &wide, sizeof wide);
    else if (take_header(loader, &narrow, sizeof narrow))
        wide = (Elf64_Chdr){.ch_type = narrow.ch_type, .ch_size = narrow.ch_size};
    if (wide.ch_type != STORED_ZLIB && wide.ch_type != STORED_ZSTD)
        return 0;
    loader->storage = (Storage)wide.ch_type;
    return wide.ch_size;
}

static uint64_t take_zdebug_header(SectionLoader *loader) {
    uint8_t header[12]; // "ZLIB", then the size with its highest byte first
    if (!take_header(loader, header, sizeof header) || memcmp(header, "ZLIB", 4) != 0)
        return 0;
    loader->storage = STORED_ZLIB;
    uint64_t size = 0;
    for (size_t index = 4; index < sizeof header; index++)
        size = size << 8 | header[index];
    return size;
}

static const GElf_Shdr *find(const ElfFile *file, const char *prefix, const char *name,
                             const char *suffix) {
    char full[64];
    snprintf(full, sizeof full, "%s%s%s", prefix, name, suffix);
    return elf_file_section(file, full);
}

Section section_open(const ElfFile *file, const char *name, const char *suffix) {
    const GElf_Shdr *modern = find(file, ".debug_", name, suffix);
    const GElf_Shdr *header = modern ? modern : find(file, ".zdebug_", name, suffix);
    if (!header)
        return (Section){0};
    SectionLoader *loader = memory_zeroed(1, sizeof *loader);
    *loader = (SectionLoader){.file = file, .offset = header->sh_offset, .size = header->sh_size};
    Section section = {.size = header->sh_size, .loader = loader};
    if (header->sh_flags & SHF_COMPRESSED)
        section.size = take_compression_header(loader);
    else if (!modern)
        section.size = take_zdebug_header(loader);
    // The size comes from the file, so a refusal means "unreadable" and not "out of memory".
    if (section.size > 0 && section.size / GREATEST_EXPANSION <= loader->size)
        section.bytes = calloc(section.size + PADDING, 1);
    if (!section.bytes)
        section_close(&section);
    else if (loader->storage == STORED_PLAIN)
        loader->loaded = memory_zeroed(section.size / CHUNK + 1, sizeof(bool));
    return section;
}

void section_close(Section *section) {
    finish(section);
    free(section->bytes);
    *section = (Section){0};
}

static void load_plain(Section *section, uint64_t start, uint64_t end) {
    SectionLoader *loader = section->loader;
    for (uint64_t chunk = start / CHUNK; chunk * CHUNK < end; chunk++) {
        uint64_t from = chunk * CHUNK;
        for (; chunk * CHUNK < end && !loader->loaded[chunk]; chunk++)
            loader->loaded[chunk] = true;
        uint64_t to = MIN_OF(chunk * CHUNK, section->size);
        if (from < to &&
            !elf_file_read(loader->file, loader->offset + from, section->bytes + from, to - from)) {
            finish(section);
            return;
        }
    }
    if (start == 0 && end == section->size)
        finish(section);
}

static void inflate_whole(Section *section) {
    SectionLoader *loader = section->loader;
    GElf_Shdr stored = {.sh_offset = loader->offset, .sh_size = loader->size};
    uint8_t *input = elf_file_read_section(loader->file, &stored);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (input && inflater &&
        libdeflate_zlib_decompress(inflater, input, loader->size, section->bytes, section->size,
                                   NULL) != LIBDEFLATE_SUCCESS)
        memset(section->bytes + loader->produced, 0, section->size - loader->produced);
    libdeflate_free_decompressor(inflater);
    free(input);
    finish(section);
}

static bool refill(SectionLoader *loader) {
    if (loader->input_used < loader->input_size)
        return true;
    if (!loader->input)
        loader->input = memory_resize(NULL, CHUNK, 1);
    uint64_t offset = loader->offset + loader->consumed;
    loader->input_used = 0;
    loader->input_size = MIN_OF((uint64_t)CHUNK, loader->size - loader->consumed);
    loader->consumed += loader->input_size;
    return elf_file_read(loader->file, offset, loader->input, loader->input_size);
}

static bool step_zlib(SectionLoader *loader, uint8_t *bytes, uint64_t end) {
    z_stream *stream = &loader->zlib;
    if (!stream->state && inflateInit(stream) != Z_OK)
        return false;
    stream->next_in = loader->input + loader->input_used;
    stream->avail_in = (uInt)(loader->input_size - loader->input_used);
    stream->next_out = bytes + loader->produced;
    stream->avail_out = (uInt)MIN_OF(end - loader->produced, UINT32_MAX);
    int status = inflate(stream, Z_NO_FLUSH);
    loader->input_used = loader->input_size - stream->avail_in;
    loader->produced = (uint64_t)(stream->next_out - bytes);
    return status == Z_OK;
}

// The stream goes on into the next frame by itself; parallel linkers write several.
static bool step_zstd(SectionLoader *loader, void *bytes, uint64_t end) {
    if (!loader->zstd && !(loader->zstd = ZSTD_createDStream()))
        return false;
    ZSTD_inBuffer input = {loader->input, loader->input_size, loader->input_used};
    ZSTD_outBuffer output = {bytes, end, loader->produced};
    size_t status = ZSTD_decompressStream(loader->zstd, &output, &input);
    bool moved = input.pos > loader->input_used || output.pos > loader->produced;
    loader->input_used = input.pos;
    loader->produced = output.pos;
    return moved && !ZSTD_isError(status);
}

static void load_compressed(Section *section, uint64_t end) {
    SectionLoader *loader = section->loader;
    if (end <= loader->produced)
        return;
    end = MIN_OF(end + CHUNK, section->size);
    // libdeflate is over twice as fast as zlib but cannot stop part way, so zlib serves only for
    // the start of a section. That is where libc keeps the code that calls main.
    if (loader->storage == STORED_ZLIB && end > section->size / 8) {
        inflate_whole(section);
        return;
    }
    bool sound = true;
    while (sound && loader->produced < end)
        sound = refill(loader) &&
                (loader->storage == STORED_ZLIB ? step_zlib(loader, section->bytes, end)
                                                : step_zstd(loader, section->bytes, end));
    if (!sound || loader->produced == section->size)
        finish(section);
}

Cursor section_load(Section *section, uint64_t offset, uint64_t size) {
    if (offset >= section->size)
        return (Cursor){.failed = true};
    size = MIN_OF(size, section->size - offset);
    if (section->loader && section->loader->storage == STORED_PLAIN)
        load_plain(section, offset, offset + size);
    else if (section->loader)
        load_compressed(section, offset + size);
    return cursor_over(section->bytes + offset, size);
}

Cursor section_load_all(Section *section) {
    return section_load(section, 0, section->size);
}

const char *section_text(Section *section, uint64_t offset) {
    if (offset >= section->size)
        return NULL;
    for (uint64_t at = offset; section->loader && at < section->size;) {
        Cursor part = section_load(section, at, CHUNK - at % CHUNK);
        if (memchr(part.next, '\0', cursor_left(&part)))
            break;
        at += cursor_left(&part);
    }
    return (const char *)section->bytes + offset;
}
