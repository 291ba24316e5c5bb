#include "record/modules.h"

#include "base/sorted.h"
#include "base/text.h"
#include "os/os.h"
#include "symbols/module_probe.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    IDLE_TIME = 2000000 // microseconds
};

void modules_free(Modules *modules) {
    for (size_t index = 0; index < modules->all.count; index++)
        map_free(&modules->all.items[index].frames);
    free(modules->all.items);
    free(modules->idle.items);
    map_free(&modules->with_allocator);
    module_file_release_mounts(&modules->mounts);
    string_pool_free(&modules->identities);
}

static uint32_t number_of(Modules *modules, const SymbolSource *source) {
    char build_id[2 * WIRE_MAX_BUILD_ID + 1] = "";
    for (size_t index = 0; index < source->build_id_size; index++)
        snprintf(build_id + 2 * index, 3, "%02x", source->build_id[index]);
    char *identity = memory_format("%s %" PRIx64 " %" PRIx64 " %s", build_id, source->file_size,
                                   source->modified, source->path);
    uint32_t number = string_pool_add(&modules->identities, identity, strlen(identity));
    free(identity);
    return number - 1;
}

static void check_allocator(Modules *modules, const SymbolSource *source, uint32_t flags) {
    if ((flags & WIRE_MODULE_ALLOCATOR_FOUND) || modules->header->sample_interval == WIRE_NO_HEAP)
        return;
    bool is_program = (flags & WIRE_MODULE_PROGRAM) != 0;
    const char *name = text_base_name(source->path);
    const char *allocator =
        source->descriptor >= 0 ? module_probe_allocator(source->descriptor) : NULL;
    if (!allocator || (!is_program && strstr(name, allocator)))
        return;
    map_set(&modules->with_allocator, modules->all.count - 1, 1);
    warnings_add(
        modules->warnings,
        "%s has %s linked into it, %s. Blocks from that allocator are not on this tape. %s", name,
        allocator,
        is_program ? "without the symbols to hook it by" : "which is hooked only in an executable",
        is_program ? "Record a build that is not stripped, or install its debug file."
                   : "Link the allocator as a shared library.");
}

static void add(Modules *modules, const SymbolSource *source, uint32_t flags) {
    TapeModule module = {.path = source->path,
                         .build_id_size = (uint32_t)source->build_id_size,
                         .file_size = source->file_size,
                         .modified = source->modified};
    memcpy(module.build_id, source->build_id, source->build_id_size);
    tape_writer_add_module(modules->writer, &module);
    ARRAY_PUSH(modules->all, (Module){.is_vdso = strcmp(source->path, TAPE_VDSO_MODULE) == 0});
    check_allocator(modules, source, flags);
    symbolizer_add_module(modules->symbolizer, source);
}

uint32_t modules_add_fileless(Modules *modules, const char *path) {
    SymbolSource source = {
        .path = path, .build_id = (const uint8_t *)"", .descriptor = -1, .root = -1};
    uint32_t number = number_of(modules, &source);
    if (number == modules->all.count)
        add(modules, &source, 0);
    return number;
}

uint32_t modules_identify(Modules *modules, uint32_t pid, const WireModule *module, char *path,
                          const char *name) {
    if (module->flags & WIRE_MODULE_AGENT)
        return TAPE_NONE;
    module_file_clean_path(path);
    SymbolSource source = {.path = path,
                           .build_id = module->build_id,
                           .build_id_size = module->build_id_size,
                           .descriptor = -1,
                           .root = -1};
    // A build id and a path are enough to know a module again. Without one, the file must tell.
    bool has_build_id = module->build_id_size > 0;
    if (!has_build_id)
        module_file_open(pid, module, name, &source);
    uint32_t number = number_of(modules, &source);
    if (number < modules->all.count && modules->all.items[number].open) {
        if (source.descriptor >= 0)
            os_file_close(source.descriptor);
        if (source.root >= 0)
            os_file_close(source.root);
        return number;
    }
    if (has_build_id)
        module_file_open(pid, module, name, &source);
    if (source.root >= 0)
        module_file_hold_mounts(&modules->mounts, pid);
    bool pins_mount = module_file_pins_mount(source.descriptor);
    if (number == modules->all.count)
        add(modules, &source, module->flags);
    else
        symbolizer_reopen_module(modules->symbolizer, number, source.descriptor, source.root);
    Module *opened = &modules->all.items[number];
    opened->open = true;
    opened->pins_mount = pins_mount;
    opened->key = wire_module_key(module);
    // An agent does not wait for a known module, though it may be closed and opened again
    // meanwhile.
    if (!module_file_needs_wait(path))
        modules->header->known_modules[opened->key % WIRE_KNOWN_MODULES] = opened->key;
    return number;
}

