#include "query/merge.h"

#include "base/text.h"
#include "query/wrappers.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum {
    LAMBDA_HASH_DIGITS = 32
};

// What is known of a merged stack's innermost call, until frames are made of it.
typedef struct {
    TapeSymbol symbol;
    uint64_t offset;
    uint32_t module, name;
    int side; // the first that had it
    bool own;
} Call;

typedef struct {
    Merge *merge;
    ARRAY_OF(Call) calls; // by merged stack
    StringPool names;
    Map children; // by merged stack and name
    Map owners;   // by name: a merged process or thread, plus 1

    // For one side:
    int side;
    const QueryResult *from;
    uint32_t *modules;
    Map names_by_call;
} Merger;

static bool is_same_module(const TapeModule *one, const TapeModule *other) {
    const char *name = text_base_name(one->path), *other_name = text_base_name(other->path);
    bool ignores_case = strchr(one->path, '\\') != NULL; // on Windows
    return (ignores_case ? strcasecmp(name, other_name) : strcmp(name, other_name)) == 0 ||
           (one->build_id_size > 0 && one->build_id_size == other->build_id_size &&
            memcmp(one->build_id, other->build_id, one->build_id_size) == 0);
}

static void merge_modules(Merger *merger) {
    const TapeCatalog *from = merger->from->catalog;
    TapeCatalog *to = &merger->merge->catalog;
    merger->modules = memory_zeroed(from->modules.count, sizeof *merger->modules);
    for (size_t index = 0; index < from->modules.count; index++) {
        uint32_t same = 0;
        while (same < to->modules.count &&
               !is_same_module(&to->modules.items[same], &from->modules.items[index]))
            same++;
        if (same == to->modules.count)
            ARRAY_PUSH(to->modules, from->modules.items[index]);
        merger->modules[index] = same;
    }
}

// Takes over `name`. Returns the index that it got first, which is `next` if that is now.
static uint32_t number_owner(Merger *merger, char *name, size_t next) {
    uint32_t key = string_pool_add(&merger->names, name, strlen(name));
    free(name);
    if (map_get(&merger->owners, key) == 0)
        map_set(&merger->owners, key, (uint32_t)next + 1);
    return map_get(&merger->owners, key) - 1;
}

// Returns a new string, which is the same for threads that are to be one.
static char *describe_thread(const TapeThread *thread) {
    const char *texts[] = {thread->name,        thread->heap,          thread->tag,
                           thread->labels.kind, thread->labels.object, thread->labels.peer};
    char *whole =
        memory_format("thread %" PRIu32 " %" PRIu32, thread->process, thread->labels.waker);
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        // A text may hold anything, hence its length.
        const char *text = texts[index] ? texts[index] : "";
        char *longer = memory_format("%s %zu %s", whole, strlen(text), text);
        free(whole);
        whole = longer;
    }
    return whole;
}

static uint32_t *merge_threads(Merger *merger) {
    const TapeCatalog *from = merger->from->catalog;
    TapeCatalog *to = &merger->merge->catalog;
    uint32_t *threads = memory_zeroed(from->threads.count, sizeof *threads);
    for (size_t index = 0; index < from->threads.count; index++) {
        TapeThread thread = from->threads.items[index];
        TapeProcess process = from->processes.items[thread.process];
        process.parent = TAPE_NONE;
        thread.process =
            number_owner(merger, memory_format("process %s", process.name), to->processes.count);
        if (thread.process == to->processes.count)
            ARRAY_PUSH(to->processes, process);
        // A lane comes after its thread, and after its waker.
        thread.base = threads[thread.base];
        thread.tid = thread.labels.waker_stack = 0;
        if (thread.labels.waker != 0)
            thread.labels.waker = threads[thread.labels.waker - 1] + 1;
        threads[index] = number_owner(merger, describe_thread(&thread), to->threads.count);
        if (threads[index] == to->threads.count)
            ARRAY_PUSH(to->threads, thread);
    }
    return threads;
}

