#include "agent/windows/modules.h"

#include "agent/system.h"
#include "agent/windows/frames.h"
#include "agent/windows/image.h"
#include "agent/windows/io_hooks.h"
#include "agent/windows/io_sockets.h"
#include "agent/windows/locals.h"
#include "agent/windows/native.h"

#include <string.h>

enum {
    PATH_ROOM = 2048,
    PER_SHELF = 30
};

typedef struct {
    _Atomic uintptr_t base; // 0 if the entry is vacant; set last
    WireModule module;
    char path[PATH_ROOM];
} Entry;

// Only a thread that has the loader's lock writes to these.
typedef struct Shelf {
    _Atomic(struct Shelf *) next;
    Entry entries[PER_SHELF];
} Shelf;

CodeRange modules_agent, modules_ntdll;

static Shelf first_shelf;
static uintptr_t thread_starts[2], kernels[2];

#define FOR_EACH_ENTRY(entry)                                                                      \
    for (Shelf *shelf = &first_shelf; shelf; shelf = shelf->next)                                  \
        for (Entry *entry = shelf->entries; entry < shelf->entries + PER_SHELF; entry++) // NOLINT

static Entry *entry_at(uintptr_t address) {
    FOR_EACH_ENTRY(entry) {
        uintptr_t base = entry->base;
        if (base != 0 && address >= base && address < entry->module.end)
            return entry;
    }
    return NULL;
}

static Entry *vacant_entry(void) {
    FOR_EACH_ENTRY(entry) {
        if (entry->base == 0)
            return entry;
        if (entry == &shelf->entries[PER_SHELF - 1] && !shelf->next)
            shelf->next = system_allocate(sizeof(Shelf));
    }
    return NULL;
}

uintptr_t modules_base_at(uintptr_t address) {
    const Entry *entry = entry_at(address);
    return entry ? entry->base : 0;
}

const char *modules_name_at(uintptr_t address) {
    const Entry *entry = entry_at(address);
    const char *name = entry ? entry->path : "";
    for (const char *slash; (slash = strchr(name, '\\')) != NULL;)
        name = slash + 1;
    return name;
}

bool modules_is_kernel(uintptr_t base) {
    return base == kernels[0] || base == kernels[1];
}

bool modules_starts_threads(uintptr_t function) {
    return function == thread_starts[0] || function == thread_starts[1];
}

// A 32-bit process is told that its system's modules are in System32, where the 64-bit ones are.
static void correct_folder(char *path, const UNICODE_STRING *wide) {
    wchar_t seen[MAX_PATH], real[MAX_PATH];
    UINT length = sizeof(void *) == 4 ? GetSystemDirectoryW(seen, MAX_PATH) : 0;
    if (length == 0 || length >= MIN_OF(MAX_PATH, wide->Length / sizeof(wchar_t)) ||
        GetSystemWow64DirectoryW(real, MAX_PATH) != length ||
        CompareStringOrdinal(seen, (int)length, wide->Buffer, (int)length, TRUE) != CSTR_EQUAL)
        return;
    size_t size = native_to_text(real, length, path, PATH_ROOM);
    native_to_text(wide->Buffer + length, wide->Length / sizeof(wchar_t) - length, path + size,
                   PATH_ROOM - size);
}

static const Entry *add(uintptr_t base, const UNICODE_STRING *path) {
    Entry *entry = entry_at(base) ? NULL : vacant_entry();
    if (!entry)
        return NULL;
    entry->module = image_describe(base);
    entry->module.flags = base == modules_agent.start                 ? WIRE_MODULE_AGENT
                          : base == (uintptr_t)GetModuleHandleW(NULL) ? WIRE_MODULE_PROGRAM
                                                                      : 0;
    native_to_text(path->Buffer, path->Length / sizeof(wchar_t), entry->path, PATH_ROOM);
    correct_folder(entry->path, path);
    frames_note_module(base, (uintptr_t)entry->module.end);
    entry->base = base;
    image_connect_annotations(base);
    return entry;
}

static void drop(Entry *entry) {
    entry->base = 0;
    frames_forget_module((uintptr_t)entry->module.start, (uintptr_t)entry->module.end);
    thread_send(WIRE_UNLOAD, &entry->module, sizeof entry->module, "");
    if (session.recording)
        session_advance_epoch();
}

// A module's file may be deleted as soon as it is unloaded, so the collector gets time to open it.
static void announce(const Entry *entry) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    ring_send(&thread->ring, WIRE_MODULE, &entry->module, sizeof entry->module, entry->path,
              strlen(entry->path));
    uint64_t key = wire_module_key(&entry->module);
    if (session.header->known_modules[key % WIRE_KNOWN_MODULES] != key)
        ring_await_reader(&thread->ring, RING_USUAL_PATIENCE);
    thread_leave(thread);
}

// While the process ends, modules stay mapped and their code may still be on the stack.
static void CALLBACK on_news(ULONG reason, const NativeModuleNews *news, void *context) {
    (void)context;
    WindowsLocal *local = locals_find();
    bool was_in_agent = local->in_agent;
    DWORD last_error = locals_enter_agent(local);
    if (reason == NATIVE_MODULE_LOADED) {
        const Entry *entry = add((uintptr_t)news->base, news->path);
        if (entry)
            announce(entry);
        io_hooks_note_load((uintptr_t)news->base, news->name);
    } else if (!native.is_exiting() && entry_at((uintptr_t)news->base)) {
        io_sockets_note_unload((uintptr_t)news->base);
        drop(entry_at((uintptr_t)news->base));
    }
    locals_leave_agent(local, last_error);
    local->in_agent = was_in_agent;
}

static CodeRange range_of(uintptr_t base) {
    return (CodeRange){base, image_headers(base)->OptionalHeader.SizeOfImage};
}

void modules_start(uintptr_t agent_base) {
    modules_agent = range_of(agent_base);
    modules_ntdll = range_of((uintptr_t)GetModuleHandleW(L"ntdll.dll"));
    kernels[0] = (uintptr_t)GetModuleHandleW(L"kernel32.dll");
    kernels[1] = (uintptr_t)GetModuleHandleW(L"kernelbase.dll");
    thread_starts[0] = native_export(L"ntdll.dll", "RtlUserThreadStart");
    thread_starts[1] = native_export(L"ntdll.dll", "LdrInitializeThunk");
    LIST_ENTRY *list = &locals_environment()->ProcessEnvironmentBlock->Ldr->InMemoryOrderModuleList;
    for (LIST_ENTRY *link = list->Flink; link != list; link = link->Flink) {
        const LDR_DATA_TABLE_ENTRY *module =
            CONTAINING_RECORD(link, LDR_DATA_TABLE_ENTRY, InMemoryOrderLinks);
        add((uintptr_t)module->DllBase, &module->FullDllName);
    }
    native.listen_for_modules(0, on_news, NULL, &(void *){NULL});
}

void modules_announce_all(AgentThread *thread) {
    FOR_EACH_ENTRY(entry) {
        if (entry->base != 0)
            ring_send(&thread->ring, WIRE_MODULE, &entry->module, sizeof entry->module, entry->path,
                      strlen(entry->path));
    }
}
