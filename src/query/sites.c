#include "query/sites.h"

#include "query/wrappers.h"

#include <string.h>

// How many calls deep an allocator's unlisted helpers may go. An allocator can also run a garbage
// collector, and through it any code at all.
enum {
    HELPER_DEPTH = 2
};

// The first few different functions that call a suspect.
typedef struct {
    uint64_t callers[SITES_MANY_CALLERS];
    size_t count;
} Suspect;

typedef struct {
    const TapeCatalog *catalog;
    const Patterns *wrappers;
    uint8_t *roles;        // by symbol
    bool *library_modules; // by module
    bool *suspect_frames;  // by frame: whether any of its symbols is a suspect
    Map verdicts;          // by the address of a function's name: 1 + its role
    Map file_verdicts;     // by the address of a path: 1 + whether it is a library's
    Map suspect_numbers;   // by the address of a function's name: 1 + its index
    ARRAY_OF(Suspect) suspects;
} Finder;

static bool is_named_wrapper(const Finder *finder, const char *function) {
    bool found = false;
    Error ignored;
    for (size_t index = 0; index < finder->wrappers->count && !found; index++)
        if (!pattern_search(finder->wrappers->items[index], function, &found, &ignored))
            found = false;
    return found;
}

static Role function_role(Finder *finder, const char *function) {
    if (!function)
        return ROLE_OWN;
    uint32_t verdict = map_get(&finder->verdicts, (uintptr_t)function);
    if (verdict == 0) {
        verdict = 1 + (is_named_wrapper(finder, function) ? ROLE_ALLOCATOR
                                                          : wrappers_function_role(function));
        map_set(&finder->verdicts, (uintptr_t)function, verdict);
    }
    return (Role)(verdict - 1);
}

static bool is_library_file(Finder *finder, const char *file) {
    if (!file)
        return false;
    uint32_t verdict = map_get(&finder->file_verdicts, (uintptr_t)file);
    if (verdict == 0) {
        verdict = 1U + wrappers_is_library_file(file);
        map_set(&finder->file_verdicts, (uintptr_t)file, verdict);
    }
    return verdict - 1;
}

static bool in_library_module(const Finder *finder, const TapeFrame *frame) {
    return frame->module != TAPE_NONE && finder->library_modules[frame->module];
}

static void judge_names(Finder *finder) {
    const TapeCatalog *catalog = finder->catalog;
    for (size_t index = 0; index < catalog->modules.count; index++)
        finder->library_modules[index] =
            wrappers_is_library_module(catalog->modules.items[index].path);
    for (size_t index = TAPE_FIRST_FRAME; index < catalog->frames.count; index++) {
        const TapeFrame *frame = &catalog->frames.items[index];
        for (uint32_t inner = 0; inner < frame->symbol_count; inner++) {
            const TapeSymbol *symbol = &catalog->symbols.items[frame->first_symbol + inner];
            Role role = in_library_module(finder, frame) || is_library_file(finder, symbol->file)
                            ? ROLE_LIBRARY
                            : function_role(finder, symbol->function);
            finder->roles[frame->first_symbol + inner] = (uint8_t)role;
            finder->suspect_frames[index] |= role == ROLE_SUSPECT;
        }
    }
}

static void judge_running_code(Finder *finder) {
    const TapeCatalog *catalog = finder->catalog;
    for (size_t index = TAPE_FIRST_FRAME; index < catalog->frames.count; index++) {
        const TapeFrame *frame = &catalog->frames.items[index];
        for (uint32_t inner = 0; inner < frame->symbol_count; inner++) {
            const char *function = catalog->symbols.items[frame->first_symbol + inner].function;
            bool is_passed =
                inner + 1 < frame->symbol_count || (function && is_named_wrapper(finder, function));
            finder->roles[frame->first_symbol + inner] = is_passed ? ROLE_LIBRARY : ROLE_OWN;
        }
    }
}

static Suspect *suspect_named(Finder *finder, const char *function) {
    uint32_t number = map_get(&finder->suspect_numbers, (uintptr_t)function);
    if (number == 0) {
        ARRAY_PUSH(finder->suspects, (Suspect){0});
        number = (uint32_t)finder->suspects.count;
        map_set(&finder->suspect_numbers, (uintptr_t)function, number);
    }
    return &finder->suspects.items[number - 1];
}

static void note_caller(Finder *finder, const char *function, StackPosition caller) {
    const TapeCatalog *catalog = finder->catalog;
    Suspect *suspect = suspect_named(finder, function);
    if (suspect->count == SITES_MANY_CALLERS || !stack_has_call(catalog, caller))
        return;
    const char *name = stack_call(catalog, caller).function;
    uint64_t identity = name ? (uintptr_t)name : ~stack_call_id(catalog, caller);
    for (size_t index = 0; index < suspect->count; index++)
        if (suspect->callers[index] == identity)
            return;
    suspect->callers[suspect->count++] = identity;
}

