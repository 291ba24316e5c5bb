// libdw unwinds, but it sees only the memory that is read here, and only files that have the build
// ids in the core.
#include "dump/elf/core_file.h"

#include "symbols/elf/locate.h"

#include <elfutils/libdwfl.h>
#include <elfutils/version.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    LARGEST_VDSO = 1 << 20,
    STACK_POINTER = 7, // as DWARF numbers it
    CHUNK_HEADER = 16, // of glibc's allocator
    ALLOCATOR_FRAMES = 16
};

static const unsigned preserved_registers[] = {3, 6, 12, 13, 14, 15};

typedef struct {
    uint64_t values[COUNT_OF(preserved_registers)];
} Preserved;

typedef struct {
    Core *core;
    Dwfl *session;
    char *vdso;
    size_t index; // of the thread
    bool read_failed;
    uint64_t last_pointer;
    Preserved preserved[ALLOCATOR_FRAMES]; // in the innermost frames of the faulting thread
} Walk;

static Elf *open_vdso(Walk *walk, const DumpModule *module) {
    const CoreSegment *segment = core_segment_at(walk->core, module->start);
    size_t size = segment && !walk->vdso ? MIN_OF(segment->end - module->start, LARGEST_VDSO) : 0;
    if (size == 0)
        return NULL;
    walk->vdso = memory_zeroed(size, 1);
    return core_read_memory(walk->core, module->start, walk->vdso, size)
               ? elf_memory(walk->vdso, size)
               : NULL;
}

static int open_file(const Core *core, const DumpModule *module) {
    SymbolSource source = {.path = module->file.path,
                           .build_id = module->file.build_id,
                           .build_id_size = module->file.build_id_size,
                           .descriptor = -1,
                           .root = -1};
    Places places = places_make(&source, core->input->search);
    bool saw_another;
    ElfFile *file = locate_module(&places, &source, &saw_another);
    int descriptor = file ? fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    if (!file)
        dump_warn(core->dump,
                  "Stacks through %s may skip calls or end early, since that file %s. Name a "
                  "directory that holds the original with --symbols.",
                  source.path, saw_another ? "has changed" : "is missing");
    elf_file_close(file);
    places_free(&places);
    return descriptor;
}

static int find_elf(Dwfl_Module *handle, void **context, const char *name, Dwarf_Addr start,
                    char **path, Elf **elf) {
    (void)handle, (void)name, (void)path;
    Walk *walk = *context;
    const DumpModule *module = dump_module_at(walk->core->dump, start);
    if (start != walk->core->vdso)
        return open_file(walk->core, module);
    *elf = open_vdso(walk, module);
    return -1;
}

static int find_no_debug_file(Dwfl_Module *handle, void **context, const char *name,
                              Dwarf_Addr start, const char *path, const char *link,
                              GElf_Word checksum, char **found) {
    (void)handle, (void)context, (void)name, (void)start;
    (void)path, (void)link, (void)checksum, (void)found;
    return -1;
}

static pid_t list_no_thread(Dwfl *session, void *context, void **thread_context) {
    (void)session, (void)context, (void)thread_context;
    return 0;
}

static bool get_thread(Dwfl *session, pid_t tid, void *context, void **thread_context) {
    (void)session, (void)tid;
    *thread_context = context;
    return true;
}

static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *context) {
    (void)session;
    Walk *walk = context;
    bool is_read = core_read_memory(walk->core, address, word, sizeof *word);
    walk->read_failed |= !is_read;
    return is_read;
}

static bool is_code(const Core *core, uint64_t address) {
    const CoreSegment *segment = core_segment_at(core, address);
    return segment ? segment->is_code : dump_module_at(core->dump, address) != NULL;
}

static bool set_registers(Dwfl_Thread *thread, void *context) {
    Walk *walk = context;
    struct user_regs_struct r = walk->core->registers.items[walk->index];
    // After a call through a bad pointer, the return address is on top of the stack.
    uint64_t caller;
    if (!is_code(walk->core, r.rip)) {
        ARRAY_PUSH(walk->core->dump->threads.items[walk->index].frames, (DumpFrame){r.rip, true});
        if (!core_read_memory(walk->core, r.rsp, &caller, sizeof caller))
            return false;
        r.rip = caller - 1;
        r.rsp += sizeof caller;
    }
    const Dwarf_Word values[] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                                 r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
    return dwfl_thread_state_registers(thread, 0, COUNT_OF(values), values);
}

// Returns 0 if it is unknown.
static uint64_t register_of(Dwfl_Frame *frame, unsigned number) {
    Dwarf_Word value = 0;
#if _ELFUTILS_PREREQ(0, 188)
    if (dwfl_frame_reg(frame, number, &value) != 0)
        return 0;
#else
    (void)frame, (void)number;
#endif
    return value;
}

// A signal's frame and the interrupted one both count as exact. The first has the context on top.
static void note_faulting_frame(Walk *walk, Dwfl_Frame *frame, const DumpThread *thread) {
    size_t depth = thread->frames.count - 1;
    for (size_t index = 0; depth < ALLOCATOR_FRAMES && index < COUNT_OF(preserved_registers);
         index++)
        walk->preserved[depth].values[index] = register_of(frame, preserved_registers[index]);
    if (depth > 1 && thread->frames.items[depth].is_exact &&
        thread->frames.items[depth - 1].is_exact)
        walk->core->fault_context = walk->last_pointer;
    walk->last_pointer = register_of(frame, STACK_POINTER);
}

