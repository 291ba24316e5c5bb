//     header      | "MDMP" | version: 4 | streams: 4 | their directory: 4 | checksum: 4 | time: 4 |
//     directory   | type: 4 | size: 4 | offset: 4 | ...
//     memory      | count: 4 | then each: address: 8 | size: 4 | offset: 4 |
//     memory 64   | count: 8 | offset of the first: 8 | then each: address: 8 | size: 8 |
#include "dump/minidump_file.h"

#include "base/units.h"
#include "os/os.h"

enum {
    HEADER_SIZE = 32,
    VERSION = 0xa793,
    DIRECTORY_ENTRY_SIZE = 12,
    MOST_STREAMS = 4096,
    RANGE_SIZE = 16
};

bool minidump_cache_read(MinidumpCache *cache, int descriptor, uint64_t end, uint64_t offset,
                         void *bytes, size_t size) {
    if (offset > end || size > end - offset)
        return false;
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t number = (offset + done) / MINIDUMP_PAGE, start = number * MINIDUMP_PAGE;
        __typeof__(&*cache->pages) page =
            &cache->pages[(number + 37 * (uint64_t)descriptor) % MINIDUMP_CACHED_PAGES];
        if (page->number != number + 1 || page->descriptor != descriptor) {
            page->number = 0;
            if (!os_file_read(descriptor, start, page->bytes, MIN_OF(MINIDUMP_PAGE, end - start)))
                return false;
            page->number = number + 1;
            page->descriptor = descriptor;
        }
        size_t within = offset + done - start;
        part = MIN_OF(size - done, MINIDUMP_PAGE - within);
        memcpy((uint8_t *)bytes + done, page->bytes + within, part);
    }
    return true;
}

static bool read_file(MinidumpFile *file, uint64_t offset, void *bytes, size_t size) {
    return minidump_cache_read(file->cache, file->input->descriptor, file->input->size, offset,
                               bytes, size);
}

// How many of these bytes exist.
static uint64_t clip(MinidumpFile *file, uint64_t offset, uint64_t size) {
    uint64_t left = file->input->size - MIN_OF(offset, file->input->size);
    file->is_cut |= size > left;
    return MIN_OF(size, left);
}

Cursor minidump_file_load(MinidumpFile *file, MinidumpLocation location, size_t most,
                          Buffer *buffer) {
    size_t size = clip(file, location.offset, location.size);
    size = MIN_OF(size, most);
    buffer->size = 0;
    if (size > 0 && read_file(file, location.offset, buffer_reserve(buffer, size), size))
        buffer->size = size;
    return bytes_of(buffer);
}

static Cursor take_entries(MinidumpFile *file, Cursor list, uint64_t count, size_t entry_size,
                           const char *what) {
    size_t present = MIN_OF(count, cursor_left(&list) / entry_size);
    if (present < count)
        dump_warn(file->dump, "Only %s of the dump's %s %s could be read.",
                  units_count(present).text, units_count(count).text, what);
    return cursor_take(&list, present * entry_size);
}

Cursor minidump_file_list(MinidumpFile *file, MinidumpStream stream, size_t entry_size, size_t most,
                          const char *what, Buffer *buffer) {
    Cursor list = minidump_file_load(file, file->streams[stream], 4 + most * entry_size, buffer);
    uint64_t count = bytes_32(&list);
    if (file->streams[stream].size == 8 + count * entry_size) // some writers align the entries
        bytes_32(&list);
    return take_entries(file, list, count, entry_size, what);
}

static void put_utf8(Buffer *text, uint32_t character) {
    unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    uint8_t bytes[4] = {(uint8_t)((more ? 0xff80U >> more : 0) | character >> 6 * more)};
    for (unsigned index = 1; index <= more; index++)
        bytes[index] = (uint8_t)(0x80 | (character >> 6 * (more - index) & 0x3f));
    buffer_put(text, bytes, more + 1);
}

const char *minidump_file_keep(MinidumpFile *file, Cursor utf16) {
    Buffer text = {0};
    for (uint32_t unit; (unit = bytes_16(&utf16)) != 0;) {
        if (unit >> 10 == 0x36 && bytes_16_at(utf16, 0) >> 10 == 0x37)
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (bytes_16(&utf16) & 0x3ff));
        put_utf8(&text, unit >> 11 == 0x1b ? 0xfffd : unit);
    }
    StringPool *strings = &file->dump->strings;
    uint32_t number = text.size ? string_pool_add(strings, (char *)text.bytes, text.size) : 0;
    buffer_free(&text);
    return string_pool_text(strings, number);
}

const char *minidump_file_text(MinidumpFile *file, uint64_t offset) {
    uint32_t size;
    if (offset == 0 || offset > UINT32_MAX - sizeof size ||
        clip(file, offset, sizeof size) < sizeof size ||
        !read_file(file, offset, &size, sizeof size))
        return NULL;
    Buffer buffer = {0};
    MinidumpLocation location = {size, (uint32_t)(offset + sizeof size)};
    const char *text = minidump_file_keep(
        file, minidump_file_load(file, location, 2 * MINIDUMP_LONGEST_TEXT, &buffer));
    buffer_free(&buffer);
    return text;
}

