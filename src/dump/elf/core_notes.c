#include "dump/elf/core_file.h"

#include "base/buffer.h"

#include <string.h>
#include <sys/procfs.h>

static const char *keep(const Core *core, const void *text, size_t length) {
    StringPool *strings = &core->dump->strings;
    return string_pool_text(strings, string_pool_add(strings, text, length));
}

static bool take_exactly(Cursor body, void *value, size_t size) {
    if (cursor_left(&body) != size)
        return false;
    memcpy(value, body.next, size);
    return true;
}

// Every thread of a kernel's core has the signal. The first is the one that received it.
static bool take_thread(Core *core, Cursor body) {
    struct elf_prstatus status;
    struct user_regs_struct registers;
    if (!take_exactly(body, &status, sizeof status))
        return false;
    memcpy(&registers, status.pr_reg, sizeof registers);
    if (core->dump->threads.count == 0 && core_signal_name(status.pr_cursig)) {
        core->signal.si_signo = status.pr_cursig;
        core->dump->faulting_tid = (uint32_t)status.pr_pid;
    }
    ARRAY_PUSH(core->registers, registers);
    ARRAY_PUSH(core->dump->threads, (DumpThread){.tid = (uint32_t)status.pr_pid});
    return true;
}

static bool take_signal(Core *core, Cursor body) {
    siginfo_t details;
    if (!take_exactly(body, &details, sizeof details))
        return false;
    if (core->dump->threads.count == 1 && details.si_signo == core->signal.si_signo) {
        core->signal = details;
        core->has_details = true;
    }
    return true;
}

static bool take_process(const Core *core, Cursor body) {
    struct elf_prpsinfo process;
    if (!take_exactly(body, &process, sizeof process))
        return false;
    size_t length = strnlen(process.pr_psargs, sizeof process.pr_psargs);
    length -= length > 0 && process.pr_psargs[length - 1] == ' ';
    core->dump->pid = (uint32_t)process.pr_pid;
    core->dump->command = keep(core, process.pr_psargs, length);
    return true;
}

static bool take_facts(Core *core, Cursor body) {
    for (Elf64_auxv_t fact; take_exactly(cursor_take(&body, sizeof fact), &fact, sizeof fact);) {
        core->entry = fact.a_type == AT_ENTRY ? fact.a_un.a_val : core->entry;
        core->vdso = fact.a_type == AT_SYSINFO_EHDR ? fact.a_un.a_val : core->vdso;
    }
    return true;
}

// | count | page size | start, end and page of each mapping | their paths |
static bool take_files(Core *core, Cursor body) {
    static const char deleted[] = " (deleted)";
    uint64_t head[2], entry[3];
    if (!take_exactly(cursor_take(&body, sizeof head), head, sizeof head) ||
        head[0] > cursor_left(&body) / sizeof entry)
        return false;
    Cursor entries = cursor_take(&body, head[0] * sizeof entry);
    while (take_exactly(cursor_take(&entries, sizeof entry), entry, sizeof entry)) {
        const char *path = (const char *)body.next;
        size_t length = strnlen(path, cursor_left(&body)), mark = sizeof deleted - 1;
        cursor_take(&body, length + 1);
        if (body.failed)
            return false;
        length -= length > mark && strcmp(path + length - mark, deleted) == 0 ? mark : 0;
        ARRAY_PUSH(core->mappings,
                   (CoreMapping){entry[0], entry[1], entry[2], keep(core, path, length)});
    }
    return true;
}

static bool take_standard(Core *core, uint32_t type, Cursor body) {
    switch (type) {
    case NT_PRSTATUS:
        return take_thread(core, body);
    case NT_SIGINFO:
        return take_signal(core, body);
    case NT_PRPSINFO:
        return take_process(core, body);
    case NT_AUXV:
        return take_facts(core, body);
    case NT_FILE:
        return take_files(core, body);
    default:
        return true;
    }
}

static bool take_own(Core *core, uint32_t type, Cursor body) {
    Dump *dump = core->dump;
    size_t size = cursor_left(&body);
    if (type == CORE_NOTE_TIME)
        return take_exactly(body, &dump->time, sizeof dump->time);
    if (type == CORE_NOTE_CONTEXT)
        return take_exactly(body, &core->fault_context, sizeof core->fault_context);
    if (type == CORE_NOTE_COMMAND)
        dump->command = keep(core, body.next, size);
    else if (type == CORE_NOTE_TAPE)
        dump->tape = keep(core, body.next, size);
    else if (type == CORE_NOTE_THREAD_NAME && dump->threads.count > 0)
        dump->threads.items[dump->threads.count - 1].name = keep(core, body.next, size);
    else if (type == CORE_NOTE_WARNING)
        dump_warn(dump, "%.*s", (int)size, (const char *)body.next);
    return true;
}

static Cursor take_padded(Cursor *notes, uint32_t size) {
    Cursor part = cursor_take(notes, size);
    cursor_take(notes, MIN_OF((0 - size) % 4, cursor_left(notes)));
    return part;
}

static bool is_owner(Cursor owner, const char *name) {
    return cursor_left(&owner) == strlen(name) + 1 && memcmp(owner.next, name, strlen(name)) == 0;
}

bool core_take_notes(Core *core, const uint8_t *notes, size_t size) {
    bool sound = true;
    for (Cursor rest = cursor_over(notes, size); cursor_left(&rest) > 0;) {
        Elf64_Nhdr header;
        if (!take_exactly(cursor_take(&rest, sizeof header), &header, sizeof header))
            return false;
        Cursor owner = take_padded(&rest, header.n_namesz);
        Cursor body = take_padded(&rest, header.n_descsz);
        if (rest.failed)
            return false;
        if (is_owner(owner, "CORE"))
            sound &= take_standard(core, header.n_type, body);
        else if (is_owner(owner, CORE_NOTE_OWNER))
            sound &= take_own(core, header.n_type, body);
    }
    return sound;
}
