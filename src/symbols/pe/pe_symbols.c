#include "symbols/pe/pe_symbols.h"

#include "base/string_pool.h"
#include "symbols/pe/dwarf_frames.h"
#include "symbols/pe/extents.h"
#include "symbols/pe/labels.h"
#include "symbols/pe/locate.h"
#include "symbols/undecorate.h"

struct PeSymbols {
    PeFiles files;
    bool is_x86;
    PeExtents extents;
    PeLabels symbols, exports;
    bool labels_read;
    DwarfFrames *dwarf; // NULL if the module has none
    StringPool names;
    SourceFrames frames;
};

static void explain_absence(const PeFiles *files, const char *path, Error *error) {
    error_set(error,
              "no symbols for %s: %s. %s%sGive 'heaptape symbolize' a directory that holds the "
              "original or its PDB with --symbols, or set _NT_SYMBOL_PATH.",
              path,
              files->saw_another_module ? "the file that was found is of another build"
                                        : "neither the file nor its PDB was found",
              files->remark ? files->remark : "", files->remark ? " " : "");
}

PeSymbols *pe_symbols_open(const SymbolSource *source, const PeIdentity *identity,
                           const SymbolSearch *search, Error *error) {
    PeFiles files = pe_locate(source, identity, search);
    if (!files.module && !files.pdb) {
        explain_absence(&files, source->path, error);
        pe_files_close(&files);
        return NULL;
    }
    PeSymbols *file = memory_zeroed(1, sizeof *file);
    file->files = files;
    file->is_x86 = files.module ? files.module->machine == PE_MACHINE_X86 : pdb_is_x86(files.pdb);
    file->extents.file = files.module;
    file->dwarf = files.module ? dwarf_frames_open(files.module) : NULL;
    return file;
}

static const char *keep_name(PeSymbols *file, const char *symbol, Decoration decoration) {
    char *name = undecorate(symbol, file->is_x86 ? decoration : DECORATION_X64);
    const char *kept = string_pool_keep(&file->names, name);
    free(name);
    return kept;
}

static const char *public_name(PeSymbols *file, uint32_t address) {
    uint32_t start;
    const char *symbol = pdb_public_symbol(file->files.pdb, address, &start);
    if (!symbol || (file->files.module && !pe_extents_may_reach(&file->extents, start, address)))
        return NULL;
    return keep_name(file, symbol, DECORATION_X86_SYMBOL);
}

static const char *label_name(PeSymbols *file, uint32_t address) {
    if (!file->labels_read) {
        pe_labels_read_symbols(&file->symbols, file->files.module);
        pe_labels_read_exports(&file->exports, file->files.module);
        file->labels_read = true;
    }
    uint32_t start;
    const char *symbol = pe_labels_find(&file->symbols, address, &start);
    if (symbol && pe_extents_may_reach(&file->extents, start, address))
        return keep_name(file, symbol, DECORATION_X86_SYMBOL);
    symbol = pe_labels_find(&file->exports, address, &start);
    if (symbol && pe_extents_reach(&file->extents, start, address))
        return keep_name(file, symbol, DECORATION_X86_EXPORT);
    return NULL;
}

static const char *symbol_name(PeSymbols *file, uint32_t address) {
    if (file->files.module)
        address = pe_extents_home(&file->extents, address);
    const char *name = file->files.pdb ? public_name(file, address) : NULL;
    return name || !file->files.module ? name : label_name(file, address);
}

static void describe(PeSymbols *file, uint32_t address) {
    SourceFrames *frames = &file->frames;
    if (file->files.pdb)
        pdb_lookup(file->files.pdb, address, frames);
    bool whole_name =
        frames->count > 0 || !file->dwarf || dwarf_frames_lookup(file->dwarf, address, frames);
    if (frames->count == 0)
        ARRAY_PUSH(*frames, (SourceFrame){0});
    SourceFrame *outermost = &frames->items[frames->count - 1];
    if (!outermost->function || !whole_name) {
        // The symbol of a static C++ function has the parameters that its DWARF name lacks.
        const char *symbol = symbol_name(file, address);
        if (!outermost->function || (symbol && strchr(symbol, '(')))
            outermost->function = symbol;
    }
    if (frames->count == 1 && !outermost->function && !outermost->file)
        frames->count = 0;
}

size_t pe_symbols_lookup(PeSymbols *file, uint64_t address, const SourceFrame **frames) {
    file->frames.count = 0;
    if (address <= UINT32_MAX)
        describe(file, (uint32_t)address);
    *frames = file->frames.items;
    return file->frames.count;
}

const char *pe_symbols_remark(const PeSymbols *file) {
    return file->files.remark;
}

void pe_symbols_close(PeSymbols *file) {
    if (!file)
        return;
    dwarf_frames_close(file->dwarf);
    pe_extents_free(&file->extents);
    pe_labels_free(&file->symbols);
    pe_labels_free(&file->exports);
    pe_files_close(&file->files);
    string_pool_free(&file->names);
    free(file->frames.items);
    free(file);
}
