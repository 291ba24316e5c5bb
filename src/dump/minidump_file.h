// The container of a minidump: its streams, its texts, and the memory of the process.
#pragma once

#include "dump/dump.h"
#include "symbols/bytes.h"

typedef enum {
    MINIDUMP_THREADS = 3,
    MINIDUMP_MODULES = 4,
    MINIDUMP_MEMORY = 5,
    MINIDUMP_EXCEPTION = 6,
    MINIDUMP_SYSTEM = 7,
    MINIDUMP_MEMORY_64 = 9,
    MINIDUMP_COMMENT = 11,
    MINIDUMP_MISCELLANY = 15,
    MINIDUMP_THREAD_NAMES = 24,
    MINIDUMP_STREAMS
} MinidumpStream;

enum {
    MINIDUMP_MOST_THREADS = 1 << 16,
    MINIDUMP_MOST_MODULES = 1 << 13,
    MINIDUMP_MOST_RANGES = 1 << 22,
    MINIDUMP_LONGEST_TEXT = 4096, // UTF-16 units
    MINIDUMP_PAGE = 4096,
    MINIDUMP_CACHED_PAGES = 256
};

typedef struct {
    uint32_t size, offset;
} MinidumpLocation;

typedef struct {
    uint64_t address, size, offset;
} MinidumpRange;

// Pages of files that were read lately. Zero is empty.
typedef struct {
    struct {
        uint64_t number; // plus 1
        int descriptor;
        uint8_t bytes[MINIDUMP_PAGE];
    } pages[MINIDUMP_CACHED_PAGES];
} MinidumpCache;

typedef struct {
    const DumpInput *input;
    Dump *dump;
    MinidumpLocation streams[MINIDUMP_STREAMS];
    ARRAY_OF(MinidumpRange) ranges;
    MinidumpCache *cache;
    bool is_cut; // it names bytes beyond its end
} MinidumpFile;

// Set the first two members. Close it in either case.
bool minidump_file_open(MinidumpFile *file, Error *error);
void minidump_file_close(MinidumpFile *file);

// Replaces the buffer's contents with as much of the location as exists, up to `most` bytes.
Cursor minidump_file_load(MinidumpFile *file, MinidumpLocation location, size_t most,
                          Buffer *buffer);
// The same for the whole entries of a stream that starts with their number. Warns if some are
// missing, and calls them `what`.
Cursor minidump_file_list(MinidumpFile *file, MinidumpStream stream, size_t entry_size, size_t most,
                          const char *what, Buffer *buffer);

// Both keep the text in the dump, as UTF-8, and give NULL for an empty one.
const char *minidump_file_keep(MinidumpFile *file, Cursor utf16);
const char *minidump_file_text(MinidumpFile *file, uint64_t offset);

// Call minidump_file_index_memory after the last of these, and before the first read.
void minidump_file_add_memory(MinidumpFile *file, MinidumpRange range);
void minidump_file_index_memory(MinidumpFile *file);
bool minidump_file_read_memory(MinidumpFile *file, uint64_t address, void *bytes, size_t size);

// Reads from the dump or another file, whose size is `end`.
bool minidump_cache_read(MinidumpCache *cache, int descriptor, uint64_t end, uint64_t offset,
                         void *bytes, size_t size);

static inline uint64_t minidump_64_at(Cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return bytes_fixed(&cursor, sizeof(uint64_t));
}

static inline MinidumpLocation minidump_location_at(Cursor cursor, uint64_t offset) {
    return (MinidumpLocation){bytes_32_at(cursor, offset), bytes_32_at(cursor, offset + 4)};
}
