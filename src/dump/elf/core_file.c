#include "dump/elf/core_file.h"

#include "base/sorted.h"
#include "base/units.h"
#include "os/os.h"

#include <string.h>

enum {
    MOST_SEGMENTS = 1 << 22,
    MOST_NOTE_BYTES = 512 << 20 // a thread takes up to 12 KiB
};

const CoreSegment *core_segment_at(const Core *core, uint64_t address) {
    size_t low = SORTED_COUNT_UP_TO(core->segments, start, address);
    return low > 0 && address < core->segments.items[low - 1].end ? &core->segments.items[low - 1]
                                                                  : NULL;
}

bool core_read_memory(const Core *core, uint64_t address, void *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        const CoreSegment *segment = core_segment_at(core, address + done);
        uint64_t offset = segment ? address + done - segment->start : 0;
        if (!segment || offset >= segment->stored)
            return false;
        part = MIN_OF(size - done, segment->stored - offset);
        if (!os_file_read(core->input->descriptor, segment->position + offset,
                          (uint8_t *)bytes + done, part))
            return false;
    }
    return true;
}

static uint64_t part_in_file(const Core *core, const Elf64_Phdr *header) {
    uint64_t size = core->input->size;
    return MIN_OF(header->p_filesz, size - MIN_OF(size, header->p_offset));
}

static void warn_of_damage(const Core *core) {
    dump_warn(core->dump, "The core's headers or notes are damaged, so threads, modules or memory "
                          "may be missing.");
}

static void add_segment(Core *core, const Elf64_Phdr *header) {
    if (header->p_vaddr + header->p_memsz < header->p_vaddr || header->p_filesz > header->p_memsz)
        warn_of_damage(core);
    else if (header->p_memsz > 0)
        ARRAY_PUSH(core->segments, (CoreSegment){header->p_vaddr, header->p_vaddr + header->p_memsz,
                                                 header->p_offset, part_in_file(core, header),
                                                 (header->p_flags & PF_X) != 0});
}

static void read_notes(Core *core, const Elf64_Phdr *header, size_t *allowance) {
    size_t size = MIN_OF(part_in_file(core, header), *allowance);
    *allowance -= size;
    uint8_t *notes = memory_resize(NULL, size + 1, 1);
    if (!os_file_read(core->input->descriptor, header->p_offset, notes, size) ||
        !core_take_notes(core, notes, size))
        warn_of_damage(core);
    free(notes);
}

static int compare_segments(const void *left, const void *right) {
    const CoreSegment *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void take_headers(Core *core, const Elf64_Phdr *headers, size_t count) {
    size_t allowance = MIN_OF(core->input->size, MOST_NOTE_BYTES);
    uint64_t whole_size = 0;
    for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
        if (header->p_type == PT_LOAD)
            add_segment(core, header);
        else if (header->p_type == PT_NOTE)
            read_notes(core, header, &allowance);
        if (header->p_filesz > 0)
            whole_size = MAX_OF(whole_size, header->p_offset + header->p_filesz);
    }
    if (whole_size > core->input->size)
        dump_warn(core->dump,
                  "The core is cut short: it has %s of %s. A full disk or a low 'ulimit -c' does "
                  "that.",
                  units_size(core->input->size).text, units_size(whole_size).text);
    if (core->segments.count > 0)
        qsort(core->segments.items, core->segments.count, sizeof(CoreSegment), compare_segments);
}

static bool refuse_damaged(const Core *core, const char *lack, Error *error) {
    return error_set(error, "%s is a core file that is cut short or damaged: it lacks %s.",
                     core->input->path, lack);
}

static bool read_headers(Core *core, Error *error) {
    const DumpInput *input = core->input;
    Elf64_Ehdr file;
    if (!os_file_read(input->descriptor, 0, &file, sizeof file))
        return refuse_damaged(core, "its header", error);
    if (file.e_ident[EI_CLASS] != ELFCLASS64 || file.e_ident[EI_DATA] != ELFDATA2LSB ||
        file.e_machine != EM_X86_64)
        return error_set(error,
                         "%s is the core of a program for another processor, or of a 32-bit one. "
                         "heaptape reads those of x86-64; open it with gdb.",
                         input->path);
    size_t count = file.e_phnum;
    Elf64_Shdr extension;
    if (count == PN_XNUM &&
        os_file_read(input->descriptor, file.e_shoff, &extension, sizeof extension))
        count = extension.sh_info;
    if (file.e_phentsize != sizeof(Elf64_Phdr) || count > MOST_SEGMENTS ||
        count * sizeof(Elf64_Phdr) > input->size)
        return refuse_damaged(core, "its list of segments", error);
    Elf64_Phdr *headers = memory_zeroed(count + 1, sizeof *headers);
    bool is_read = os_file_read(input->descriptor, file.e_phoff, headers, count * sizeof *headers);
    if (is_read)
        take_headers(core, headers, count);
    free(headers);
    if (!is_read)
        return refuse_damaged(core, "its list of segments", error);
    return core->dump->threads.count > 0 ||
           refuse_damaged(core, "the registers of threads, as Linux stores them", error);
}

bool core_read(const DumpInput *input, Dump *dump, Error *error) {
    Core core = {.input = input, .dump = dump};
    bool is_read = read_headers(&core, error);
    if (is_read) {
        core_find_modules(&core);
        core_unwind(&core);
        core_explain(&core);
    }
    free(core.segments.items);
    free(core.mappings.items);
    free(core.registers.items);
    return is_read;
}
