// dump_write for Linux. It is here, beside the other users of ptrace, whose code it shares.
//
//     | ELF header | program headers | a section header, if they are too many | notes | memory |
#include "record/linux/core/notes.h"

#include "os/os.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

const char DUMP_EXTENSION[] = ".core";

typedef struct {
    const DumpRequest *request;
    int descriptor;
} Order;

static void put_file_header(Buffer *head, size_t count) {
    bool is_extended = count >= PN_XNUM;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_shoff = is_extended ? sizeof header + count * sizeof(Elf64_Phdr) : 0,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = is_extended ? PN_XNUM : (uint16_t)count,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = is_extended};
    buffer_put(head, &header, sizeof header);
}

// Gives each segment its position, and returns the size of the file.
static uint64_t lay_out(Buffer *head, Space *space, const Buffer *notes) {
    size_t count = space->segments.count + 1;
    size_t section_size = count >= PN_XNUM ? sizeof(Elf64_Shdr) : 0;
    uint64_t position = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Phdr) + section_size;
    put_file_header(head, count);
    Elf64_Phdr header = {PT_NOTE, .p_offset = position, .p_filesz = notes->size, .p_align = 4};
    buffer_put(head, &header, sizeof header);
    position = (position + notes->size + SPACE_PAGE - 1) / SPACE_PAGE * SPACE_PAGE;
    for (size_t index = 0; index < space->segments.count; index++) {
        SpaceSegment *segment = &space->segments.items[index];
        segment->position = position;
        header = (Elf64_Phdr){.p_type = PT_LOAD,
                              .p_flags = segment->permissions,
                              .p_offset = position,
                              .p_vaddr = segment->start,
                              .p_filesz = segment->is_stored ? segment->end - segment->start : 0,
                              .p_memsz = segment->end - segment->start,
                              .p_align = SPACE_PAGE};
        buffer_put(head, &header, sizeof header);
        position += header.p_filesz;
    }
    buffer_put(head, &(Elf64_Shdr){.sh_size = 1, .sh_info = (uint32_t)count}, section_size);
    buffer_put(head, notes->bytes, notes->size);
    return position;
}

static bool write_file(const Order *order, const Frozen *frozen, Space *space, Error *error) {
    if (order->request->mini)
        space_choose_stacks(space, frozen);
    else
        space_choose_all(space);
    Buffer head = {0}, notes = {0};
    notes_write(&notes, frozen, space, order->request->tape);
    uint64_t size = lay_out(&head, space, &notes);
    bool written = os_file_write(order->descriptor, head.bytes, head.size) &&
                   ftruncate(order->descriptor, (off_t)size) == 0 &&
                   space_copy(space, order->descriptor);
    if (!written)
        error_set(error, "cannot write the dump of %d (%s): %s. Choose a place with more room.",
                  frozen->target.pid, frozen->target.name, strerror(errno));
    buffer_free(&head);
    buffer_free(&notes);
    // The pages of a process that was killed meanwhile have been read as zeros.
    return written && (target_status(space->thread, "VmSize") > 0 ||
                       error_set(error, "%d (%s) ended while it was being dumped.",
                                 frozen->target.pid, frozen->target.name));
}

static bool write_frozen(Frozen *frozen, void *context, Error *error) {
    Space space;
    frozen->target.thread = frozen->threads.items[0]->tracee.thread;
    bool written = space_open(&space, frozen->target.thread)
                       ? write_file(context, frozen, &space, error)
                       : target_refuse_denied(&frozen->target, error);
    space_close(&space);
    return written;
}

static bool check(const Target *target, Error *error) {
    char start[EI_NIDENT];
    if (target->pid == getpid())
        return target_refuse(target, error, "it is this heaptape. Name another process.");
    if (target_status(target->thread, "VmSize") <= 0)
        return target_refuse(target, error, "it has ended, or is part of the kernel.");
    return target_read(target->thread, "exe", start, sizeof start) <= EI_CLASS ||
           start[EI_CLASS] != ELFCLASS32 ||
           target_refuse(target, error, "it is a 32-bit program. Dump it with gdb's gcore.");
}

bool dump_write(const DumpRequest *request, int descriptor, DumpOutcome *outcome, Error *error) {
    Frozen frozen = {.fault = request->fault};
    Order order = {request, descriptor};
    bool written = target_open(&frozen.target, (pid_t)request->pid, error) &&
                   check(&frozen.target, error) &&
                   freeze_and_run(&frozen, write_frozen, &order, error);
    *outcome = (DumpOutcome){.threads = (uint32_t)frozen.threads.count, .paused = frozen.paused};
    freeze_free(&frozen);
    return written;
}
