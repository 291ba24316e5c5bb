#include "import/heaptrack_code.h"

#include "tape/sink.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    SYMBOLS_FLUSH_SIZE = 4 << 20,
    LONGEST_STRING = 64 << 10, // the rest is dropped
    MOST_INLINED = 1024        // functions at one address
};

bool heaptrack_code_string(HeaptrackCode *code, Line fields, bool sized) {
    uint64_t length = line_length(&fields);
    if (sized) {
        if (!line_number(&fields, &length))
            return false;
        fields.next += fields.next < fields.end;
        if (length > line_length(&fields) ||
            !line_is_over(&(Line){fields.next + length, fields.end}))
            return false;
    }
    length = MIN_OF(length, LONGEST_STRING);
    ARRAY_PUSH(code->strings, length ? string_pool_add(&code->texts, fields.next, length) : 0);
    return true;
}

static void flush_symbols(HeaptrackCode *code) {
    tape_writer_flush(code->writer, 0);
    tape_sink_put(tape_writer_sink(code->writer), symbol_encoder_take(&code->encoder));
    code->unwritten = 0;
}

static void add_to_key(HeaptrackCode *code, uint64_t number) {
    char text[24];
    buffer_put(&code->key, text, (size_t)snprintf(text, sizeof text, "%" PRIx64 " ", number));
}

static bool take_number(HeaptrackCode *code, Line *fields, uint64_t *number) {
    if (!line_number(fields, number))
        return false;
    add_to_key(code, *number);
    return true;
}

// Gives a number in `texts`.
static bool take_string(HeaptrackCode *code, Line *fields, uint32_t *text) {
    uint64_t id;
    if (!line_number(fields, &id) || id > code->strings.count)
        return false;
    *text = id ? code->strings.items[id - 1] : 0;
    add_to_key(code, *text);
    return true;
}

static bool take_symbols(HeaptrackCode *code, Line *fields) {
    while (!line_is_over(fields)) {
        uint32_t function, file = 0;
        uint64_t line = 0;
        if (code->symbols.count == MOST_INLINED || !take_string(code, fields, &function))
            return false;
        if (!line_is_over(fields) &&
            !(take_string(code, fields, &file) && take_number(code, fields, &line)))
            return false;
        if (function || file)
            ARRAY_PUSH(code->symbols, (TapeSymbol){string_pool_text(&code->texts, function),
                                                   string_pool_text(&code->texts, file),
                                                   line <= INT32_MAX ? (uint32_t)line : 0});
    }
    return true;
}

static uint32_t module_named(HeaptrackCode *code, uint32_t text) {
    if (text == 0)
        return TAPE_NONE;
    if (map_get(&code->modules, text) == 0) {
        TapeModule module = {.path = string_pool_text(&code->texts, text)};
        map_set(&code->modules, text, tape_writer_add_module(code->writer, &module) + 1);
    }
    return map_get(&code->modules, text) - 1;
}

static uint32_t frame_for(HeaptrackCode *code, uint64_t address, uint32_t module) {
    size_t known = code->spelling.texts.count;
    uint32_t number = string_pool_add(&code->spelling, (char *)code->key.bytes, code->key.size);
    if (number <= known)
        return TAPE_FIRST_FRAME + number - 1;
    uint32_t frame = tape_writer_add_frame(code->writer, module_named(code, module), address);
    symbol_encoder_add(&code->encoder, frame, code->symbols.items, code->symbols.count);
    for (size_t index = 0; index < code->symbols.count; index++) {
        const TapeSymbol *symbol = &code->symbols.items[index];
        code->unwritten += sizeof *symbol + (symbol->function ? strlen(symbol->function) : 0) +
                           (symbol->file ? strlen(symbol->file) : 0);
    }
    if (code->unwritten >= SYMBOLS_FLUSH_SIZE)
        flush_symbols(code);
    return frame;
}

static bool is_among(const char *function, const char *const *names) {
    while (*names && strcmp(function, *names) != 0)
        names++;
    return *names != NULL;
}

static void judge_function(HeaptrackCode *code, const char *function, uint32_t module,
                           CodeLocation *location) {
    static const char *const mains[] = {"main", "wmain", "WinMain", "wWinMain", NULL};
    static const char *const entries[] = {"RtlUserThreadStart", "_RtlUserThreadStart",
                                          "LdrInitializeThunk", NULL};
    static const char *const hooks[] = {"malloc", "free", NULL};
    bool is_main = is_among(function, mains);
    if (is_main && !code->program)
        code->program = string_pool_text(&code->texts, module);
    location->outermost = code->windows && (is_main || is_among(function, entries));
    location->hook = code->windows && is_among(function, hooks);
}

bool heaptrack_code_location(HeaptrackCode *code, Line fields) {
    CodeLocation location = {.frame = TAPE_NONE};
    uint64_t address;
    uint32_t module;
    code->key.size = code->symbols.count = 0;
    bool sound = take_number(code, &fields, &address) && take_string(code, &fields, &module) &&
                 take_symbols(code, &fields);
    if (sound) {
        const char *function = code->symbols.count ? code->symbols.items[0].function : NULL;
        // winheaptrack gives such a location no node, and then numbers locations as it does nodes.
        if (code->windows && !function)
            return true;
        location.frame = frame_for(code, address, module);
        if (function)
            judge_function(code, function, module, &location);
    }
    ARRAY_PUSH(code->locations, location);
    return sound;
}

static uint32_t stack_for(HeaptrackCode *code, uint32_t parent, uint32_t frame) {
    if (frame == TAPE_NONE)
        return parent;
    uint64_t key = (uint64_t)parent << 32 | frame;
    uint32_t stack = map_get(&code->stacks, key);
    if (stack == 0) {
        stack = tape_writer_add_stack(code->writer, parent, frame);
        map_set(&code->stacks, key, stack);
    }
    return stack;
}

bool heaptrack_code_node(HeaptrackCode *code, Line fields) {
    uint64_t ids[2];
    CodeNode node = {0};
    bool sound = line_numbers(&fields, ids, 2) && ids[0] <= code->locations.count &&
                 ids[1] <= code->nodes.count;
    if (sound) {
        CodeLocation location =
            ids[0] ? code->locations.items[ids[0] - 1] : (CodeLocation){.frame = TAPE_NONE};
        CodeNode parent = ids[1] ? code->nodes.items[ids[1] - 1] : (CodeNode){0};
        // winheaptrack hangs each new stack under the leaf of the one before.
        bool begins = location.outermost || (parent.hook && !location.hook);
        node =
            (CodeNode){stack_for(code, begins ? 0 : parent.stack, location.frame), location.hook};
    }
    ARRAY_PUSH(code->nodes, node);
    return sound;
}

bool heaptrack_code_stack(const HeaptrackCode *code, uint64_t node, uint32_t *stack) {
    if (node > code->nodes.count)
        return false;
    *stack = node ? code->nodes.items[node - 1].stack : 0;
    return true;
}

void heaptrack_code_finish(HeaptrackCode *code) {
    flush_symbols(code);
    string_pool_free(&code->texts);
    string_pool_free(&code->spelling);
    free(code->strings.items);
    free(code->locations.items);
    free(code->nodes.items);
    free(code->symbols.items);
    map_free(&code->modules);
    map_free(&code->stacks);
    buffer_free(&code->key);
    symbol_encoder_free(&code->encoder);
}
