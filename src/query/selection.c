#include "query/selection.h"

#include "base/text.h"

// Searches each distinct string of the catalog once.
typedef struct {
    Pattern *pattern;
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
    bool found;
    search->failed = !pattern_search(search->pattern, name, &found, search->error);
    map_set(&search->verdicts, (uintptr_t)name, 1U + found);
    return found;
}

// Reports show base names, so a pattern anchored at the start of one has to match.
static bool path_matches(Search *search, const char *path) {
    return path && (name_matches(search, path) || name_matches(search, text_base_name(path)));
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

static bool *matching_stacks(const TapeCatalog *catalog, Pattern *pattern, Error *error) {
    Search search = {.pattern = pattern, .error = error};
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

static void refuse_freed(Selection *selection, Tape *tape, const Query *query) {
    double step = selection_share_of_work(&query->filter) / (double)(tape_batch_count(tape) + 1);
    TapeBatch batch;
    for (size_t index = 0; tape_read_batch(tape, index, &batch); index++) {
        for (size_t event = 0; event < batch.count; event++)
            if (batch.events[event].kind == TAPE_FREE)
                freed_set_add(&selection->refused, batch.events[event].block);
        if (query->progress.report)
            query->progress.report(query->progress.context, step * (double)(index + 1));
    }
}

bool selection_prepare(Selection *selection, Tape *tape, const Query *query, Error *error) {
    *selection = (Selection){0};
    if (query->filter.stack) {
        selection->stacks = matching_stacks(tape_catalog(tape), query->filter.stack, error);
        if (!selection->stacks)
            return false;
    }
    if (query->filter.leaked)
        refuse_freed(selection, tape, query);
    return true;
}

void selection_free(Selection *selection) {
    free(selection->stacks);
    freed_set_free(&selection->refused);
}
