#include "symbols/pe/locate.h"

#include "base/text.h"
#include "os/os.h"
#include "os/path.h"
#include "symbols/pe/symbol_path.h"
#include "symbols/system.h"

#include <strings.h>

typedef struct {
    const SymbolSource *source;
    const PeIdentity *identity;
    const SymbolSearch *search;
    PeFiles files;
    char *module_folder; // where the module was found; or NULL
    const char *listed;  // the folder whose names are being gone through
} Locator;

// Returns a new string, or NULL if the path has no folder.
static char *folder_of(const char *path) {
    size_t length = (size_t)(text_base_name(path) - path);
    return length > 0 ? memory_format("%.*s", (int)length - 1, path) : NULL;
}

// A name from a tape or a module must not lead out of the folder that it is joined to.
static bool is_plain_name(const char *name) {
    for (const char *letter = name; *letter; letter++)
        if ((uint8_t)*letter < ' ' || strchr("/\\:*?\"<>|", *letter))
            return false;
    return name[strspn(name, ". ")] != '\0';
}

// Takes over the descriptor.
static bool take_module(Locator *locator, int descriptor) {
    if (descriptor < 0)
        return false;
    PeFile *module = pe_file_open(descriptor);
    if (module && pe_identity_same_code(&module->identity, locator->identity)) {
        locator->files.module = module;
        locator->files.module_descriptor = descriptor;
        return true;
    }
    locator->files.saw_another_module |= module != NULL;
    pe_file_close(module);
    os_file_close(descriptor);
    return false;
}

static bool accept_module(void *context, const char *path) {
    Locator *locator = context;
    uint64_t size;
    if (!take_module(locator, os_file_open(path, &size)))
        return false;
    free(locator->module_folder);
    locator->module_folder = folder_of(path);
    return true;
}

static bool take_pdb(Locator *locator, const char *path, bool expected) {
    uint64_t size;
    int descriptor = os_file_open(path, &size);
    if (descriptor < 0)
        return false;
    Pdb *pdb = pdb_open(descriptor);
    if (pdb && pdb_matches(pdb, &locator->identity->pdb)) {
        locator->files.pdb = pdb;
        locator->files.pdb_descriptor = descriptor;
        return true;
    }
    if (expected && !locator->files.remark)
        locator->files.remark = memory_format("%s was not used: it %s.", path,
                                              pdb ? "belongs to another build"
                                                  : "is damaged, or is no PDB of native code");
    pdb_close(pdb);
    os_file_close(descriptor);
    return false;
}

static bool accept_pdb(void *context, const char *path) {
    return take_pdb(context, path, true);
}

static void try_listed_pdb(void *context, const char *name) {
    Locator *locator = context;
    const char *extension = strrchr(name, '.');
    if (locator->files.pdb || !extension || strcasecmp(extension, ".pdb") != 0)
        return;
    char *path = system_path_find(locator->listed, name);
    take_pdb(locator, path, false);
    free(path);
}

static Wanted wanted_file(Locator *locator, const char *name, StoreKey key,
                          bool (*accept)(void *, const char *)) {
    return (Wanted){
        name, key, accept, locator, locator->search, locator->source->path, &locator->files.remark};
}

static bool search_directories(const Wanted *wanted) {
    for (size_t index = 0; index < wanted->search->directory_count; index++)
        if (symbol_path_search_folder(wanted, wanted->search->directories[index]))
            return true;
    return false;
}

static bool search_module(Locator *locator, bool download) {
    Wanted wanted = wanted_file(locator, text_base_name(locator->source->path),
                                pe_identity_module_key(locator->identity), accept_module);
    return is_plain_name(wanted.name) &&
           (search_directories(&wanted) || symbol_path_search(&wanted, download));
}

static bool has_symbols(const PeFile *module) {
    return module && module->symbol_count > 0;
}

static void find_module(Locator *locator) {
    const SymbolSource *source = locator->source;
    bool is_local = system_path_is_local(source->path);
    locator->module_folder = is_local ? folder_of(source->path) : NULL;
    if (source->descriptor >= 0 && take_module(locator, system_descriptor_copy(source->descriptor)))
        return;
    if (!search_module(locator, false) && is_local)
        accept_module(locator, source->path);
}

// A tape does not hold the PDB's name, but it is nearly always the module's.
static char *pdb_name(const Locator *locator) {
    const PeFile *module = locator->files.module;
    if (module && module->pdb_path)
        return memory_copy_text(text_base_name(module->pdb_path));
    const char *name = text_base_name(locator->source->path), *dot = strrchr(name, '.');
    return memory_format("%.*s.pdb", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

static bool search_beside(const Wanted *wanted, const char *folder) {
    char *path = system_path_find(folder, wanted->name);
    bool found = wanted->accept(wanted->context, path);
    free(path);
    return found;
}

static bool search_nearby(Locator *locator, const Wanted *wanted) {
    const PeFile *module = locator->files.module;
    const char *linked = module ? module->pdb_path : NULL;
    return (locator->module_folder && search_beside(wanted, locator->module_folder)) ||
           (linked && system_path_is_local(linked) && accept_pdb(locator, linked));
}

// In the directories that the user has named for this, a PDB may have any name.
static bool search_renamed(Locator *locator) {
    const SymbolSearch *search = locator->search;
    for (size_t index = 0; index < search->directory_count && !locator->files.pdb; index++) {
        locator->listed = search->directories[index];
        os_path_list(locator->listed, try_listed_pdb, locator);
    }
    return locator->files.pdb != NULL;
}

static bool find_pdb(Locator *locator) {
    const PeFile *module = locator->files.module;
    // GNU ld's --build-id writes a GUID, but no PDB.
    if (!locator->identity->has_pdb || (has_symbols(module) && !module->pdb_path))
        return false;
    char *name = pdb_name(locator);
    Wanted wanted = wanted_file(locator, name, pe_identity_pdb_key(locator->identity), accept_pdb);
    bool found =
        is_plain_name(name) && (search_directories(&wanted) || search_nearby(locator, &wanted) ||
                                search_renamed(locator) || symbol_path_search(&wanted, true));
    free(name);
    return found;
}

PeFiles pe_locate(const SymbolSource *source, const PeIdentity *identity,
                  const SymbolSearch *search) {
    Locator locator = {.source = source, .identity = identity, .search = search};
    find_module(&locator);
    if (!find_pdb(&locator) && !locator.files.module && search_module(&locator, true))
        find_pdb(&locator);
    if (locator.files.pdb) {
        free(locator.files.remark);
        locator.files.remark = NULL;
    }
    free(locator.module_folder);
    return locator.files;
}

void pe_files_close(PeFiles *files) {
    if (files->module) {
        pe_file_close(files->module);
        os_file_close(files->module_descriptor);
    }
    if (files->pdb) {
        pdb_close(files->pdb);
        os_file_close(files->pdb_descriptor);
    }
    free(files->remark);
}
