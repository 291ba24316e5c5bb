#include "record/windows/sampling/remote.h"

#include <string.h>

enum {
    PAGE = 4096,
    GRAIN_BITS = 16, // modules start at multiples of 64 KiB
    MOST_GRAINS = 1 << 16,
    EXPORTED_NAME_AT = 12
};

// Wine reads as a Unix debugger does, which leaves a guard page as it is.
void remote_init(Remote *remote, RemoteStack *stack) {
    remote->stack = stack;
    remote->reads_spare_guards =
        GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != NULL;
}

// Wine has a thread of the process answer, under a lock. If ExitProcess kills the lock's holder,
// the next query hangs the process. So queries are kept few.
static bool query(const Remote *remote, uint64_t address, MEMORY_BASIC_INFORMATION *region) {
    return VirtualQueryEx(remote->process, (const void *)address, region, sizeof *region) != 0;
}

static RemoteRange readable_range(const Remote *remote, uint64_t address) {
    MEMORY_BASIC_INFORMATION region;
    if (!query(remote, address, &region) || region.State != MEM_COMMIT ||
        (region.Protect & (PAGE_GUARD | PAGE_NOACCESS)))
        return (RemoteRange){0};
    uint64_t start = (uintptr_t)region.BaseAddress;
    return (RemoteRange){start, start + region.RegionSize};
}

static bool holds(RemoteRange range, uint64_t address, size_t size) {
    return address >= range.start && address < range.end && size <= range.end - address;
}

bool remote_read_live(const Remote *remote, uint64_t address, void *bytes, size_t size) {
    return (remote->reads_spare_guards || holds(readable_range(remote, address), address, size)) &&
           ReadProcessMemory(remote->process, (const void *)address, bytes, size, NULL);
}

static void forget_pages(Remote *remote) {
    for (size_t index = 0; index < remote->pages.count; index++)
        free(remote->pages.items[index]);
    remote->pages.count = 0;
    map_free(&remote->by_page);
}

// Returns NULL if it cannot be read.
static const uint8_t *page_at(Remote *remote, uint64_t start) {
    if (map_get(&remote->by_page, start) == 0) {
        if (remote->pages.count == REMOTE_MOST_PAGES)
            forget_pages(remote);
        uint8_t *page = memory_zeroed(1, PAGE);
        if (!remote_read_live(remote, start, page, PAGE)) {
            free(page);
            return NULL;
        }
        ARRAY_PUSH(remote->pages, page);
        map_set(&remote->by_page, start, (uint32_t)remote->pages.count);
    }
    return remote->pages.items[map_get(&remote->by_page, start) - 1];
}

static bool read_pages(void *context, uint64_t address, void *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        size_t within = (address + done) % PAGE;
        const uint8_t *page = page_at(context, address + done - within);
        if (!page)
            return false;
        part = MIN_OF(size - done, PAGE - within);
        memcpy((uint8_t *)bytes + done, page + within, part);
    }
    return true;
}

void remote_read_text(Remote *remote, uint64_t address, char *text, size_t room) {
    size_t length = 0;
    while (length + 1 < room && read_pages(remote, address + length, text + length, 1) &&
           text[length] != '\0')
        length++;
    text[length] = '\0';
}

// Returns its index plus 1.
static uint32_t add_module(Remote *remote, uint64_t base) {
    for (size_t index = 0; index < remote->modules.count; index++)
        if (remote->modules.items[index]->image.base == base)
            return (uint32_t)index + 1;
    RemoteModule *module = memory_zeroed(1, sizeof *module);
    PeImage *image = &module->image;
    image->base = base;
    pe_image_read_headers(&(PeMemory){.read = read_pages, .context = remote}, image);
    uint32_t name;
    if (image->exports &&
        read_pages(remote, base + image->exports + EXPORTED_NAME_AT, &name, sizeof name))
        remote_read_text(remote, base + name, module->name, sizeof module->name);
    _strlwr(module->name);
    image->is_ntdll = strcmp(module->name, "ntdll.dll") == 0;
    ARRAY_PUSH(remote->modules, module);
    return (uint32_t)remote->modules.count;
}

// Returns its index plus 1, or UINT32_MAX if no module is there.
static uint32_t find_module(Remote *remote, uint64_t address) {
    for (size_t index = 0; index < remote->modules.count; index++) {
        const PeImage *image = &remote->modules.items[index]->image;
        if (address - image->base < image->size)
            return (uint32_t)index + 1;
    }
    MEMORY_BASIC_INFORMATION region;
    return query(remote, address, &region) && region.Type == MEM_IMAGE
               ? add_module(remote, (uintptr_t)region.AllocationBase)
               : UINT32_MAX;
}

RemoteModule *remote_module_at(Remote *remote, uint64_t address) {
    uint64_t grain = address >> GRAIN_BITS;
    uint32_t number = map_get(&remote->by_grain, grain);
    if (number == 0) {
        number = find_module(remote, grain << GRAIN_BITS);
        if (remote->by_grain.count == MOST_GRAINS)
            map_free(&remote->by_grain);
        map_set(&remote->by_grain, grain, number);
    }
    RemoteModule *module = number == UINT32_MAX ? NULL : remote->modules.items[number - 1];
    return module && address - module->image.base < module->image.size ? module : NULL;
}

static const PeImage *find_image(void *context, uint64_t address) {
    const RemoteModule *module = remote_module_at(context, address);
    return module ? &module->image : NULL;
}

// The thread has moved on, so the live stack is of no use.
static bool read_memory(void *context, uint64_t address, void *bytes, size_t size) {
    Remote *remote = context;
    const RemoteStack *stack = remote->stack;
    if (!holds((RemoteRange){stack->address, stack->address + stack->size}, address, size))
        return remote_module_at(remote, address) && read_pages(remote, address, bytes, size);
    memcpy(bytes, stack->bytes + (address - stack->address), size);
    return true;
}

PeMemory remote_memory(Remote *remote) {
    return (PeMemory){read_memory, find_image, remote};
}

// A function may have moved its stack pointer into the guard page, and not yet have touched that.
void remote_copy_stack(Remote *remote, uint64_t sp, RemoteRange *known) {
    if (sp < known->start && known->end - sp <= REMOTE_MOST_STACK && remote->reads_spare_guards)
        known->start = sp;
    if (!holds(*known, sp, 1))
        *known = readable_range(remote, sp);
    if (known->end == 0)
        *known = readable_range(remote, sp + PAGE);
    RemoteStack *stack = remote->stack;
    stack->address = MAX_OF(sp, known->start);
    stack->size = known->end ? MIN_OF(known->end - stack->address, REMOTE_MOST_STACK) : 0;
    if (!ReadProcessMemory(remote->process, (const void *)stack->address, stack->bytes, stack->size,
                           NULL)) {
        stack->size = 0;
        *known = (RemoteRange){0};
    }
}

void remote_forget(Remote *remote) {
    forget_pages(remote);
    for (size_t index = 0; index < remote->modules.count; index++) {
        free(remote->modules.items[index]->exports.items);
        free(remote->modules.items[index]);
    }
    free(remote->pages.items);
    free(remote->modules.items);
    map_free(&remote->by_grain);
    *remote = (Remote){.process = remote->process,
                       .stack = remote->stack,
                       .reads_spare_guards = remote->reads_spare_guards};
}
