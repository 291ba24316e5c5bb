#include "symbols/resymbolize.h"

typedef struct {
    uint64_t offset;
    uint32_t module, index;
} FramePlace;

typedef struct {
    TapeCatalog *catalog;
    const SymbolSearch *search;
    ResymbolizeProgress progress;
    ARRAY_OF(FramePlace) places; // by module and offset: neighbours share their debug information
} Work;

// How much a frame's symbols say. Inlined calls raise both counts.
typedef struct {
    size_t functions, lines;
} Detail;

static int compare_places(const void *left, const void *right) {
    const FramePlace *a = left, *b = right;
    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void sort_frames(Work *work) {
    for (uint32_t index = TAPE_FIRST_FRAME; index < work->catalog->frames.count; index++) {
        const TapeFrame *frame = &work->catalog->frames.items[index];
        if (frame->module != TAPE_NONE &&
            tape_module_has_file(&work->catalog->modules.items[frame->module]))
            ARRAY_PUSH(work->places, (FramePlace){frame->offset, frame->module, index});
    }
    if (work->places.count > 0)
        qsort(work->places.items, work->places.count, sizeof(FramePlace), compare_places);
}

static Detail detail_of(const TapeCatalog *catalog, const TapeFrame *frame) {
    Detail detail = {0};
    for (uint32_t depth = 0; depth < frame->symbol_count; depth++) {
        const TapeSymbol *symbol = &catalog->symbols.items[frame->first_symbol + depth];
        detail.functions += symbol->function != NULL;
        detail.lines += symbol->line != 0;
    }
    return detail;
}

static bool says_more(Detail fresh, Detail old) {
    return fresh.functions >= old.functions && fresh.lines >= old.lines &&
           fresh.functions + fresh.lines > old.functions + old.lines;
}

static const char *keep(TapeCatalog *catalog, const char *text) {
    return text ? string_pool_keep(&catalog->strings, text) : NULL;
}

static bool improve_frame(TapeCatalog *catalog, SymbolFile *file, TapeFrame *frame) {
    // A return address may already belong to the next line, or to the next function.
    const SourceFrame *found;
    size_t count = symbol_file_lookup(file, frame->offset - 1, &found);
    TapeFrame fresh = *frame;
    fresh.first_symbol = (uint32_t)catalog->symbols.count;
    fresh.symbol_count = (uint32_t)count;
    for (size_t depth = 0; depth < count; depth++)
        ARRAY_PUSH(catalog->symbols,
                   (TapeSymbol){keep(catalog, found[depth].function),
                                keep(catalog, found[depth].file), found[depth].line});
    if (!says_more(detail_of(catalog, &fresh), detail_of(catalog, frame))) {
        catalog->symbols.count = fresh.first_symbol;
        return false;
    }
    *frame = fresh;
    return true;
}

static SymbolFile *open_module(const Work *work, const TapeModule *module, char **failure) {
    SymbolSource source = {.path = module->path,
                           .build_id = module->build_id,
                           .build_id_size = module->build_id_size,
                           .file_size = module->file_size,
                           .modified = module->modified,
                           .descriptor = -1,
                           .root = -1};
    Error error;
    SymbolFile *file = symbol_file_open(&source, work->search, &error);
    if (!file)
        *failure = memory_copy_text(error.message);
    return file;
}

static void report(const Work *work, const TapeModule *module, size_t position) {
    if (work->progress.report)
        work->progress.report(work->progress.context, module->path,
                              (double)position / (double)work->places.count);
}

// Resolves the module whose frames start at `position`, and returns where they end.
static size_t resolve_module(Work *work, size_t position, ModuleOutcome *outcome) {
    TapeCatalog *catalog = work->catalog;
    const FramePlace *places = work->places.items;
    uint32_t index = places[position].module;
    TapeModule *module = &catalog->modules.items[index];
    report(work, module, position);
    SymbolFile *file = open_module(work, module, &outcome->failure);
    if (file && symbol_file_remark(file))
        outcome->remark = memory_copy_text(symbol_file_remark(file));
    for (; position < work->places.count && places[position].module == index; position++) {
        TapeFrame *frame = &catalog->frames.items[places[position].index];
        outcome->gained += file && improve_frame(catalog, file, frame);
        Detail detail = detail_of(catalog, frame);
        outcome->frames++;
        outcome->named += detail.functions > 0;
        outcome->located += detail.lines > 0;
        report(work, module, position);
    }
    if (outcome->gained > 0)
        module->no_symbols = NULL;
    symbol_file_close(file);
    return position;
}

ModuleOutcome *resymbolize(TapeCatalog *catalog, const SymbolSearch *search,
                           ResymbolizeProgress progress) {
    Work work = {.catalog = catalog, .search = search, .progress = progress};
    ModuleOutcome *outcomes = memory_zeroed(catalog->modules.count, sizeof *outcomes);
    sort_frames(&work);
    for (size_t position = 0; position < work.places.count;)
        position = resolve_module(&work, position, &outcomes[work.places.items[position].module]);
    free(work.places.items);
    return outcomes;
}

void resymbolize_free(ModuleOutcome *outcomes, size_t count) {
    for (size_t index = 0; index < count; index++) {
        free(outcomes[index].failure);
        free(outcomes[index].remark);
    }
    free(outcomes);
}