// Leaves out what compilers append to a function's copies, and Rust to every name: another build
// may number these anew.
static size_t lasting_length(const char *function) {
    static const char *const endings[] = {" [clone ", ".constprop.", ".isra.",    ".part.",
                                          ".cold",    ".llvm.",      ".lto_priv."};
    size_t length = strlen(function), hash = strlen("::h0123456789abcdef");
    for (size_t index = 0; index < COUNT_OF(endings); index++) {
        const char *ending = strstr(function, endings[index]);
        length = ending ? MIN_OF(length, (size_t)(ending - function)) : length;
    }
    bool hashed = length > hash && strncmp(function + length - hash, "::h", 3) == 0 &&
                  strspn(function + length - hash + 3, "0123456789abcdef") == hash - 3;
    return hashed ? length - hash : length;
}

// Microsoft's compiler numbers blocks, and names a lambda by a hash of its place. Any edit nearby
// changes both.
static void drop_passing_numbers(char *name) {
    static const char *const leads[] = {"<lambda_", "::__l", "::`"};
    for (size_t index = 0; index < COUNT_OF(leads); index++) {
        for (char *number = name; (number = strstr(number, leads[index])) != NULL;) {
            number += strlen(leads[index]);
            size_t digits = strspn(number, "0123456789abcdef");
            if (index == 0 ? digits == LAMBDA_HASH_DIGITS : strchr(":'", number[digits]) != NULL)
                memmove(number, number + digits, strlen(number + digits) + 1);
        }
    }
}

static uint32_t name_of(Merger *merger, StackPosition at, const Call *call) {
    const TapeCatalog *from = merger->from->catalog;
    uint64_t id = stack_call_id(from, at);
    if (map_get(&merger->names_by_call, id) == 0) {
        const char *function = call->symbol.function;
        char *name = function ? memory_format("%.*s", (int)lasting_length(function), function)
                              : memory_format("%" PRIu32 "+%" PRIx64, call->module, call->offset);
        drop_passing_numbers(name);
        map_set(&merger->names_by_call, id, string_pool_add(&merger->names, name, strlen(name)));
        free(name);
    }
    return map_get(&merger->names_by_call, id);
}

static Call call_at(Merger *merger, StackPosition at) {
    const TapeCatalog *from = merger->from->catalog;
    const Sites *sites = &merger->from->sites;
    const TapeFrame *frame = stack_frame(from, at.stack);
    Call call = {.offset = frame->offset, .side = merger->side};
    call.module = frame->module == TAPE_NONE ? TAPE_NONE : merger->modules[frame->module];
    if (frame->symbol_count > 0)
        call.symbol = from->symbols.items[frame->first_symbol + at.symbol];
    StackPosition site = sites->innermost_own[at.stack];
    call.own =
        site.stack == at.stack && (at.symbol == site.symbol ||
                                   (at.symbol > site.symbol &&
                                    sites->roles[frame->first_symbol + at.symbol] <= ROLE_SUSPECT));
    call.name = name_of(merger, at, &call);
    return call;
}

static uint32_t merge_call(Merger *merger, uint32_t parent, StackPosition at) {
    const TapeCatalog *from = merger->from->catalog;
    bool is_code = stack_has_call(from, at);
    uint32_t frame = is_code ? TAPE_NONE : from->stacks.items[at.stack].frame;
    Call call = is_code ? call_at(merger, at) : (Call){.name = ~frame};
    uint64_t key = (uint64_t)parent << 32 | call.name;
    uint32_t stack = map_get(&merger->children, key);
    if (stack == 0) {
        stack = (uint32_t)merger->calls.count;
        map_set(&merger->children, key, stack);
        ARRAY_PUSH(merger->calls, call);
        ARRAY_PUSH(merger->merge->catalog.stacks, (TapeStack){parent, frame});
    }
    Call *known = &merger->calls.items[stack];
    if (known->side == merger->side && known->symbol.line != call.symbol.line)
        known->symbol.line = 0;
    return stack;
}

