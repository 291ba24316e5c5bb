#include "symbols/elf/symbol_table.h"

#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGEST_UNPACKED = 256 << 20
};

static Elf64_Sym *widened(Elf32_Sym *narrow, size_t count) {
    Elf64_Sym *wide = memory_zeroed(count, sizeof *wide);
    for (size_t index = 0; index < count; index++) {
        const Elf32_Sym *symbol = &narrow[index];
        wide[index] = (Elf64_Sym){symbol->st_name,  symbol->st_info,  symbol->st_other,
                                  symbol->st_shndx, symbol->st_value, symbol->st_size};
    }
    free(narrow);
    return wide;
}

bool symbol_table_add(SymbolTable *table, const ElfFile *file, uint32_t type) {
    const GElf_Shdr *section = file ? elf_file_section_of_type(file, type) : NULL;
    if (!section || section->sh_link >= file->section_count)
        return false;
    const GElf_Shdr *names = &file->sections[section->sh_link];
    SymbolList list = {.names = elf_file_read_section(file, names), .names_size = names->sh_size};
    void *symbols = list.names ? elf_file_read_section(file, section) : NULL;
    if (!symbols) {
        free(list.names);
        return false;
    }
    list.count = section->sh_size / (file->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    list.symbols = file->wide ? symbols : widened(symbols, list.count);
    ARRAY_PUSH(table->lists, list);
    return true;
}

void symbol_table_add_stubs(SymbolTable *table, const ElfFile *file) {
    static const char *const sections[] = {".plt", ".plt.got", ".plt.sec"};
    static const char names[] = "-(PLT stub)"; // no name starts at 0
    SymbolList list = {.symbols = memory_zeroed(COUNT_OF(sections), sizeof(Elf64_Sym)),
                       .names = memory_copy_text(names),
                       .names_size = sizeof names};
    for (size_t index = 0; file && index < COUNT_OF(sections); index++) {
        const GElf_Shdr *section = elf_file_section(file, sections[index]);
        if (section)
            list.symbols[list.count++] = (Elf64_Sym){.st_name = 1,
                                                     .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
                                                     .st_shndx = 1,
                                                     .st_value = section->sh_addr,
                                                     .st_size = section->sh_size};
    }
    ARRAY_PUSH(table->lists, list);
}

static bool unpack(const uint8_t *packed, size_t size, int descriptor) {
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, LARGEST_UNPACKED, 0);
    stream.next_in = packed;
    stream.avail_in = size;
    while (status == LZMA_OK && stream.total_out < LARGEST_UNPACKED) {
        uint8_t chunk[16384];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = lzma_code(&stream, LZMA_FINISH);
        size_t produced = sizeof chunk - stream.avail_out;
        if (write(descriptor, chunk, produced) != (ssize_t)produced)
            status = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

void symbol_table_add_packed(SymbolTable *table, const ElfFile *file) {
    const GElf_Shdr *section = file ? elf_file_section(file, ".gnu_debugdata") : NULL;
    uint8_t *packed = section ? elf_file_read_section(file, section) : NULL;
    int descriptor = packed ? memfd_create("heaptape-symbols", MFD_CLOEXEC) : -1;
    if (descriptor >= 0 && unpack(packed, section->sh_size, descriptor)) {
        ElfFile *inner = elf_file_adopt(descriptor, NULL);
        symbol_table_add(table, inner, SHT_SYMTAB);
        elf_file_close(inner);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    free(packed);
}

const char *symbol_list_function(const SymbolList *list, size_t index) {
    const Elf64_Sym *symbol = &list->symbols[index];
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    // Assembly often gives a function a size and no type.
    bool code =
        type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol->st_size);
    if (!code || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS ||
        symbol->st_name == 0 || symbol->st_name >= list->names_size)
        return NULL;
    return list->names + symbol->st_name;
}

static void build_index(SymbolTable *table) {
    for (uint64_t number = 0; number < table->lists.count; number++) {
        const SymbolList *list = &table->lists.items[number];
        for (uint32_t index = 0; index < MIN_OF(list->count, UINT32_MAX); index++) {
            const Elf64_Sym *symbol = &list->symbols[index];
            if (symbol_list_function(list, index))
                range_index_add(&table->by_address, symbol->st_value,
                                symbol->st_value + MAX_OF(symbol->st_size, 1),
                                number << 32 | index);
        }
    }
    table->indexed = true;
}

// Lower is more public: exported before local, then fewer underscores, then shorter.
static uint64_t obscurity(const Elf64_Sym *symbol, const char *name) {
    uint64_t local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
    uint64_t underscores = MIN_OF(strspn(name, "_"), 0xff);
    return local << 48 | underscores << 40 | strcspn(name, "@");
}

const char *symbol_table_find(SymbolTable *table, uint64_t address) {
    if (!table->indexed)
        build_index(table);
    const char *best = NULL;
    uint64_t least = UINT64_MAX;
    for (const Range *range = range_index_find(&table->by_address, address); range;
         range = range_index_next(&table->by_address, range, address)) {
        const SymbolList *list = &table->lists.items[range->value >> 32];
        const Elf64_Sym *symbol = &list->symbols[(uint32_t)range->value];
        const char *name = list->names + symbol->st_name;
        uint64_t rank = obscurity(symbol, name);
        if (*name && rank < least) {
            least = rank;
            best = name;
        }
    }
    return best;
}

void symbol_table_free(SymbolTable *table) {
    for (size_t index = 0; index < table->lists.count; index++) {
        free(table->lists.items[index].symbols);
        free(table->lists.items[index].names);
    }
    free(table->lists.items);
    range_index_free(&table->by_address);
    *table = (SymbolTable){0};
}
