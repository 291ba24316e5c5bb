#include "query/stack_match.h"

#include "base/text.h"

// Searches each distinct string of the catalog once.
typedef struct {
    Pattern *pattern; // or else:
    const Suppressions *suppressions;
    bool only_functions;
    Map verdicts; // by the string's address: 1 + whether it matches
    Error *error;
    bool failed;
} Search;

static bool name_matches(Search *search, const char *name) {
    if (!name || search->failed)
        return false;
    uint32_t verdict = map_get(&search->verdicts, (uintptr_t)name);
    if (verdict)
        return verdict - 1;
    bool found = false;
    if (search->pattern)
        search->failed = !pattern_search(search->pattern, name, &found, search->error);
    else
        found = suppressions_match(search->suppressions, name);
    map_set(&search->verdicts, (uintptr_t)name, 1U + found);
    return found;
}

// Reports show base names, so a pattern anchored at the start of one has to match.
static bool path_matches(Search *search, const char *path) {
    return path && !search->only_functions &&
           (name_matches(search, path) || name_matches(search, text_base_name(path)));
}

static bool frame_matches(Search *search, const TapeCatalog *catalog, const TapeFrame *frame) {
    for (uint32_t index = 0; index < frame->symbol_count; index++) {
        const TapeSymbol *symbol = &catalog->symbols.items[frame->first_symbol + index];
        if (name_matches(search, symbol->function) || path_matches(search, symbol->file))
            return true;
    }
    return frame->module != TAPE_NONE &&
           path_matches(search, catalog->modules.items[frame->module].path);
}

static bool *find(const TapeCatalog *catalog, Search search) {
    bool *frames = memory_zeroed(catalog->frames.count, sizeof *frames);
    for (size_t index = TAPE_FIRST_FRAME; index < catalog->frames.count; index++)
        frames[index] = frame_matches(&search, catalog, &catalog->frames.items[index]);
    map_free(&search.verdicts);
    bool *stacks = search.failed ? NULL : memory_zeroed(catalog->stacks.count, sizeof *stacks);
    for (size_t index = 1; stacks && index < catalog->stacks.count; index++) {
        TapeStack stack = catalog->stacks.items[index];
        stacks[index] = frames[stack.frame] || stacks[stack.parent];
    }
    free(frames);
    return stacks;
}

bool *stack_match_pattern(const TapeCatalog *catalog, Pattern *pattern, Error *error) {
    return find(catalog, (Search){.pattern = pattern, .error = error});
}

bool *stack_match_function(const TapeCatalog *catalog, Pattern *pattern, Error *error) {
    return find(catalog, (Search){.pattern = pattern, .only_functions = true, .error = error});
}

bool *stack_match_suppressions(const TapeCatalog *catalog, const Suppressions *suppressions) {
    return find(catalog, (Search){.suppressions = suppressions});
}