// Offset 0 stands for memory that is elsewhere in the dump.
void minidump_file_add_memory(MinidumpFile *file, MinidumpRange range) {
    range.size = range.offset ? clip(file, range.offset, range.size) : 0;
    if (range.size > 0 && range.address + range.size > range.address)
        ARRAY_PUSH(file->ranges, range);
}

static void add_listed_memory(MinidumpFile *file, Buffer *buffer) {
    const char *what = "ranges of memory";
    Cursor list =
        minidump_file_list(file, MINIDUMP_MEMORY, RANGE_SIZE, MINIDUMP_MOST_RANGES, what, buffer);
    while (cursor_left(&list) > 0) {
        Cursor entry = cursor_take(&list, RANGE_SIZE);
        minidump_file_add_memory(file,
                                 (MinidumpRange){minidump_64_at(entry, 0), bytes_32_at(entry, 8),
                                                 bytes_32_at(entry, 12)});
    }
    list = minidump_file_load(file, file->streams[MINIDUMP_MEMORY_64],
                              RANGE_SIZE * (MINIDUMP_MOST_RANGES + 1), buffer);
    uint64_t count = bytes_fixed(&list, 8), offset = bytes_fixed(&list, 8);
    for (list = take_entries(file, list, count, RANGE_SIZE, what); cursor_left(&list) > 0;) {
        uint64_t address = bytes_fixed(&list, 8), size = bytes_fixed(&list, 8);
        minidump_file_add_memory(file, (MinidumpRange){address, size, offset});
        offset += MIN_OF(size, UINT64_MAX - offset);
    }
}

static int compare_ranges(const void *one, const void *other) {
    const MinidumpRange *a = one, *b = other;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : (a->offset > b->offset) - (a->offset < b->offset);
}

// Leaves the ranges in order, and without overlaps.
void minidump_file_index_memory(MinidumpFile *file) {
    if (file->ranges.count > 0)
        qsort(file->ranges.items, file->ranges.count, sizeof(MinidumpRange), compare_ranges);
    size_t kept = 0;
    uint64_t end = 0;
    for (size_t index = 0; index < file->ranges.count; index++) {
        MinidumpRange range = file->ranges.items[index];
        uint64_t covered = end - MIN_OF(end, range.address);
        if (covered >= range.size)
            continue;
        end = range.address + range.size;
        file->ranges.items[kept++] =
            (MinidumpRange){range.address + covered, range.size - covered, range.offset + covered};
    }
    file->ranges.count = kept;
}

static const MinidumpRange *range_at(const MinidumpFile *file, uint64_t address) {
    for (size_t low = 0, high = file->ranges.count; low < high;) {
        const MinidumpRange *range = &file->ranges.items[(low + high) / 2];
        if (address < range->address)
            high = (low + high) / 2;
        else if (address - range->address >= range->size)
            low = (low + high) / 2 + 1;
        else
            return range;
    }
    return NULL;
}

bool minidump_file_read_memory(MinidumpFile *file, uint64_t address, void *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        const MinidumpRange *range = range_at(file, address + done);
        if (!range)
            return false;
        uint64_t within = address + done - range->address;
        part = MIN_OF(size - done, range->size - within);
        if (!read_file(file, range->offset + within, (uint8_t *)bytes + done, part))
            return false;
    }
    return true;
}

static void read_directory(MinidumpFile *file, uint32_t count, uint32_t offset, Buffer *buffer) {
    MinidumpLocation location = {MIN_OF(count, MOST_STREAMS) * DIRECTORY_ENTRY_SIZE, offset};
    Cursor list = minidump_file_load(file, location, SIZE_MAX, buffer);
    for (list = take_entries(file, list, count, DIRECTORY_ENTRY_SIZE, "streams");
         cursor_left(&list) > 0;) {
        Cursor entry = cursor_take(&list, DIRECTORY_ENTRY_SIZE);
        uint32_t type = bytes_32_at(entry, 0);
        MinidumpLocation stream = minidump_location_at(entry, 4);
        clip(file, stream.offset, stream.size);
        if (type < MINIDUMP_STREAMS && file->streams[type].size == 0)
            file->streams[type] = stream;
    }
}

bool minidump_file_open(MinidumpFile *file, Error *error) {
    file->cache = memory_zeroed(1, sizeof *file->cache);
    uint8_t bytes[HEADER_SIZE];
    if (!read_file(file, 0, bytes, sizeof bytes))
        return error_set(error, "%s is a minidump that is cut off in its header.",
                         file->input->path);
    Cursor header = cursor_over(bytes, sizeof bytes);
    if (bytes_16_at(header, 4) != VERSION)
        return error_set(error, "%s is a damaged minidump, or one of an unknown version.",
                         file->input->path);
    file->dump->time = bytes_32_at(header, 20) * UINT64_C(1000000);
    Buffer buffer = {0};
    read_directory(file, bytes_32_at(header, 8), bytes_32_at(header, 12), &buffer);
    add_listed_memory(file, &buffer);
    buffer_free(&buffer);
    return true;
}

void minidump_file_close(MinidumpFile *file) {
    free(file->ranges.items);
    free(file->cache);
}
