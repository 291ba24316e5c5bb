#include "agent/linux/linked_search.h"

#include "agent/linux/mapping_owners.h"
#include "agent/linux/program_symbols.h"

#include <string.h>

// What else the symbols tell, beside the LINKED_ bits.
enum {
    ANY_ALLOCATOR = LINKED_JEMALLOC | LINKED_TCMALLOC | LINKED_MIMALLOC,
    PLAIN_NAMES = 8,   // malloc and the like are the allocator's
    JEMALLOC_NEW = 16, // so is operator new
    RUST = 32
};

typedef struct {
    const char *text;
    unsigned meaning;
} Sign;

// A name such as mi_free may be anyone's, so only these prove an allocator.
static const Sign function_signs[] = {{"mallocx", LINKED_JEMALLOC | PLAIN_NAMES},
                                      {"je_mallocx", LINKED_JEMALLOC},
                                      {"je_arena_malloc_hard", LINKED_JEMALLOC},
                                      {"_rjem_mallocx", LINKED_JEMALLOC},
                                      {"_rjem_je_arena_malloc_hard", LINKED_JEMALLOC},
                                      {"_ZL9handleOOMmb", JEMALLOC_NEW},
                                      {"tc_newarray", LINKED_TCMALLOC},
                                      {"_mi_malloc_generic", LINKED_MIMALLOC},
                                      {"mi_malloc_aligned", LINKED_MIMALLOC},
                                      {"malloc", PLAIN_NAMES}};

// For a stripped program that exports malloc.
static const Sign message_signs[] = {{"<jemalloc>: ", LINKED_JEMALLOC},
                                     {"src/tcmalloc.cc", LINKED_TCMALLOC},
                                     {"mimalloc: ", LINKED_MIMALLOC}};

// The starts of the names of entry points. Any other needs PLAIN_NAMES.
static const Sign prefixes[] = {{"je_", LINKED_JEMALLOC},    {"_rjem_", LINKED_JEMALLOC},
                                {"tc_", LINKED_TCMALLOC},    {"mi_", LINKED_MIMALLOC},
                                {"strdup", LINKED_MIMALLOC}, {"strndup", LINKED_MIMALLOC},
                                {"vfree", LINKED_MIMALLOC},  {"cfree", LINKED_MIMALLOC}};

// The starts of the names of the functions through which they get memory.
static const char *const suppliers[] = {
    "je_pages_", "_rjem_je_pages_", "os_pages_", "pages_commit_impl", "je_extent_alloc_dss",
    "_mi_os_",   "mi_os_",          "_mi_prim_", "mi_unix_mmap",      "_Z20TCMalloc_SystemAlloc"};

static const EntryPoint rust_entries[] = {{"__rust_alloc", ENTRY_ALLOCATE, 1, 0, 0},
                                          {"__rust_alloc_zeroed", ENTRY_ALLOCATE, 1, 0, 0},
                                          {"__rust_realloc", ENTRY_RESIZE_OR_KEEP, 4, 0, 1},
                                          {"__rust_dealloc", ENTRY_FREE, 0, 0, 1}};

static bool starts_with(const char *text, const char *start) {
    while (*start && *text == *start)
        text++, start++;
    return !*start;
}

// Returns where `part` ends in `text`, or NULL.
static const char *find_text(const char *text, const char *part) {
    for (; *text; text++)
        if (starts_with(text, part))
            return text + strlen(part);
    return NULL;
}

