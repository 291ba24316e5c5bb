// heaptrack's interpreted file, format 3. See import/heaptrack.c for its records.
//
// Blocks from before the window are allocated at its start, and later frees come at its end, so
// that heaptrack's allocations, peak and leaks are the query's.
//
// heaptrack knows one process, so a block that its process's end released cannot be both gone and
// leaked. Up to the peak it is freed. After that it stays, until the peak would be passed.
#include "base/text.h"
#include "base/units.h"
#include "export/names.h"
#include "export/replay.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    RESIDENT_INTERVAL = 10000, // microseconds
    MOST_RESIDENTS = 100000,
    PAGE_SIZE = 4096
};

typedef struct {
    uint64_t size;
    uint64_t early; // blocks that are live before the window
    uint64_t held;  // blocks that were released, and that the file still has
    uint32_t stack;
    uint32_t id; // in the file; 0 until it is written
} Kind;

typedef struct {
    Export *export;
    Stream *output;
    const Tally *tally;
    StringPool strings;
    uint32_t *locations, *nodes; // ids in the file, by frame and by stack
    uint32_t location_count, node_count, kind_count;
    ARRAY_OF(uint32_t) path;
    ARRAY_OF(Kind) kinds;
    Map kind_numbers;
    ARRAY_OF(uint32_t) holders; // the kinds that have held blocks
    bool has_begun;
    uint64_t level, millisecond;
    uint64_t lost_leaks; // bytes
    Timeline resident;
    size_t resident_step;
} Writer;

// Events are nearly all of the file, and printf would take most of the time.
static void put_record(Writer *writer, char type, uint64_t number) {
    char line[20], *start = line + sizeof line;
    *--start = '\n';
    do
        *--start = "0123456789abcdef"[number & 15];
    while (number >>= 4);
    *--start = ' ';
    *--start = type;
    stream_bytes(writer->output, start, (size_t)(line + sizeof line - start));
}

static uint32_t string_id(Writer *writer, const char *text) {
    if (!text || !*text)
        return 0;
    size_t known = writer->strings.texts.count;
    uint32_t id = string_pool_add(&writer->strings, text, strlen(text));
    if (id > known) {
        char *printable = text_printable(text);
        stream_format(writer->output, "s %zx %s\n", strlen(printable), printable);
        free(printable);
    }
    return id;
}

static void put_location(Writer *writer, uint32_t index) {
    const TapeCatalog *catalog = writer->export->catalog;
    if (index < TAPE_FIRST_FRAME) {
        stream_format(writer->output, "i 0 0 %" PRIx32 "\n",
                      string_id(writer, names_ending(index)));
        return;
    }
    const TapeFrame *frame = &catalog->frames.items[index];
    uint32_t module = frame->module == TAPE_NONE
                          ? 0
                          : string_id(writer, catalog->modules.items[frame->module].path);
    // The first round defines the strings, which must not land inside the line.
    for (int round = 0; round < 2; round++) {
        if (round == 1)
            stream_format(writer->output, "i %" PRIx64 " %" PRIx32, frame->offset, module);
        for (uint32_t inner = 0; inner < frame->symbol_count; inner++) {
            const TapeSymbol *symbol = &catalog->symbols.items[frame->first_symbol + inner];
            uint32_t function = string_id(writer, symbol->function);
            uint32_t file = string_id(writer, symbol->file);
            if (round == 1)
                stream_format(writer->output, " %" PRIx32 " %" PRIx32 " %" PRIx32, function, file,
                              symbol->line);
        }
    }
    stream_text(writer->output, "\n");
}

