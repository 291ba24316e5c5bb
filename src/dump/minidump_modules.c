//     module      | base: 8 | size: 4 | checksum: 4 | time stamp: 4 | name: 4 | version: 52 |
//                 | CodeView record: size: 4, offset: 4 | 24 more |
//     CodeView    | "RSDS" | GUID: 16 | age: 4 | the PDB's path |
#include "dump/minidump_modules.h"

#include "base/text.h"
#include "symbols/pe/locate.h"

#include <strings.h>

enum {
    MODULE_SIZE = 108,
    CODEVIEW_AT = 76,
    GUID_AND_AGE = 20,
    MOST_OPEN_FILES = 200
};

typedef struct MinidumpImage {
    PeImage image;
    size_t module;
    bool is_prepared, was_sought;
    PeFiles files;
} Image;

static void add_to_id(TapeModule *module, const void *bytes, uint32_t size) {
    memcpy(module->build_id + module->build_id_size, bytes, size);
    module->build_id_size += size;
}

// A 32-bit process is told that its system's modules are in System32, where the 64-bit ones are.
static const char *correct_folder(Dump *dump, const char *path) {
    static const char seen[] = ":\\Windows\\System32\\";
    if (strncasecmp(path + 1, seen, strlen(seen)) != 0)
        return path;
    char *real = memory_format("%.11sSysWOW64\\%s", path, path + 1 + strlen(seen));
    path = string_pool_keep(&dump->strings, real);
    free(real);
    return path;
}

static void add_module(MinidumpModules *modules, Cursor entry, Buffer *buffer) {
    MinidumpFile *file = modules->file;
    uint64_t base = minidump_64_at(entry, 0);
    uint32_t size = bytes_32_at(entry, 8), time_stamp = bytes_32_at(entry, 16);
    const char *path = minidump_file_text(file, bytes_32_at(entry, 20));
    if (!path || base + size <= base) {
        dump_warn(file->dump, "The dump's list of modules is damaged, and some are left out.");
        return;
    }
    path = modules->is_32_bit ? correct_folder(file->dump, path) : path;
    DumpModule module = {.file.path = path, .start = base, .end = base + size, .bias = base};
    add_to_id(&module.file, "PE", 2);
    add_to_id(&module.file, &time_stamp, sizeof time_stamp);
    add_to_id(&module.file, &size, sizeof size);
    Cursor record = minidump_file_load(file, minidump_location_at(entry, CODEVIEW_AT),
                                       4 + GUID_AND_AGE, buffer);
    if (cursor_left(&record) == 4 + GUID_AND_AGE && memcmp(record.next, "RSDS", 4) == 0)
        add_to_id(&module.file, record.next + 4, GUID_AND_AGE);
    PeImage image = {base, size, .is_ntdll = strcasecmp(text_base_name(path), "ntdll.dll") == 0};
    ARRAY_PUSH(modules->images, (Image){.image = image, .module = file->dump->modules.count});
    ARRAY_PUSH(file->dump->modules, module);
}

static int compare_images(const void *one, const void *other) {
    const Image *a = one, *b = other;
    return a->image.base != b->image.base
               ? (a->image.base > b->image.base) - (a->image.base < b->image.base)
               : (a->module > b->module) - (a->module < b->module);
}

void minidump_modules_read(MinidumpModules *modules) {
    Buffer entries = {0}, record = {0};
    Cursor list = minidump_file_list(modules->file, MINIDUMP_MODULES, MODULE_SIZE,
                                     MINIDUMP_MOST_MODULES, "modules", &entries);
    while (cursor_left(&list) > 0)
        add_module(modules, cursor_take(&list, MODULE_SIZE), &record);
    if (modules->images.count > 0)
        qsort(modules->images.items, modules->images.count, sizeof(Image), compare_images);
    else
        dump_warn(modules->file->dump, "The dump lists no modules.");
    buffer_free(&entries);
    buffer_free(&record);
}

static Image *image_at(const MinidumpModules *modules, uint64_t address) {
    for (size_t low = 0, high = modules->images.count; low < high;) {
        Image *found = &modules->images.items[(low + high) / 2];
        if (address < found->image.base)
            high = (low + high) / 2;
        else if (address - found->image.base >= found->image.size)
            low = (low + high) / 2 + 1;
        else
            return found;
    }
    return NULL;
}

static const PeFile *find_file(MinidumpModules *modules, Image *image) {
    if (image->was_sought || modules->open_files >= MOST_OPEN_FILES)
        return image->files.module;
    image->was_sought = true;
    const TapeModule *module = &modules->file->dump->modules.items[image->module].file;
    SymbolSource source = {module->path, module->build_id, module->build_id_size, .descriptor = -1,
                           .root = -1};
    PeIdentity identity;
    pe_identity_decode(&identity, module->build_id, module->build_id_size);
    image->files = pe_locate(&source, &identity, modules->file->input->search);
    modules->open_files += (image->files.module != NULL) + (image->files.pdb != NULL);
    return image->files.module;
}

// The headers come before the first section, in the file as in memory.
static bool read_module_file(MinidumpModules *modules, Image *image, uint32_t address, void *bytes,
                             size_t size) {
    const PeFile *file = find_file(modules, image);
    if (!file)
        return false;
    const PeSection *section = pe_file_section_at(file, address);
    PeSection headers = {.file_size = file->sections.count ? file->sections.items[0].address : 0};
    section = section ? section : &headers;
    uint64_t within = address - section->address;
    return within + size <= section->file_size &&
           minidump_cache_read(modules->file->cache, file->descriptor, file->size,
                               section->file_offset + within, bytes, size);
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size) {
    MinidumpModules *modules = context;
    if (minidump_file_read_memory(modules->file, address, bytes, size))
        return true;
    Image *image = image_at(modules, address);
    return image &&
           read_module_file(modules, image, (uint32_t)(address - image->image.base), bytes, size);
}

static const PeImage *find_image(void *context, uint64_t address) {
    Image *image = image_at(context, address);
    if (image && !image->is_prepared) {
        PeMemory memory = minidump_modules_memory(context);
        PeImage read = image->image;
        pe_image_read_headers(&memory, &read);
        read.size = image->image.size;
        image->image = read;
        image->is_prepared = true;
    }
    return image ? &image->image : NULL;
}

PeMemory minidump_modules_memory(MinidumpModules *modules) {
    return (PeMemory){read_memory, find_image, modules};
}

void minidump_modules_explain(MinidumpModules *modules, uint64_t address) {
    const Image *image = image_at(modules, address);
    Dump *dump = modules->file->dump;
    if (!image || !image->was_sought || image->files.module)
        return;
    dump_warn(dump,
              "Stacks end early in %s: the dump lacks its unwind tables, and %s. Put that build of "
              "it in a --symbols folder.",
              text_base_name(dump->modules.items[image->module].file.path),
              image->files.saw_another_module ? "the file is of another build"
                                              : "the file was not found");
}

void minidump_modules_free(MinidumpModules *modules) {
    for (size_t index = 0; index < modules->images.count; index++)
        pe_files_close(&modules->images.items[index].files);
    free(modules->images.items);
}
