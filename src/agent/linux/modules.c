#include "agent/linux/modules.h"

#include "agent/linux/dynamic.h"
#include "agent/linux/linked.h"
#include "agent/linux/notes.h"
#include "agent/linux/startup.h"
#include "agent/system.h"
#include "agent/unwind/code.h"
#include "agent/unwind/rules.h"
#include "wire/linux/syscall.h"

#include <string.h>

enum {
    PAGE = 4096
};

// Entries are reused but never freed, so the list needs no lock. Two threads may announce one
// module at once; the collector takes that in its stride.
typedef struct Module {
    struct Module *next;
    _Atomic bool taken;
    _Atomic(const struct link_map *) map; // set once the collector has been told
    WireModule description;
    size_t text_size;
    char text[WIRE_MAX_TEXT];
} Module;

// What glibc 2.35 and later say about an address, without a lock. The layout is theirs.
typedef struct {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *map;
    const uint8_t *table;
    uint64_t reserved[7];
} FoundObject;

static _Atomic(Module *) modules;
static int (*find_object)(uintptr_t address, FoundObject *found);
static struct dl_phdr_info program;

static int take_first(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    *(struct dl_phdr_info *)context = *module;
    return 1;
}

void modules_start(void) {
    DYNAMIC_SET(find_object, dynamic_in_libc("_dl_find_object"));
    dynamic_each_module(take_first, &program);
}

const struct dl_phdr_info *modules_program(void) {
    return &program;
}

static int find_by_search(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    FoundObject *found = context;
    CodeRange extent = dynamic_extent(module);
    if (!code_range_holds(&extent, found->start))
        return 0;
    const Elf64_Phdr *table = dynamic_segment(module, PT_GNU_EH_FRAME);
    found->table = table ? (const uint8_t *)(module->dlpi_addr + table->p_vaddr) : NULL;
    found->start = extent.start / PAGE * PAGE;
    found->end = extent.start + extent.size;
    for (found->map = _r_debug.r_map; found->map; found->map = found->map->l_next)
        if (found->map->l_name == module->dlpi_name)
            return 1;
    return 0;
}

// Finds a library's program headers through the file header in its first page.
static bool find_segments(const FoundObject *found, struct dl_phdr_info *module) {
    if (found->map == _r_debug.r_map) {
        *module = program;
        return true;
    }
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)(found->start / PAGE * PAGE);
    if (!system_readable((uintptr_t)header) ||
        strncmp((const char *)header->e_ident, ELFMAG, SELFMAG) != 0 ||
        !system_readable((uintptr_t)header + header->e_phoff) ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > PAGE)
        return false;
    module->dlpi_addr = found->map->l_addr;
    module->dlpi_phdr = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    module->dlpi_phnum = header->e_phnum;
    return true;
}

static void read_segments(const struct dl_phdr_info *loaded, WireModule *module) {
    CodeRange extent = dynamic_extent(loaded);
    module->start = extent.start / PAGE * PAGE;
    module->end = extent.start + extent.size;
    const Elf64_Phdr *first = dynamic_segment(loaded, PT_LOAD);
    if (first)
        module->first_mapping_end =
            (loaded->dlpi_addr + first->p_vaddr + first->p_filesz + PAGE - 1) / PAGE * PAGE;
    size_t size;
    const uint8_t *build_id = notes_find(loaded, "GNU", NT_GNU_BUILD_ID, &size);
    if (build_id && size <= WIRE_MAX_BUILD_ID) {
        module->build_id_size = (uint32_t)size;
        memcpy(module->build_id, build_id, size);
    }
}

static char *append(char *out, const char *text) {
    while (*text)
        *out++ = *text++;
    *out = '\0';
    return out;
}

