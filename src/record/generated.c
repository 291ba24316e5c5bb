#include "record/generated.h"

#include "base/sorted.h"
#include "os/draft.h"
#include "os/os.h"

#include <string.h>

enum {
    LONGEST_LINE = 1 << 16,
    MOST_ENTRIES = 1 << 24,
    AFTERLIFE = 5000000 // microseconds; the kernel's events come later than a process's end
};

uint32_t generated_frame(GeneratedList *list, Generated *code, TapeWriter *writer,
                         uint64_t address) {
    uint32_t frame = map_get(&code->frames, address);
    if (frame != 0)
        return frame;
    if (code->list.capacity == 0)
        ARRAY_PUSH(*list, code);
    frame = tape_writer_add_frame(writer, TAPE_NONE, address);
    map_set(&code->frames, address, frame);
    ARRAY_PUSH(code->list, (GeneratedFrame){address, frame, 0});
    return frame;
}

// `line` ends with NUL, and lies at `offset` in the file.
static void add_entry(Generated *code, const char *line, uint64_t offset) {
    char *after_start, *after_size;
    uint64_t start = strtoull(line, &after_start, 16),
             size = strtoull(after_start, &after_size, 16);
    const char *name = after_size + strspn(after_size, " \t");
    uint32_t length = (uint32_t)strcspn(name, "\r");
    if (after_size != after_start && name != after_size && length > 0 && start + size > start &&
        code->entries.count < MOST_ENTRIES)
        ARRAY_PUSH(code->entries,
                   (GeneratedEntry){start, start + size, offset + (uint64_t)(name - line), length});
}

// A line that is not whole yet is left for the next time.
static void read_entries(Generated *code) {
    uint64_t size = 0;
    os_file_size(code->descriptor - 1, &size);
    char *text = size > code->size ? memory_zeroed(LONGEST_LINE, 1) : NULL;
    while (text && size > code->size) {
        size_t length = (size_t)MIN_OF(size - code->size, LONGEST_LINE), used = 0;
        if (!os_file_read(code->descriptor - 1, code->size, text, length))
            break;
        for (char *end; (end = memchr(text + used, '\n', length - used));
             used = (size_t)(end - text) + 1) {
            *end = '\0';
            add_entry(code, text + used, code->size + used);
        }
        if (used == 0 && length < LONGEST_LINE)
            break;
        code->size += used ? used : length;
    }
    free(text);
}

static int compare_frames(const void *left, const void *right) {
    const GeneratedFrame *one = left, *other = right;
    return (one->address > other->address) - (one->address < other->address);
}

// The first frame whose call, just before its address, is not before `start`.
static size_t search(const Generated *code, uint64_t start) {
    return SORTED_COUNT_UP_TO(code->list, address, start);
}

static void give_name(const Generated *code, const GeneratedFrame *frame, Symbolizer *symbolizer) {
    const GeneratedEntry *entry = &code->entries.items[frame->entry - 1];
    char *name = memory_zeroed((size_t)entry->length + 1, 1);
    if (os_file_read(code->descriptor - 1, entry->name, name, entry->length))
        symbolizer_name_frame(symbolizer, frame->frame, name);
    free(name);
}

// A frame that had a name keeps it, and gives up its address: that holds other code now.
static bool match(Generated *code, size_t first_entry, Symbolizer *symbolizer) {
    if (code->list.count > code->sorted) {
        qsort(code->list.items, code->list.count, sizeof(GeneratedFrame), compare_frames);
        first_entry = 0;
    }
    uint32_t *latest = memory_zeroed(code->list.count + 1, sizeof *latest);
    for (size_t entry = first_entry; entry < code->entries.count; entry++)
        for (size_t index = search(code, code->entries.items[entry].start);
             index < code->list.count &&
             code->list.items[index].address <= code->entries.items[entry].end;
             index++)
            latest[index] = (uint32_t)entry + 1;
    size_t count = code->list.count, kept = 0;
    for (size_t index = 0; index < count; index++) {
        GeneratedFrame frame = code->list.items[index];
        if (frame.entry != 0 && latest[index] > frame.entry) {
            map_remove(&code->frames, frame.address);
            continue;
        }
        if (frame.entry == 0 && (frame.entry = latest[index]) != 0)
            give_name(code, &frame, symbolizer);
        code->list.items[kept++] = frame;
    }
    free(latest);
    code->list.count = code->sorted = kept;
    return kept < count;
}

static void forget(Generated *code) {
    if (code->descriptor != 0)
        os_file_close(code->descriptor - 1);
    map_free(&code->frames);
    free(code->list.items);
    free(code->entries.items);
    *code = (Generated){
        .pid = code->pid, .local_pid = code->local_pid, .end = code->end, .user = code->user};
}

bool generated_read(GeneratedList *list, Symbolizer *symbolizer, uint64_t time) {
    bool changed = false;
    for (size_t index = list->count; index-- > 0;) {
        Generated *code = list->items[index];
        if (code->descriptor == 0 && code->pid != 0)
            code->descriptor = generated_open_file(code) + 1;
        size_t known = code->entries.count;
        if (code->descriptor != 0)
            read_entries(code);
        if (code->entries.count > known || (known > 0 && code->list.count > code->sorted))
            changed |= match(code, known, symbolizer);
        if (code->end != 0 && time > code->end + AFTERLIFE) {
            forget(code);
            list->items[index] = list->items[--list->count];
        }
    }
    return changed;
}

void generated_free_all(GeneratedList *list) {
    while (list->count > 0)
        forget(list->items[--list->count]);
    free((void *)list->items);
    *list = (GeneratedList){0};
}
