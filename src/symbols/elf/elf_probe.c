#include "symbols/elf_symbols.h"

#include "symbols/elf/symbol_table.h"

#include <string.h>

bool elf_probe_has_build_id(int descriptor, const uint8_t *build_id, size_t size) {
    ElfFile *file = elf_file_borrow(descriptor, NULL);
    bool matches = file && elf_file_has_build_id(file, build_id, size);
    elf_file_close(file);
    return matches;
}

// Functions that an allocator defines and a mere caller of it does not.
static const struct {
    const char *function, *allocator;
} FUNCTIONS[] = {
    {"mallocx", "jemalloc"},
    {"je_malloc", "jemalloc"},
    {"je_mallocx", "jemalloc"},
    {"_rjem_malloc", "jemalloc"},
    {"_rjem_mallocx", "jemalloc"},
    {"je_arena_malloc_hard", "jemalloc"},
    {"mi_malloc", "mimalloc"},
    {"mi_malloc_aligned", "mimalloc"},
    {"_mi_malloc_generic", "mimalloc"},
    {"tc_malloc", "tcmalloc"},
    {"TCMallocInternalMalloc", "tcmalloc"},
};

// The allocators' own messages, which outlive stripping. Each is split around the word "malloc":
// one search then finds them all, and this program does not itself contain them.
static const struct {
    const char *before, *after, *allocator;
} MESSAGES[] = {
    {"<je", ">: Error in", "jemalloc"}, {"<je", ">: Malformed conf string", "jemalloc"},
    {"mi", ": error: ", "mimalloc"},    {"mi", ": warning: ", "mimalloc"},
    {"src/tc", ".cc", "tcmalloc"},      {"tcmalloc/tc", ".cc", "tcmalloc"},
};

enum {
    WINDOW = 65536,
    OVERLAP = 64, // longer than any message
};

static const char *allocator_defining(const char *name) {
    // Mangled names are most of a large library, and none of them is on the list.
    if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
        return NULL;
    for (size_t index = 0; index < COUNT_OF(FUNCTIONS); index++)
        if (name[0] == FUNCTIONS[index].function[0] && strcmp(name, FUNCTIONS[index].function) == 0)
            return FUNCTIONS[index].allocator;
    return NULL;
}

static const char *allocator_by_symbols(const ElfFile *file) {
    SymbolTable table = {0};
    const char *allocator = NULL;
    if (symbol_table_add(&table, file, SHT_SYMTAB) || symbol_table_add(&table, file, SHT_DYNSYM)) {
        const SymbolList *list = &table.lists.items[0];
        for (size_t index = 0; !allocator && index < list->count; index++) {
            const char *name = symbol_list_function(list, index);
            allocator = name ? allocator_defining(name) : NULL;
        }
    }
    symbol_table_free(&table);
    return allocator;
}

static const char *allocator_in_text(const char *text, size_t size) {
    const char *end = text + size;
    for (const char *word = text; (word = memmem(word, (size_t)(end - word), "malloc", 6));
         word++) {
        for (size_t index = 0; index < COUNT_OF(MESSAGES); index++) {
            size_t before = strlen(MESSAGES[index].before), after = strlen(MESSAGES[index].after);
            if (before <= (size_t)(word - text) && after <= (size_t)(end - word - 6) &&
                memcmp(word - before, MESSAGES[index].before, before) == 0 &&
                memcmp(word + 6, MESSAGES[index].after, after) == 0)
                return MESSAGES[index].allocator;
        }
    }
    return NULL;
}

static const char *allocator_by_messages(const ElfFile *file) {
    const GElf_Shdr *section = elf_file_section(file, ".rodata");
    const char *allocator = NULL;
    char *window = memory_resize(NULL, WINDOW, 1);
    for (uint64_t at = 0; section && !allocator && at < section->sh_size; at += WINDOW - OVERLAP) {
        size_t size = MIN_OF((uint64_t)WINDOW, section->sh_size - at);
        if (!elf_file_read(file, section->sh_offset + at, window, size))
            break;
        allocator = allocator_in_text(window, size);
    }
    free(window);
    return allocator;
}

const char *elf_probe_allocator(int descriptor) {
    ElfFile *file = elf_file_borrow(descriptor, NULL);
    if (!file)
        return NULL;
    const char *allocator = allocator_by_symbols(file);
    if (!allocator && file->executable)
        allocator = allocator_by_messages(file);
    elf_file_close(file);
    return allocator;
}