static uint32_t node_id(Writer *writer, uint32_t stack) {
    const TapeStack *stacks = writer->export->catalog->stacks.items;
    for (uint32_t next = stack; next != 0 && writer->nodes[next] == 0; next = stacks[next].parent)
        ARRAY_PUSH(writer->path, next);
    while (writer->path.count > 0) {
        uint32_t next = writer->path.items[--writer->path.count], frame = stacks[next].frame;
        if (writer->locations[frame] == 0) {
            put_location(writer, frame);
            writer->locations[frame] = ++writer->location_count;
        }
        stream_format(writer->output, "t %" PRIx32 " %" PRIx32 "\n", writer->locations[frame],
                      writer->nodes[stacks[next].parent]);
        writer->nodes[next] = ++writer->node_count;
    }
    return writer->nodes[stack];
}

static Kind *find_kind(Writer *writer, const TapeEvent *event) {
    uint64_t key = event->size * 0x9e3779b97f4a7c15U + event->stack;
    // Two kinds with one key take neighbouring keys.
    for (uint32_t number; (number = map_get(&writer->kind_numbers, key)) != 0; key++) {
        Kind *kind = &writer->kinds.items[number - 1];
        if (kind->size == event->size && kind->stack == event->stack)
            return kind;
    }
    ARRAY_PUSH(writer->kinds, (Kind){.size = event->size, .stack = event->stack});
    map_set(&writer->kind_numbers, key, (uint32_t)writer->kinds.count);
    return &writer->kinds.items[writer->kinds.count - 1];
}

static void put_free(Writer *writer, const Kind *kind) {
    put_record(writer, '-', kind->id);
    writer->level -= kind->size;
}

static void make_room(Writer *writer, uint64_t size) {
    while (writer->holders.count > 0 &&
           writer->level + size > writer->tally->total.of[QUERY_PEAK] &&
           !writer->export->query->filter.leaked) {
        Kind *kind = &writer->kinds.items[writer->holders.items[writer->holders.count - 1]];
        put_free(writer, kind);
        writer->lost_leaks += kind->size;
        writer->holders.count -= --kind->held == 0;
    }
}

// heaptrack expects a stack to start at the caller of malloc. On Windows it starts inside the
// runtime.
static uint32_t outside_runtime(const Export *export, uint32_t stack) {
    uint32_t module = stack != 0 ? stack_frame(export->catalog, stack)->module : TAPE_NONE;
    bool is_windows =
        module != TAPE_NONE && strchr(export->catalog->modules.items[module].path, '\\');
    return is_windows ? sites_of(&export->result->sites, stack).stack : stack;
}

static void put_allocation(Writer *writer, Kind *kind) {
    if (kind->id == 0) {
        uint32_t node = node_id(writer, outside_runtime(writer->export, kind->stack));
        stream_format(writer->output, "a %" PRIx64 " %" PRIx32 "\n", kind->size, node);
        kind->id = ++writer->kind_count;
    }
    make_room(writer, kind->size);
    put_record(writer, '+', kind->id);
    writer->level += kind->size;
}

static void put_clock(Writer *writer, uint64_t time) {
    if (time / 1000 > writer->millisecond) {
        writer->millisecond = time / 1000;
        put_record(writer, 'c', writer->millisecond);
    }
}

static void reach_time(Writer *writer, uint64_t time) {
    const Timeline *resident = &writer->resident;
    time = MIN_OF(time, writer->tally->window.to.time);
    if (time / 1000 <= writer->millisecond && writer->resident_step > 0)
        return;
    for (size_t step; (step = writer->resident_step) < resident->steps; writer->resident_step++) {
        uint64_t start = step ? timeline_end_of_step(resident, step - 1) : resident->start;
        if (start / 1000 > time / 1000)
            break;
        put_clock(writer, start);
        if (resident->highest[step] > 0)
            put_record(writer, 'R', resident->highest[step] / PAGE_SIZE);
    }
    put_clock(writer, time);
}

static void begin_window(Writer *writer) {
    writer->has_begun = true;
    reach_time(writer, writer->tally->window.from.time);
    for (size_t index = 0; index < writer->kinds.count; index++)
        for (Kind *kind = &writer->kinds.items[index]; kind->early > 0; kind->early--)
            put_allocation(writer, kind);
}

