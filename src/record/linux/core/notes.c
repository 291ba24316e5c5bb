#include "record/linux/core/notes.h"

#include "dump/core.h"
#include "os/os.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    LONGEST_COMMAND = 4096,
    SEARCHED_FOR_FRAME = 64 << 10
};

static void put_padded(Buffer *notes, const void *bytes, size_t size) {
    buffer_put(notes, bytes, size);
    buffer_put(notes, "\0\0\0", (0 - size) % 4);
}

static void put_note(Buffer *notes, const char *owner, uint32_t type, const void *bytes,
                     size_t size) {
    Elf64_Nhdr header = {(uint32_t)strlen(owner) + 1, (uint32_t)size, type};
    buffer_put(notes, &header, sizeof header);
    put_padded(notes, owner, header.n_namesz);
    put_padded(notes, bytes, size);
}

static void put_text(Buffer *notes, CoreNote type, const char *text) {
    put_note(notes, CORE_NOTE_OWNER, type, text, strlen(text));
}

static void put_process(Buffer *notes, const Target *target) {
    char command[LONGEST_COMMAND];
    size_t length = target_read(target->thread, "cmdline", command, sizeof command);
    for (size_t index = 0; index + 1 < length; index++)
        command[index] = command[index] ? command[index] : (char)' ';
    struct elf_prpsinfo process = {.pr_sname = 'R',
                                   .pr_uid = (unsigned)target_status(target->thread, "Uid"),
                                   .pr_gid = (unsigned)target_status(target->thread, "Gid"),
                                   .pr_pid = target->pid,
                                   .pr_ppid = (int)target_status(target->thread, "PPid")};
    memcpy(process.pr_fname, target->name, sizeof process.pr_fname - 1);
    memcpy(process.pr_psargs, command, MIN_OF(length, sizeof process.pr_psargs - 1));
    put_note(notes, "CORE", NT_PRPSINFO, &process, sizeof process);
    put_text(notes, CORE_NOTE_COMMAND, command);
}

// | count | page size | start, end and page of each mapping | their paths |
static void put_files(Buffer *notes, const Space *space) {
    Buffer ranges = {0}, paths = {0};
    uint64_t head[2] = {0, SPACE_PAGE};
    buffer_put(&ranges, head, sizeof head);
    for (size_t index = 0; index < space->regions.count; index++) {
        const SpaceRegion *region = &space->regions.items[index];
        if (!region->is_file)
            continue;
        uint64_t entry[] = {region->start, region->end, region->offset / SPACE_PAGE};
        buffer_put(&ranges, entry, sizeof entry);
        buffer_put(&paths, region->name, strlen(region->name) + 1);
        head[0]++;
    }
    memcpy(ranges.bytes, head, sizeof head);
    buffer_put(&ranges, paths.bytes, paths.size);
    put_note(notes, "CORE", NT_FILE, ranges.bytes, ranges.size);
    buffer_free(&ranges);
    buffer_free(&paths);
}

static void put_register_set(Buffer *notes, Tracee *tracee, const char *owner, uint32_t type) {
    struct iovec room = {tracee->state, sizeof tracee->state};
    if (syscall(SYS_ptrace, PTRACE_GETREGSET, tracee->thread, (uintptr_t)type, &room) == 0)
        put_note(notes, owner, type, room.iov_base, room.iov_len);
}

static void put_status(Buffer *notes, const FrozenThread *thread,
                       const struct user_regs_struct *registers, int signal) {
    struct elf_prstatus status = {.pr_info.si_signo = signal,
                                  .pr_cursig = (short)signal,
                                  .pr_pid = thread->tracee.thread,
                                  .pr_fpvalid = thread->tracee.stopped};
    memcpy(status.pr_reg, registers, sizeof status.pr_reg);
    put_note(notes, "CORE", NT_PRSTATUS, &status, sizeof status);
    put_text(notes, CORE_NOTE_THREAD_NAME, thread->name);
}

