#include "symbols/elf_symbols.h"

#include "symbols/elf/debug_info.h"
#include "symbols/elf/dwarf_names.h"
#include "symbols/elf/locate.h"
#include "symbols/elf/symbol_table.h"

#include <dwarf.h>

struct ElfSymbols {
    Places places;
    SymbolTable symbols;
    ElfFile *debug, *common; // both NULL if there is no DWARF, like `info`
    DebugInfo *info;
    Names names;
    DebugEntries chain;
    ARRAY_OF(SourceFrame) frames;
};

static void read_symbols(SymbolTable *symbols, const ElfFile *module, const ElfFile *debug) {
    symbol_table_add_stubs(symbols, module);
    if (symbol_table_add(symbols, debug, SHT_SYMTAB) ||
        symbol_table_add(symbols, module, SHT_SYMTAB))
        return;
    symbol_table_add(symbols, module, SHT_DYNSYM);
    symbol_table_add_packed(symbols, module);
}

// Closes the file unless it has DWARF, which is read only as it is needed.
static void keep_if_dwarf(ElfSymbols *file, ElfFile *candidate, const SymbolSearch *search) {
    if (!candidate || !elf_file_has_dwarf(candidate)) {
        elf_file_close(candidate);
        return;
    }
    file->debug = candidate;
    file->common = locate_common_file(&file->places, candidate, search);
    file->info = debug_info_open(candidate, file->common, &file->places);
}

ElfSymbols *elf_symbols_open(const SymbolSource *source, const SymbolSearch *search, Error *error) {
    ElfSymbols *file = memory_zeroed(1, sizeof *file);
    file->places = places_make(source, search);
    bool saw_another;
    ElfFile *module = locate_module(&file->places, source, &saw_another), *debug = NULL;
    if (!module || !elf_file_has_dwarf(module))
        debug = locate_debug_file(&file->places, source, module, search);
    if (!module && !debug) {
        error_set(error, "no symbols for %s: %s. Name a directory that holds %s.", source->path,
                  saw_another ? "the file has changed since the program ran"
                              : "the file is missing, unreadable or not in ELF format",
                  "the original or its debug file");
        elf_symbols_close(file);
        return NULL;
    }
    read_symbols(&file->symbols, module, debug);
    keep_if_dwarf(file, module, search);
    keep_if_dwarf(file, debug, search);
    return file;
}

static const char *symbol_name(ElfSymbols *file, uint64_t address) {
    const char *symbol = symbol_table_find(&file->symbols, address);
    return symbol ? names_of_symbol(&file->names, symbol) : NULL;
}

// Where DWARF has no mangled name the symbol says more: it has the parameters of a static C++
// function, and the public alias of a C one. The alias is at the start, not at a cold part.
static const char *real_function_name(ElfSymbols *file, DebugEntry *function, uint64_t address) {
    const char *name = NULL;
    RangeWalk first = {.entry = function};
    if (!names_is_mangled(function) && entry_next_range(&first))
        name = symbol_name(file, first.low);
    if (!name)
        name = names_of_entry(&file->names, function);
    return name ? name : symbol_name(file, address);
}

size_t elf_symbols_lookup(ElfSymbols *file, uint64_t address, const SourceFrame **frames) {
    DebugEntries *chain = &file->chain;
    LineTable *lines = file->info ? debug_info_at(file->info, address, chain) : NULL;
    SourceFrame frame = {0};
    if (lines)
        line_table_find(lines, address, &frame.file, &frame.line);
    file->frames.count = 0;
    // An inlined call holds the position in its caller, which is the next frame out.
    for (size_t depth = chain->count; depth > 1; depth--) {
        DebugEntry *call = &chain->items[depth - 1];
        frame.function = names_of_entry(&file->names, call);
        ARRAY_PUSH(file->frames, frame);
        uint64_t number;
        frame.file =
            entry_number(call, DW_AT_call_file, &number) ? line_table_file(lines, number) : NULL;
        frame.line = entry_number(call, DW_AT_call_line, &number) ? (uint32_t)number : 0;
    }
    frame.function = chain->count > 0 ? real_function_name(file, &chain->items[0], address)
                                      : symbol_name(file, address);
    if (frame.function || frame.file || file->frames.count > 0)
        ARRAY_PUSH(file->frames, frame);
    *frames = file->frames.items;
    return file->frames.count;
}

void elf_symbols_close(ElfSymbols *file) {
    if (!file)
        return;
    debug_info_close(file->info);
    elf_file_close(file->debug);
    elf_file_close(file->common);
    symbol_table_free(&file->symbols);
    names_free(&file->names);
    places_free(&file->places);
    free(file->chain.items);
    free(file->frames.items);
    free(file);
}