static void judge_suspects(Finder *finder) {
    const TapeCatalog *catalog = finder->catalog;
    const TapeSymbol *symbols = catalog->symbols.items;
    for (uint32_t stack = 1; stack < catalog->stacks.count; stack++) {
        if (!finder->suspect_frames[catalog->stacks.items[stack].frame])
            continue;
        const TapeFrame *frame = stack_frame(catalog, stack);
        for (uint32_t inner = 0; inner < frame->symbol_count; inner++)
            if (finder->roles[frame->first_symbol + inner] == ROLE_SUSPECT)
                note_caller(finder, symbols[frame->first_symbol + inner].function,
                            stack_caller(catalog, (StackPosition){stack, inner}));
    }
    for (size_t index = 0; index < catalog->symbols.count; index++)
        if (finder->roles[index] == ROLE_SUSPECT &&
            suspect_named(finder, symbols[index].function)->count == SITES_MANY_CALLERS)
            finder->roles[index] = ROLE_ALLOCATOR;
}

static Role call_role(const Finder *finder, const TapeFrame *frame, uint32_t inner) {
    if (frame->symbol_count == 0)
        return in_library_module(finder, frame) ? ROLE_LIBRARY : ROLE_SUSPECT;
    return (Role)finder->roles[frame->first_symbol + inner];
}

// Parents come first, so each stack needs only its parent's answer and its own frame.
static void place_sites(const Finder *finder, StackPosition *sites) {
    const TapeCatalog *catalog = finder->catalog;
    uint8_t *helpers_left = memory_zeroed(catalog->stacks.count, 1);
    for (uint32_t stack = 1; stack < catalog->stacks.count; stack++) {
        if (!stack_has_call(catalog, (StackPosition){stack, 0}))
            continue;
        uint32_t parent = catalog->stacks.items[stack].parent;
        const TapeFrame *frame = stack_frame(catalog, stack);
        uint8_t left = helpers_left[parent];
        if (left > 0 && stack_frame(catalog, parent)->module != frame->module)
            left = 0;
        StackPosition site = sites[parent];
        for (uint32_t inner = MAX_OF(frame->symbol_count, 1); inner-- > 0;) {
            Role role = call_role(finder, frame, inner);
            if (role == ROLE_ALLOCATOR) {
                left = HELPER_DEPTH;
            } else if (role == ROLE_SUSPECT && left > 0) {
                left--;
            } else {
                left = 0;
                if (role != ROLE_LIBRARY)
                    site = (StackPosition){stack, inner};
            }
        }
        sites[stack] = site;
        helpers_left[stack] = left;
    }
    free(helpers_left);
}

// How much a frame says about a wait or a request that has no call of the program's own.
static unsigned telling_rank(const TapeCatalog *catalog, uint32_t stack) {
    if (!stack_has_call(catalog, (StackPosition){stack, 0}))
        return 0;
    const char *module = stack_call(catalog, (StackPosition){stack, 0}).module;
    if (module && strcmp(module, TAPE_KERNEL_MODULE) == 0)
        return 1;
    return module && strncmp(module, "libc.so", strlen("libc.so")) == 0 ? 2 : 3;
}

// The innermost call of every wait is the kernel's scheduler.
static void place_fallbacks(const TapeCatalog *catalog, StackPosition *sites) {
    for (uint32_t stack = 1; stack < catalog->stacks.count; stack++) {
        if (sites[stack].stack != 0 || !stack_has_call(catalog, (StackPosition){stack, 0}))
            continue;
        StackPosition outer = sites[catalog->stacks.items[stack].parent];
        sites[stack] = telling_rank(catalog, stack) >= telling_rank(catalog, outer.stack)
                           ? (StackPosition){stack, 0}
                           : outer;
    }
}

void sites_find(Sites *sites, const TapeCatalog *catalog, TapeTable table,
                const Patterns *wrappers) {
    sites->is_borrowed = false;
    sites->innermost_own = memory_zeroed(catalog->stacks.count, sizeof *sites->innermost_own);
    sites->roles = memory_zeroed(catalog->symbols.count, 1);
    Finder finder = {.catalog = catalog,
                     .wrappers = wrappers,
                     .roles = sites->roles,
                     .library_modules = memory_zeroed(catalog->modules.count, sizeof(bool)),
                     .suspect_frames = memory_zeroed(catalog->frames.count, sizeof(bool))};
    if (table == TAPE_CPU) {
        judge_running_code(&finder);
    } else {
        judge_names(&finder);
        judge_suspects(&finder);
    }
    place_sites(&finder, sites->innermost_own);
    if (table == TAPE_BLOCKED || table == TAPE_DISK || table == TAPE_TRACE)
        place_fallbacks(catalog, sites->innermost_own);
    free(finder.library_modules);
    free(finder.suspect_frames);
    free(finder.suspects.items);
    map_free(&finder.verdicts);
    map_free(&finder.file_verdicts);
    map_free(&finder.suspect_numbers);
}

void sites_free(Sites *sites) {
    if (sites->is_borrowed)
        return;
    free(sites->innermost_own);
    free(sites->roles);
}

StackPosition sites_own_caller(const Sites *sites, const TapeCatalog *catalog,
                               StackPosition position) {
    const TapeFrame *frame = stack_frame(catalog, position.stack);
    while (++position.symbol < frame->symbol_count)
        if (sites->roles[frame->first_symbol + position.symbol] <= ROLE_SUSPECT)
            return position;
    return sites->innermost_own[catalog->stacks.items[position.stack].parent];
}
