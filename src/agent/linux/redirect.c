#include "agent/linux/redirect.h"

#include "agent/linux/annotations.h"
#include "agent/linux/entry_points.h"
#include "agent/linux/linked.h"
#include "agent/linux/mapping_owners.h"
#include "agent/linux/patch.h"

enum {
    MOST_PROVIDERS = 16
};

// The loader's struct r_debug, as glibc 2.35 extends it for further namespaces.
typedef struct LoaderState {
    struct r_debug base;
    const struct LoaderState *next;
} LoaderState;

static const volatile LoaderState *loader;
// A runtime's operator new may not lead to a block that the agent will see freed, or may lead to
// one that it has counted already: the program has its own malloc, or its own operator new.
static bool runtime_new_unwanted;
static unsigned long long loads_seen;
// The modules with redirected functions, for a quick first look at each reference.
static CodeRange providers[MOST_PROVIDERS];
static size_t provider_count;

static bool is_allocator(const DynamicImage *image) {
    static const char *const signs[] = {"malloc", "mallocx", "je_malloc", "tc_malloc", "mi_malloc"};
    for (size_t index = 0; index < COUNT_OF(signs); index++)
        if (dynamic_find(image, signs[index]))
            return true;
    return false;
}

static bool is_cxx_runtime(const DynamicImage *image) {
    return dynamic_find(image, "_ZSt15get_new_handlerv") && dynamic_find(image, "_Znwm");
}

static bool defines_new(const DynamicImage *image) {
    for (size_t index = 0; index < entry_point_new_count; index++)
        if (dynamic_find(image, entry_points[index].name))
            return true;
    return false;
}

// How many of the entry points, from the first, to look for in a library.
static size_t wanted_entry_points(const DynamicImage *image) {
    if (is_allocator(image))
        return entry_point_count;
    // A runtime's operator new is wanted only for the size that was asked; its delete calls free.
    if (is_cxx_runtime(image))
        return runtime_new_unwanted ? 0 : entry_point_new_count;
    // Modules come in the order of lookup, so a later runtime's forms will call this one's.
    runtime_new_unwanted |= defines_new(image);
    return 0;
}

static void redirect_symbol(Patcher *patcher, const DynamicImage *image, Binding *binding) {
    Elf64_Sym *symbol = dynamic_find(image, binding->entry->name);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        code_range_holds(&calls_agent_code, image->bias + symbol->st_value))
        return;
    binding->target.function = image->bias + symbol->st_value;
    if (binding->target.code.size == 0)
        binding->target.code = (CodeRange){binding->target.function, symbol->st_size};
    uintptr_t thunk = bindings_add(binding);
    if (thunk)
        patch_word(patcher, &symbol->st_value, thunk - image->bias);
    else
        thread_report_blind_spot(WIRE_BLIND_REDIRECT);
}

static void redirect_definitions(const struct dl_phdr_info *module, bool relocated) {
    DynamicImage image;
    dynamic_open_module(&image, module);
    if (image.dynamic == _DYNAMIC)
        return;
    mapping_owners_add_library(&image, dynamic_extent(module), is_allocator(&image));
    size_t count = wanted_entry_points(&image);
    if (count == 0)
        return;
    bool allocator = is_allocator(&image), libc = dynamic_is_libc(&image);
    uintptr_t visit_blocks = dynamic_address(&image, dynamic_find(&image, "mi_heap_visit_blocks"));
    Patcher patcher = {.module = module, .relocated = relocated};
    for (size_t index = 0; index < count; index++) {
        // All of an allocator's code works for its entry points, but not all of a runtime's.
        Binding binding = {.entry = &entry_points[index], .visit_blocks = visit_blocks};
        if (allocator && !libc)
            binding.target.code = dynamic_extent(module);
        if (!libc || binding.entry->kind != ENTRY_COPY_STRING)
            redirect_symbol(&patcher, &image, &binding);
    }
    patch_finish(&patcher);
    if (relocated && provider_count < MOST_PROVIDERS)
        providers[provider_count++] = dynamic_extent(module);
}

static uintptr_t thunk_for(uintptr_t function, const char *name) {
    for (size_t provider = 0; provider < provider_count; provider++)
        if (code_range_holds(&providers[provider], function))
            return bindings_find(function, name);
    return 0;
}

static int redirect_references(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    patch_references(module, thunk_for);
    return 0;
}

// A program calls the allocator inside it directly, so seeing the calls of its libraries alone
// would give blocks whose frees are missing.
static void inspect_program(const struct dl_phdr_info *module) {
    DynamicImage image;
    dynamic_open_module(&image, module);
    bool has_malloc = dynamic_find(&image, "malloc") != NULL;
    runtime_new_unwanted = has_malloc || defines_new(&image);
    if (has_malloc && !linked_is_known())
        thread_report_blind_spot(WIRE_BLIND_OWN_MALLOC);
    // The program may hold a copy of _r_debug, which the loader does not update.
    loader = (const LoaderState *)dynamic_value(&image, DT_DEBUG);
    if (!loader)
        loader = (const LoaderState *)&_r_debug;
}

static int redirect_initial(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size, (void)context;
    loads_seen = module->dlpi_adds;
    annotations_connect(module);
    if (loader)
        redirect_definitions(module, true);
    else
        inspect_program(module);
    return 0;
}

void redirect_start(void) {
    dynamic_each_module(redirect_initial, NULL);
    dynamic_each_module(redirect_references, NULL);
}

typedef struct {
    unsigned long long loads, count, index;
} NewModules;

static int count_modules(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    NewModules *found = context;
    found->loads = module->dlpi_adds;
    found->count++;
    return found->loads == loads_seen;
}

// New modules are the last of the list. The loader's lock keeps other threads out of here.
static int redirect_new(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    NewModules *found = context;
    if (found->index++ > 0 && found->index + (module->dlpi_adds - loads_seen) > found->count) {
        annotations_connect(module);
        redirect_definitions(module, false);
    }
    if (found->index == found->count)
        loads_seen = found->loads;
    return 0;
}

void redirect_note_loader_call(void) {
    // Also while nothing records: the next attach could not catch up safely.
    if (!loader)
        return;
    for (const volatile LoaderState *other = loader->base.r_version >= 2 ? loader->next : NULL;
         other; other = other->next)
        if (other->base.r_state == RT_ADD)
            thread_report_blind_spot(WIRE_BLIND_NAMESPACE);
    NewModules found = {0};
    if (loader->base.r_state == RT_ADD && dynamic_each_module(count_modules, &found) == 0)
        dynamic_each_module(redirect_new, &found);
}