static int take_frame(Dwfl_Frame *frame, void *context) {
    Walk *walk = context;
    DumpThread *thread = &walk->core->dump->threads.items[walk->index];
    Dwarf_Addr address;
    bool is_exact;
    walk->read_failed = false;
    if (!dwfl_frame_pc(frame, &address, &is_exact) || !is_code(walk->core, address - !is_exact))
        return DWARF_CB_ABORT;
    if (thread->frames.count == DUMP_MAX_FRAMES) {
        thread->end = DUMP_STACK_CUT;
        return DWARF_CB_ABORT;
    }
    if (thread->frames.count > 0 && !dump_allow_step(walk->core->dump))
        return DWARF_CB_ABORT;
    ARRAY_PUSH(thread->frames, (DumpFrame){address, is_exact});
    if (walk->index == 0)
        note_faulting_frame(walk, frame, thread);
    return DWARF_CB_OK;
}

static void unwind_thread(Walk *walk, DumpThread *thread) {
    thread->end = DUMP_STACK_UNFINISHED;
    if (dwfl_getthread_frames(walk->session, 1, take_frame, walk) == 0 && !walk->read_failed)
        thread->end = DUMP_STACK_WHOLE;
}

static void report_modules(Walk *walk) {
    const Dump *dump = walk->core->dump;
    dwfl_report_begin(walk->session);
    for (size_t index = 0; index < dump->modules.count; index++) {
        const DumpModule *module = &dump->modules.items[index];
        Dwfl_Module *handle =
            dwfl_report_module(walk->session, module->file.path, module->start, module->end);
        void **context;
        if (handle && dwfl_module_info(handle, &context, NULL, NULL, NULL, NULL, NULL, NULL))
            *context = walk;
    }
    dwfl_report_end(walk->session, NULL, NULL);
    // The first search builds a table. If that fails, libdw frees it and goes on using it.
    errno = 0;
    dwfl_addrmodule(walk->session, 0);
    if (errno == ENOMEM)
        memory_exhausted();
}

// abort runs in the module that has the variable, be it the C library or a static program.
static void find_message_variable(const Walk *walk, const DumpThread *thread) {
    Dwfl_Module *module = dwfl_addrmodule(walk->session, thread->frames.items[0].address);
    for (int index = module ? dwfl_module_getsymtab(module) : 0; index-- > 0;) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(module, index, &symbol, &address, NULL, NULL, NULL);
        if (name && strcmp(name, "__abort_msg") == 0)
            walk->core->message_variable = address;
    }
}

// The allocator holds the block, or its header, in a register of one of its outer frames. Values
// that it has put there itself are likelier than those that it has only kept for its caller.
static void list_suspects(const Walk *walk, const DumpThread *thread) {
    Dump *dump = walk->core->dump;
    const DumpModule *library = dump_module_at(dump, thread->frames.items[0].address);
    size_t caller = 0;
    while (caller + 1 < MIN_OF(thread->frames.count, ALLOCATOR_FRAMES) &&
           dump_module_at(dump, thread->frames.items[caller].address) == library)
        caller++;
    for (size_t depth = caller; depth-- > 0;) {
        for (size_t index = 0; index < COUNT_OF(preserved_registers); index++) {
            uint64_t value = walk->preserved[depth].values[index];
            if (value == walk->preserved[depth + 1].values[index] || value < CORE_PAGE)
                continue;
            ARRAY_PUSH(dump->suspects, value);
            ARRAY_PUSH(dump->suspects, value + CHUNK_HEADER);
        }
    }
    for (size_t index = 0; index < COUNT_OF(preserved_registers); index++)
        ARRAY_PUSH(dump->suspects, walk->preserved[caller].values[index]);
}

static void unwind_all(Walk *walk) {
    Dump *dump = walk->core->dump;
    for (walk->index = 0; walk->index < dump->threads.count; walk->index++)
        unwind_thread(walk, &dump->threads.items[walk->index]);
    if (walk->core->signal.si_signo == SIGABRT && dump->threads.items[0].frames.count > 0) {
        find_message_variable(walk, &dump->threads.items[0]);
        list_suspects(walk, &dump->threads.items[0]);
    }
}

void core_unwind(Core *core) {
    static const Dwfl_Callbacks files = {.find_elf = find_elf,
                                         .find_debuginfo = find_no_debug_file};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = list_no_thread,
                                                  .get_thread = get_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    // It only tells libdw the processor.
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_machine = EM_X86_64};
    Walk walk = {.core = core, .session = dwfl_begin(&files)};
    if (!walk.session)
        memory_exhausted();
    report_modules(&walk);
    Elf *machine = elf_memory((char *)&header, sizeof header);
    if (dwfl_attach_state(walk.session, machine, 1, &threads, &walk))
        unwind_all(&walk);
    else
        dump_warn(core->dump, "The stacks are missing: libdw says '%s'.", dwfl_errmsg(-1));
    dwfl_end(walk.session);
    elf_end(machine);
    free(walk.vdso);
}