static char *append_hex(char *out, uint64_t value) {
    int shift = 60;
    while (shift > 0 && value >> shift == 0)
        shift -= 4;
    for (; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[value >> shift & 15];
    *out = '\0';
    return out;
}

// The kernel knows the file even if it was loaded by a relative name, from another directory.
static size_t read_path(const WireModule *module, const char *name, char *path) {
    const size_t room = WIRE_MAX_TEXT / 2 - 1;
    char link[64];
    char *end = append_hex(append(link, "/proc/self/map_files/"), module->start);
    append_hex(append(end, "-"), module->first_mapping_end);
    long length = RAW(SYS_readlink, link, path, room);
    if (length <= 0 && (module->flags & WIRE_MODULE_PROGRAM))
        length = RAW(SYS_readlink, "/proc/self/exe", path, room);
    if (length > 0)
        return (size_t)length;
    length = name[0] != '/' && strchr(name, '/') ? RAW(SYS_getcwd, path, room) : 0;
    size_t start = length > 0 ? (size_t)length : 0, size = MIN_OF(strlen(name), room - start);
    if (start > 0)
        path[start - 1] = '/';
    memcpy(path + start, name, size);
    return start + size;
}

static void describe(Module *module, const FoundObject *found) {
    WireModule *description = &module->description;
    bool is_program = found->map == _r_debug.r_map;
    *description =
        (WireModule){.start = found->start, .end = found->end, .bias = found->map->l_addr};
    description->flags = is_program                     ? WIRE_MODULE_PROGRAM
                         : found->map->l_ld == _DYNAMIC ? WIRE_MODULE_AGENT
                                                        : 0;
    if (is_program && linked_is_known())
        description->flags |= WIRE_MODULE_ALLOCATOR_FOUND;
    struct dl_phdr_info loaded;
    if (find_segments(found, &loaded))
        read_segments(&loaded, description);
    const char *name = is_program ? startup.program_name : found->map->l_name;
    size_t length = read_path(description, name, module->text);
    module->text[length++] = '\0';
    size_t size = MIN_OF(strlen(name), WIRE_MAX_TEXT - length);
    memcpy(module->text + length, name, size);
    module->text_size = length + size;
}

static Module *take_entry(void) {
    for (Module *module = modules; module; module = module->next)
        if (!module->taken && !atomic_exchange(&module->taken, true))
            return module;
    Module *module = system_allocate(sizeof *module);
    if (!module)
        return NULL;
    module->taken = true;
    module->next = modules;
    while (!atomic_compare_exchange_weak(&modules, &module->next, module)) {
    }
    return module;
}

static void send(AgentThread *thread, const Module *module) {
    ring_send(&thread->ring, WIRE_MODULE, &module->description, sizeof module->description,
              module->text, module->text_size);
}

static const Module *announce(AgentThread *thread, const FoundObject *found) {
    for (const Module *module = modules; module; module = module->next)
        if (module->map == found->map)
            return module;
    Module *module = take_entry();
    if (!module)
        return NULL;
    describe(module, found);
    send(thread, module);
    module->map = found->map;
    // The program may delete or rebuild the file the moment that it goes on.
    uint64_t key = wire_module_key(&module->description);
    if (!(module->description.flags & WIRE_MODULE_AGENT) &&
        (key == 0 || session.header->known_modules[key % WIRE_KNOWN_MODULES] != key))
        ring_await_reader(&thread->ring, RING_USUAL_PATIENCE);
    return module;
}

bool code_find_table(Unwinder *unwinder, uintptr_t address, CfiTable *table) {
    FoundObject found = {.start = address};
    if (find_object ? find_object(address, &found) != 0
                    : dynamic_each_module(find_by_search, &found) == 0)
        return false;
    const Module *module =
        announce((AgentThread *)((char *)unwinder - offsetof(AgentThread, unwinder)), &found);
    if (module)
        *table = (CfiTable){found.table, module->description.start, module->description.end};
    return module != NULL;
}

bool code_is_loader(uintptr_t address) {
    return code_range_holds(&startup.loader_code, address);
}

void modules_announce_all(AgentThread *thread) {
    for (const Module *module = modules; module; module = module->next)
        if (module->map)
            send(thread, module);
    announce(thread, &(FoundObject){.map = _r_debug.r_map});
}

void modules_note_loader_free(const void *block) {
    for (Module *module = modules; module; module = module->next) {
        if (module->map != block)
            continue;
        module->map = NULL;
        rules_forget(module->description.start, module->description.end);
        thread_send(WIRE_UNLOAD, &module->description, sizeof module->description, "");
        module->taken = false;
        session_advance_epoch();
    }
}