static const EntryPoint *find_entry(const EntryPoint *entries, size_t count, const char *name) {
    for (const EntryPoint *entry = entries; entry < entries + count; entry++)
        if (entry->name[0] == name[0] && strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

// Newer compilers mangle them, as in _RNvCs1234_7___rustc12___rust_alloc.
static const EntryPoint *find_rust_entry(const char *name) {
    const char *rest = starts_with(name, "_RNvC") ? find_text(name, "7___rustc") : NULL;
    if (rest && strlen(rest) > 3)
        name = rest + 3;
    return starts_with(name, "__rust_") ? find_entry(rust_entries, COUNT_OF(rust_entries), name)
                                        : NULL;
}

static unsigned read_function_signs(const ProgramSymbols *symbols) {
    unsigned meanings = 0;
    for (size_t index = 0; index < program_symbols_count(symbols); index++) {
        CodeRange code;
        const char *name = program_symbols_function(symbols, index, &code);
        // Most of a large program.
        if (!name || starts_with(name, "_ZN"))
            continue;
        for (const Sign *sign = function_signs; sign < function_signs + COUNT_OF(function_signs);
             sign++)
            if (name[0] == sign->text[0] && strcmp(name, sign->text) == 0)
                meanings |= sign->meaning;
        if (find_rust_entry(name) == rust_entries)
            meanings |= RUST;
    }
    return meanings;
}

static unsigned read_message_signs(const struct dl_phdr_info *program) {
    enum {
        LONGEST_SIGN = 16
    };
    for (size_t index = 0; index < program->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &program->dlpi_phdr[index];
        const char *text = (const char *)(program->dlpi_addr + segment->p_vaddr);
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        for (size_t at = 0; at + LONGEST_SIGN < segment->p_filesz; at++)
            for (size_t sign = 0; sign < COUNT_OF(message_signs); sign++)
                if (starts_with(text + at, message_signs[sign].text))
                    return message_signs[sign].meaning;
    }
    return 0;
}

static bool is_operator(const char *name) {
    return starts_with(name, "_Zn") || starts_with(name, "_Zd");
}

static bool may_be_entry(const char *name, unsigned meanings) {
    for (const Sign *prefix = prefixes; prefix < prefixes + COUNT_OF(prefixes); prefix++)
        if (starts_with(name, prefix->text))
            return (meanings & prefix->meaning) != 0;
    return (meanings & PLAIN_NAMES) && !starts_with(name, "_Z") && !starts_with(name, "_R");
}

static LinkedEntry *entry_at(LinkedSearch *search, uintptr_t address) {
    for (size_t index = 0; index < search->count; index++)
        if (search->entries[index].code.start == address)
            return &search->entries[index];
    return NULL;
}

static void add_entry(LinkedSearch *search, const ProgramSymbols *symbols, const EntryPoint *entry,
                      CodeRange code) {
    if (!entry || !dynamic_is_code(symbols->program, code))
        return;
    LinkedEntry *linked = entry_at(search, code.start);
    if (!linked && search->count < LINKED_MOST_ENTRIES)
        *(linked = &search->entries[search->count++]) = (LinkedEntry){entry, code, false};
    if (linked)
        linked->is_new |= starts_with(entry->name, "_Zn") || find_text(entry->name, "_new");
    if (entry == rust_entries)
        search->rust_allocate = code.start;
}

static void add_functions(LinkedSearch *search, const ProgramSymbols *symbols, unsigned meanings) {
    for (size_t index = 0; index < program_symbols_count(symbols); index++) {
        CodeRange code;
        const char *name = program_symbols_function(symbols, index, &code);
        if (!name || starts_with(name, "_ZN"))
            continue;
        if (search->allocators == 0) {
            add_entry(search, symbols, find_rust_entry(name), code);
            continue;
        }
        if (may_be_entry(name, meanings))
            add_entry(search, symbols, find_entry(entry_points, entry_point_count, name), code);
        if ((meanings & LINKED_MIMALLOC) && strcmp(name, "mi_heap_visit_blocks") == 0)
            search->visit_blocks = code.start;
        for (size_t supplier = 0; supplier < COUNT_OF(suppliers); supplier++)
            if (starts_with(name, suppliers[supplier]))
                mapping_owners_add_function(code);
    }
}

static CodeRange span_of_entries(const LinkedSearch *search) {
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (size_t index = 0; index < search->count; index++) {
        start = MIN_OF(start, search->entries[index].code.start);
        end = MAX_OF(end, search->entries[index].code.start + 1);
    }
    return (CodeRange){start, end - MIN_OF(start, end)};
}

// A program's own operators may be inlined in places, and are seen through what they call. An
// allocator's lie among its other functions, or come with a sign.
static void add_operators(LinkedSearch *search, const ProgramSymbols *symbols, unsigned meanings) {
    bool all = (meanings & JEMALLOC_NEW) || (symbols->is_stripped && search->exports_malloc);
    CodeRange span = span_of_entries(search);
    for (size_t index = 0; index < program_symbols_count(symbols); index++) {
        CodeRange code;
        const char *name = program_symbols_function(symbols, index, &code);
        if (name && is_operator(name) &&
            (all || entry_at(search, code.start) ||
             ((meanings & LINKED_MIMALLOC) && code_range_holds(&span, code.start))))
            add_entry(search, symbols, find_entry(entry_points, entry_point_count, name), code);
    }
}

void linked_search(const struct dl_phdr_info *program, LinkedSearch *search) {
    ProgramSymbols symbols;
    program_symbols_open(&symbols, program);
    DynamicImage image;
    dynamic_open_module(&image, program);
    search->exports_malloc = dynamic_find(&image, "malloc") != NULL;
    search->is_stripped = symbols.is_stripped;
    unsigned meanings = read_function_signs(&symbols);
    if (symbols.is_stripped && (meanings & (ANY_ALLOCATOR | PLAIN_NAMES)) == PLAIN_NAMES)
        meanings |= read_message_signs(program);
    search->allocators = meanings & ANY_ALLOCATOR;
    if (search->allocators || ((meanings & RUST) && !search->exports_malloc))
        add_functions(search, &symbols, meanings);
    if (search->allocators)
        add_operators(search, &symbols, meanings);
    program_symbols_close(&symbols);
}
