#include "kernel/code_table.h"

#include "base/memory.h"
#include "os/draft.h"
#include "os/os.h"

#include <gelf.h>
#include <string.h>

enum {
    MOST_BYTES = 1 << 30,
    // How pointers are stored.
    FOUR_BYTES = 0x03,
    FOUR_BYTES_FROM_ITSELF = 0x1b,
    FOUR_BYTES_FROM_INDEX = 0x3b
};

// How .eh_frame_hdr starts.
typedef struct {
    uint8_t version, distance_format, count_format, entry_format;
    int32_t distance; // to .eh_frame
    uint32_t count;
} IndexHead;

typedef struct {
    int32_t function, entry;
} IndexEntry;

// Leaves `room` bytes after them, and CFI_SLACK zeros. Returns them, or NULL.
static uint8_t *copy_bytes(CodeTable *table, int descriptor, uint64_t offset, uint64_t address,
                           uint64_t size, size_t room) {
    uint64_t file_size = 0;
    if (size > MOST_BYTES || !os_file_size(descriptor, &file_size) || size > file_size)
        return NULL;
    size_t margin = address % sizeof(uint64_t); // keeps them aligned
    table->copy = memory_zeroed(margin + size + room + CFI_SLACK, 1);
    uint8_t *bytes = table->copy + margin;
    table->shift = (uintptr_t)bytes - address;
    table->table = (CfiTable){NULL, (uintptr_t)bytes, (uintptr_t)bytes + size + room};
    return os_file_read(descriptor, offset, bytes, size) ? bytes : NULL;
}

// The entries mostly follow their index, but some linkers put them first.
static void copy_indexed(CodeTable *table, int descriptor, const GElf_Phdr *index,
                         const GElf_Phdr *load) {
    IndexHead head;
    uint64_t start = load->p_vaddr;
    if (os_file_read(descriptor, index->p_offset, &head, sizeof head) &&
        head.distance_format == FOUR_BYTES_FROM_ITSELF)
        start =
            MAX_OF(MIN_OF(index->p_vaddr + offsetof(IndexHead, distance) + (uint64_t)head.distance,
                          index->p_vaddr),
                   start);
    uint8_t *bytes = copy_bytes(table, descriptor, load->p_offset + start - load->p_vaddr, start,
                                load->p_vaddr + load->p_filesz - start, 0);
    if (bytes)
        table->table.header = bytes + (index->p_vaddr - start);
}

static int compare_entries(const void *left, const void *right) {
    const IndexEntry *one = left, *other = right;
    return (one->function > other->function) - (one->function < other->function);
}

// An entry starts with its length, the way to its common entry, and that to its function. The last
// is taken to be in the usual format; the unwinder checks each entry that it is led to.
static void copy_and_index(CodeTable *table, int descriptor, const GElf_Shdr *section) {
    struct {
        uint32_t length, common;
        int32_t function;
    } start;
    size_t size = section->sh_size, room = sizeof(uint32_t) + sizeof(IndexHead) + size;
    uint8_t *bytes =
        copy_bytes(table, descriptor, section->sh_offset, section->sh_addr, size, room);
    if (!bytes)
        return;
    IndexHead *head = (IndexHead *)(((uintptr_t)bytes + size + 3) / 4 * 4);
    IndexEntry *entries = (IndexEntry *)(head + 1);
    *head = (IndexHead){1, FOUR_BYTES_FROM_ITSELF, FOUR_BYTES, FOUR_BYTES_FROM_INDEX, 0, 0};
    for (size_t place = 0; place + sizeof start <= size;
         place += sizeof start.length + start.length) {
        memcpy(&start, bytes + place, sizeof start);
        int64_t entry = bytes + place - (uint8_t *)head;
        if (start.length >= sizeof(IndexEntry) && start.common != 0)
            entries[head->count++] =
                (IndexEntry){(int32_t)(entry + 8 + start.function), (int32_t)entry};
    }
    qsort(entries, head->count, sizeof *entries, compare_entries);
    table->table.header = (const uint8_t *)head;
}

static bool find_section(Elf *elf, const char *wanted, GElf_Shdr *header) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, header);) {
        const char *name = elf_strptr(elf, names, header->sh_name);
        if (name && strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

void code_table_load(CodeTable *table, int descriptor, Elf *elf) {
    size_t count = 0;
    if (gelf_getclass(elf) != ELFCLASS64 || elf_getphdrnum(elf, &count) != 0)
        return;
    GElf_Phdr index = {0}, segment;
    for (size_t number = 0; number < count && gelf_getphdr(elf, (int)number, &segment); number++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            index = segment;
    for (size_t number = 0;
         index.p_type != 0 && number < count && gelf_getphdr(elf, (int)number, &segment);
         number++) {
        if (segment.p_type == PT_LOAD && index.p_vaddr - segment.p_vaddr < segment.p_filesz) {
            copy_indexed(table, descriptor, &index, &segment);
            return;
        }
    }
    GElf_Shdr section;
    if (find_section(elf, ".eh_frame", &section))
        copy_and_index(table, descriptor, &section);
}