static void take_saved(struct user_regs_struct *registers, const greg_t *saved) {
    unsigned long long *const places[] = {
        &registers->r8,  &registers->r9,  &registers->r10,   &registers->r11, &registers->r12,
        &registers->r13, &registers->r14, &registers->r15,   &registers->rdi, &registers->rsi,
        &registers->rbp, &registers->rbx, &registers->rdx,   &registers->rax, &registers->rcx,
        &registers->rsp, &registers->rip, &registers->eflags};
    for (size_t index = 0; index < COUNT_OF(places); index++)
        *places[index] = (uint64_t)saved[index];
    registers->orig_rax = UINT64_MAX;
}

// Shows the thread as the signal found it, and not in the handler where it waits.
static bool put_faulting(Buffer *notes, const Frozen *frozen, const Space *space) {
    const FrozenThread *thread = frozen->threads.items[0];
    siginfo_t details;
    ucontext_t context;
    if (!space_read(space, frozen->fault.details, &details, sizeof details) ||
        !space_read(space, frozen->fault.context, &context, offsetof(ucontext_t, uc_sigmask)))
        return false;
    struct user_regs_struct registers = thread->tracee.registers;
    take_saved(&registers, context.uc_mcontext.gregs);
    put_status(notes, thread, &registers, details.si_signo);
    put_note(notes, "CORE", NT_SIGINFO, &details, sizeof details);
    put_note(notes, CORE_NOTE_OWNER, CORE_NOTE_CONTEXT, &frozen->fault.context, sizeof(uint64_t));
    struct user_fpregs_struct vectors;
    if (space_read(space, (uintptr_t)context.uc_mcontext.fpregs, &vectors, sizeof vectors))
        put_note(notes, "CORE", NT_FPREGSET, &vectors, sizeof vectors);
    return true;
}

// Whether a saved frame pointer and a return address seem to lie at `frame`.
static bool step_frame(const Space *space, const SpaceRegion *stack, uint64_t *frame) {
    uint64_t pair[2];
    if (!space_read(space, *frame, pair, sizeof pair) || pair[0] <= *frame || pair[0] >= stack->end)
        return false;
    const SpaceRegion *code = space_region_from(space, pair[1]);
    *frame = pair[0];
    return code && code->start <= pair[1] && code->permissions & PF_X;
}

// /proc does not show it, and code with frame pointers cannot be unwound without it.
static uint64_t guess_frame_pointer(const Space *space, uint64_t pointer) {
    const SpaceRegion *stack = space_region_from(space, pointer);
    for (uint64_t place = pointer; pointer && stack && place < pointer + SEARCHED_FOR_FRAME;
         place += sizeof place) {
        uint64_t frame = place;
        if (step_frame(space, stack, &frame))
            return place;
    }
    return 0;
}

static void put_thread(Buffer *notes, FrozenThread *thread, const Space *space) {
    struct user_regs_struct registers = thread->tracee.registers;
    if (thread->why_not_stopped)
        registers.rbp = guess_frame_pointer(space, registers.rsp);
    put_status(notes, thread, &registers, 0);
    put_register_set(notes, &thread->tracee, "CORE", NT_FPREGSET);
    put_register_set(notes, &thread->tracee, "LINUX", NT_X86_XSTATE);
    if (!thread->why_not_stopped)
        return;
    char *warning = memory_format("Thread %d was left running, since %s. Most of its registers "
                                  "are unknown, and its stack may be wrong.",
                                  thread->tracee.thread, thread->why_not_stopped);
    put_text(notes, CORE_NOTE_WARNING, warning);
    free(warning);
}

void notes_write(Buffer *notes, const Frozen *frozen, const Space *space, const char *tape) {
    put_process(notes, &frozen->target);
    uint64_t time = os_calendar_time();
    put_note(notes, CORE_NOTE_OWNER, CORE_NOTE_TIME, &time, sizeof time);
    if (tape)
        put_text(notes, CORE_NOTE_TAPE, tape);
    put_note(notes, "CORE", NT_AUXV, space->facts, space->fact_count * sizeof *space->facts);
    put_files(notes, space);
    size_t first = frozen->fault.tid && put_faulting(notes, frozen, space);
    for (size_t index = first; index < frozen->threads.count; index++)
        put_thread(notes, frozen->threads.items[index], space);
}