static uint32_t *merge_stacks(Merger *merger) {
    const TapeCatalog *from = merger->from->catalog;
    const TallyCells *cells = &merger->from->tally.cells;
    // At first it only marks those that are needed.
    uint32_t *merged = memory_zeroed(from->stacks.count, sizeof *merged);
    for (size_t index = 0; index < cells->count; index++)
        for (uint32_t stack = cells->items[index].stack; stack != 0 && !merged[stack];
             stack = from->stacks.items[stack].parent)
            merged[stack] = 1;
    for (uint32_t stack = 1; stack < from->stacks.count; stack++) {
        if (!merged[stack])
            continue;
        merged[stack] = merged[from->stacks.items[stack].parent];
        for (uint32_t symbol = MAX_OF(stack_frame(from, stack)->symbol_count, 1); symbol-- > 0;)
            merged[stack] = merge_call(merger, merged[stack], (StackPosition){stack, symbol});
    }
    return merged;
}

static uint32_t add_frame(TapeCatalog *catalog, const Call *call) {
    TapeSymbol symbol = call->symbol;
    TapeFrame frame = {call->offset, call->module, (uint32_t)catalog->symbols.count,
                       symbol.function || symbol.file};
    symbol.function = symbol.function ? string_pool_keep(&catalog->strings, symbol.function) : NULL;
    symbol.file = symbol.file ? string_pool_keep(&catalog->strings, symbol.file) : NULL;
    if (frame.symbol_count > 0)
        ARRAY_PUSH(catalog->symbols, symbol);
    ARRAY_PUSH(catalog->frames, frame);
    return (uint32_t)catalog->frames.count - 1;
}

// Equal calls share a frame, as on a tape.
static void make_frames_and_sites(Merger *merger) {
    TapeCatalog *catalog = &merger->merge->catalog;
    StackPosition *sites = memory_zeroed(catalog->stacks.count, sizeof *sites);
    Map places = {0}, frames = {0};
    for (uint32_t index = 1; index < catalog->stacks.count; index++) {
        TapeStack *stack = &catalog->stacks.items[index];
        const Call *call = &merger->calls.items[index];
        sites[index] = call->own ? (StackPosition){index, 0} : sites[stack->parent];
        if (stack->frame != TAPE_NONE)
            continue;
        uint64_t key = (uint64_t)call->name << 32 | call->module;
        if (map_get(&places, key) == 0)
            map_set(&places, key, (uint32_t)places.count + 1);
        key = (uint64_t)map_get(&places, key) << 32 | call->symbol.line;
        if (map_get(&frames, key) == 0)
            map_set(&frames, key, add_frame(catalog, call));
        stack->frame = map_get(&frames, key);
    }
    map_free(&places);
    map_free(&frames);
    // No call is inlined any more, and only those need roles.
    merger->merge->sites = (Sites){.innermost_own = sites};
}

void merge_build(Merge *merge, const QueryResult *const sides[MERGE_SIDES]) {
    tape_catalog_init(&merge->catalog);
    Merger merger = {.merge = merge};
    ARRAY_PUSH(merger.calls, (Call){0});
    for (merger.side = 0; merger.side < MERGE_SIDES; merger.side++) {
        merger.from = sides[merger.side];
        const TapeCatalog *from = merger.from->catalog;
        merge->catalog.lacks |= from->lacks;
        uint64_t *interval = &merge->catalog.settings.sample_interval;
        *interval = MAX_OF(*interval, from->settings.sample_interval);
        merge->catalog.origin = from->origin ? from->origin : merge->catalog.origin;
        merge_modules(&merger);
        merge->threads[merger.side] = merge_threads(&merger);
        merge->stacks[merger.side] = merge_stacks(&merger);
        free(merger.modules);
        map_free(&merger.names_by_call);
    }
    make_frames_and_sites(&merger);
    free(merger.calls.items);
    string_pool_free(&merger.names);
    map_free(&merger.children);
    map_free(&merger.owners);
}

void merge_free(Merge *merge) {
    tape_catalog_free(&merge->catalog);
    sites_free(&merge->sites);
    for (int side = 0; side < MERGE_SIDES; side++) {
        free(merge->stacks[side]);
        free(merge->threads[side]);
    }
}