void modules_close_idle(Modules *modules, uint64_t time) {
    size_t kept = 0;
    for (size_t index = 0; index < modules->idle.count; index++) {
        uint32_t number = modules->idle.items[index];
        Module *module = &modules->all.items[number];
        module->idle_since = MIN_OF(module->idle_since, time);
        module->idle =
            module->users == 0 && !module->pins_mount && time - module->idle_since < IDLE_TIME;
        if (module->idle) {
            modules->idle.items[kept++] = number;
        } else if (module->users == 0) {
            module->open = false;
            modules->header->known_modules[module->key % WIRE_KNOWN_MODULES] = 0;
            symbolizer_close_module(modules->symbolizer, number);
        }
    }
    modules->idle.count = kept;
}

// Returns the index of the first mapping that ends after `address`.
static size_t search(const AddressSpace *space, uint64_t address) {
    return SORTED_COUNT_UP_TO(*space, end, address);
}

uint32_t modules_frame(Modules *modules, const AddressSpace *space, Generated *generated,
                       uint64_t address) {
    if (address == WIRE_FRAME_CUT || address == WIRE_FRAME_UNFINISHED)
        return address == WIRE_FRAME_CUT ? TAPE_FRAME_CUT : TAPE_FRAME_UNFINISHED;
    size_t index = search(space, address - 1);
    const Mapping *mapping =
        index < space->count && space->items[index].start < address ? &space->items[index] : NULL;
    if (mapping && mapping->module == TAPE_NONE)
        return MODULES_HIDDEN_FRAME;
    if (!mapping)
        return generated_frame(&modules->generated, generated, modules->writer, address);
    Map *frames = &modules->all.items[mapping->module].frames;
    uint64_t offset = address - mapping->bias;
    uint32_t frame = map_get(frames, offset);
    if (frame != 0)
        return frame;
    frame = tape_writer_add_frame(modules->writer, mapping->module, offset);
    map_set(frames, offset, frame);
    if (modules->all.items[mapping->module].is_vdso)
        symbolizer_name_frame(modules->symbolizer, frame, "(in the vDSO)");
    else
        symbolizer_add_frame(modules->symbolizer, frame, mapping->module, offset);
    return frame;
}

bool modules_is_mapped(const AddressSpace *space, const Mapping *mapping) {
    size_t index = search(space, mapping->start);
    return index < space->count && space->items[index].start == mapping->start &&
           space->items[index].module == mapping->module;
}

static void drop_user(Modules *modules, uint32_t number) {
    if (number == TAPE_NONE || --modules->all.items[number].users > 0)
        return;
    Module *module = &modules->all.items[number];
    if (!module->idle)
        ARRAY_PUSH(modules->idle, number);
    module->idle = true;
    module->idle_since = TAPE_NEVER;
}

void modules_unmap(Modules *modules, AddressSpace *space, uint64_t start, uint64_t end) {
    size_t kept = 0;
    for (size_t index = 0; index < space->count; index++) {
        if (space->items[index].end <= start || space->items[index].start >= end)
            space->items[kept++] = space->items[index];
        else
            drop_user(modules, space->items[index].module);
    }
    space->count = kept;
}

void modules_map(Modules *modules, AddressSpace *space, const Mapping *mapping) {
    modules_unmap(modules, space, mapping->start, mapping->end);
    if (mapping->module != TAPE_NONE)
        modules->all.items[mapping->module].users++;
    size_t index = search(space, mapping->start);
    ARRAY_RESERVE(*space, space->count + 1);
    memmove(space->items + index + 1, space->items + index,
            (space->count++ - index) * sizeof *mapping);
    space->items[index] = *mapping;
}