static void take_event(void *context, const TapeEvent *event, uint64_t position) {
    Writer *writer = context;
    Kind *kind = find_kind(writer, event);
    if (position < writer->tally->window.from.event) {
        kind->early += event->kind == TAPE_ALLOCATE ? 1 : UINT64_MAX;
        return;
    }
    if (!writer->has_begun)
        begin_window(writer);
    reach_time(writer, event->time);
    if (event->kind == TAPE_ALLOCATE) {
        put_allocation(writer, kind);
    } else if (event->kind == TAPE_FREE) {
        put_free(writer, kind);
    } else if (position < writer->tally->peak.event && !writer->export->query->filter.leaked) {
        put_free(writer, kind);
        writer->lost_leaks += kind->size;
    } else if (kind->held++ == 0) {
        ARRAY_PUSH(writer->holders, (uint32_t)(kind - writer->kinds.items));
    }
}

static void put_header(Writer *writer) {
    char *command = names_command(writer->export->result);
    // Kind 0 stays unused: heaptrack counts nearly every free of it as temporary.
    stream_format(writer->output, "v 10500 3\nX %s\nI %x 0\na 0 0\n", command, PAGE_SIZE);
    free(command);
}

static void note_difference(const Writer *writer) {
    Export *export = writer->export;
    if (export->result->selection.has_copies)
        snprintf(export->note, sizeof export->note,
                 "heaptrack knows no samples. Each appears as one block with all the bytes that it "
                 "stands for, so its counts and sizes of blocks are not the program's.");
    else if (writer->lost_leaks > 0)
        snprintf(export->note, sizeof export->note,
                 "heaptrack knows only one process. To keep the peak true, %s leaked by processes "
                 "that ended early appears as freed. Add --leaked to export every leak.",
                 units_size(writer->lost_leaks).text);
    else if (writer->level > writer->tally->total.of[QUERY_PEAK])
        snprintf(export->note, sizeof export->note,
                 "heaptrack knows only one process, so its peak will be the sum of all leaks.");
}

static bool write_heaptrack(Export *export, Error *error) {
    (void)error;
    const TapeCatalog *catalog = export->catalog;
    const Window *window = &export->result->tally.window;
    Writer writer = {.export = export,
                     .output = &export->output,
                     .tally = &export->result->tally,
                     .locations = memory_zeroed(catalog->frames.count, sizeof(uint32_t)),
                     .nodes = memory_zeroed(catalog->stacks.count, sizeof(uint32_t))};
    uint64_t steps = (window->to.time - window->from.time) / RESIDENT_INTERVAL + 1;
    timeline_init(&writer.resident, window->from.time, window->to.time,
                  (size_t)MIN_OF(steps, MOST_RESIDENTS));
    timeline_draw_resident(&writer.resident, catalog);

    put_header(&writer);
    replay_selected(export, &(Replay){take_event, &writer, TAPE_NEVER});
    if (!writer.has_begun)
        begin_window(&writer);
    reach_time(&writer, window->to.time);
    put_record(&writer, 'c', writer.millisecond);
    note_difference(&writer);

    timeline_free(&writer.resident);
    string_pool_free(&writer.strings);
    map_free(&writer.kind_numbers);
    free(writer.locations);
    free(writer.nodes);
    free(writer.path.items);
    free(writer.kinds.items);
    free(writer.holders.items);
    return true;
}

static StreamPacking packing_by_suffix(const char *path) {
    const char *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, ".gz") == 0)
        return STREAM_GZIP;
    return suffix && strcmp(suffix, ".zst") == 0 ? STREAM_ZSTD : STREAM_PLAIN;
}

const ExportFormat export_heaptrack = {.name = "heaptrack",
                                       .needs_blocks = true,
                                       .packing = packing_by_suffix,
                                       .write = write_heaptrack};
