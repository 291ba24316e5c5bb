// Chooses the memory for a small core: stacks, and the lists of libraries and threads.
#include "record/linux/core/space.h"

#include "base/text.h"

#include <limits.h>
#include <link.h>
#include <string.h>
#include <ucontext.h>

enum {
    RED_ZONE = 128,
    LONGEST_STACK = 8 << 20, // a coroutine's may lie in a heap of any size
    SEARCHED_FOR_SIGNAL = 64 << 10,
    THREAD_DESCRIPTOR = 4096,
    MOST_ENTRIES = 4096, // of each of the loader's lists, which the program may have damaged
    USER_CODE_SEGMENT = 0x33
};

typedef struct {
    const Space *space;
    SpaceRanges ranges;
} Choice;

static void want(Choice *choice, uint64_t address, uint64_t size) {
    uint64_t end = (address + size + SPACE_PAGE - 1) / SPACE_PAGE * SPACE_PAGE;
    ARRAY_PUSH(choice->ranges, (SpaceRange){address / SPACE_PAGE * SPACE_PAGE, end});
}

// Returns the size from `pointer` up.
static uint64_t want_stack(Choice *choice, uint64_t pointer) {
    const SpaceRegion *region = space_region_from(choice->space, pointer);
    if (!region || region->start > pointer)
        return 0;
    uint64_t size = MIN_OF(region->end - pointer, LONGEST_STACK);
    want(choice, pointer - RED_ZONE, size + RED_ZONE);
    return size;
}

// A handler on an alternate stack has its callers on another, which its signal frame points to.
static void want_stacks(Choice *choice, uint64_t pointer) {
    uint64_t size = want_stack(choice, pointer);
    size = MIN_OF(size, SEARCHED_FOR_SIGNAL);
    uint64_t *words = memory_zeroed(size / 8 + 1, 8);
    size_t count = space_read(choice->space, pointer / 8 * 8, words, size) ? size / 8 : 0;
    for (size_t index = 0; index + offsetof(ucontext_t, uc_sigmask) / 8 <= count; index++) {
        const ucontext_t *context = (const ucontext_t *)(words + index);
        const greg_t *saved = context->uc_mcontext.gregs;
        if ((uint16_t)saved[REG_CSGSFS] == USER_CODE_SEGMENT && !context->uc_link &&
            pointer - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size)
            want_stack(choice, (uint64_t)saved[REG_RSP]);
    }
    free(words);
}

// Returns the address of the program's dynamic section, or 0.
static uint64_t find_dynamic(const Space *space) {
    uint64_t table = space_fact(space, AT_PHDR), bias = 0, dynamic = 0;
    Elf64_Phdr header;
    for (uint64_t index = 0;
         index < space_fact(space, AT_PHNUM) &&
         space_read(space, table + index * sizeof header, &header, sizeof header);
         index++) {
        bias = header.p_type == PT_PHDR ? table - header.p_vaddr : bias;
        dynamic = header.p_type == PT_DYNAMIC ? header.p_vaddr : dynamic;
    }
    return dynamic ? bias + dynamic : 0;
}

static void want_libraries(Choice *choice) {
    const Space *space = choice->space;
    uint64_t dynamic = find_dynamic(space), debug = 0;
    Elf64_Dyn entry;
    for (size_t index = 0; index < MOST_ENTRIES &&
                           space_read(space, dynamic + index * sizeof entry, &entry, sizeof entry);
         index++) {
        want(choice, dynamic + index * sizeof entry, sizeof entry);
        debug = entry.d_tag == DT_DEBUG ? entry.d_un.d_ptr : debug;
        if (entry.d_tag == DT_NULL)
            break;
    }
    struct r_debug list;
    if (!space_read(space, debug, &list, sizeof list))
        return;
    want(choice, debug, sizeof list);
    struct link_map library = {.l_next = list.r_map};
    for (size_t count = 0; count < MOST_ENTRIES && library.l_next; count++) {
        want(choice, (uintptr_t)library.l_next, sizeof library);
        if (!space_read(space, (uintptr_t)library.l_next, &library, sizeof library))
            return;
        want(choice, (uintptr_t)library.l_name, PATH_MAX);
    }
}

// libthread_db finds the threads from there.
static bool is_runtime_data(const SpaceRegion *region) {
    const char *name = text_base_name(region->name);
    return region->is_file && region->has_own_pages &&
           (strncmp(name, "ld-", 3) == 0 || strncmp(name, "libc.so", 7) == 0 ||
            strncmp(name, "libpthread", 10) == 0);
}

static int compare_starts(const void *left, const void *right) {
    const SpaceRange *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void space_choose_stacks(Space *space, const Frozen *frozen) {
    Choice choice = {.space = space};
    for (size_t index = 0; index < frozen->threads.count; index++) {
        const struct user_regs_struct *registers = &frozen->threads.items[index]->tracee.registers;
        want_stacks(&choice, registers->rsp);
        want(&choice, registers->fs_base, THREAD_DESCRIPTOR);
    }
    want_libraries(&choice);
    for (size_t index = 0; index < space->regions.count; index++) {
        const SpaceRegion *region = &space->regions.items[index];
        if (is_runtime_data(region) || region->start == space_fact(space, AT_SYSINFO_EHDR))
            want(&choice, region->start, region->end - region->start);
        else if (space_starts_module(space, region))
            want(&choice, region->start, SPACE_PAGE);
    }
    if (choice.ranges.count > 0)
        qsort(choice.ranges.items, choice.ranges.count, sizeof(SpaceRange), compare_starts);
    for (size_t index = 0; index < space->regions.count; index++)
        space_add_parts(space, &space->regions.items[index], &choice.ranges);
    free(choice.ranges.items);
}
