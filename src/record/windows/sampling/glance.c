#include "record/windows/sampling/glance.h"

#include "os/windows/handles.h"
#include "record/windows/sampling/waits.h"
#include "wire/windows/clock.h"

enum {
    RIGHTS = THREAD_GET_CONTEXT | THREAD_SUSPEND_RESUME | THREAD_QUERY_INFORMATION | SYNCHRONIZE,
    WINDOW = 48000000, // nanoseconds: three ticks of the count of CPU time
    SETTLING_LOOKS = 3,
    TRUST = 8 // a wait is checked again whenever it has grown by this part of its length
};

// Gives 0 if they are unknown.
static uint64_t read_cpu(HANDLE thread, uint64_t *created) {
    FILETIME creation, end, kernel, user;
    if (!GetThreadTimes(thread, &creation, &end, &kernel, &user))
        return *created = 0;
    *created = handles_ticks(creation);
    return (handles_ticks(kernel) + handles_ticks(user)) * 100;
}

// A thread that began during the recording is taken to have been as it is first seen.
SubjectThread *glance_open(const Subject *subject, uint32_t tid) {
    HANDLE handle = OpenThread(RIGHTS, FALSE, tid);
    if (handle && (GetProcessIdOfThread(handle) != subject->pid ||
                   WaitForSingleObject(handle, 0) == WAIT_OBJECT_0)) {
        CloseHandle(handle);
        handle = NULL;
        SetLastError(ERROR_INVALID_PARAMETER);
    }
    if (!handle)
        return NULL;
    FILETIME calendar;
    GetSystemTimePreciseAsFileTime(&calendar);
    uint64_t created, cpu = read_cpu(handle, &created), now = wire_nanoseconds();
    bool is_new = created >= subject->start;
    uint64_t age = is_new ? (MAX_OF(handles_ticks(calendar), created) - created) * 100 : 0;
    SubjectThread *thread = memory_zeroed(1, sizeof *thread);
    *thread = (SubjectThread){.tid = tid,
                              .handle = handle,
                              .cpu_before = is_new ? 0 : cpu,
                              .known = now - MIN_OF(age - MIN_OF(cpu, age), now),
                              .window = now};
    return thread;
}

static void follow_cpu(SubjectThread *thread, uint64_t now) {
    uint64_t cpu = read_cpu(thread->handle, &(uint64_t){0});
    if (cpu > thread->cpu_before + thread->cpu) {
        thread->cpu = cpu - thread->cpu_before;
        thread->last_rise = now;
    }
    if (now - thread->window >= WINDOW) {
        thread->is_busy = 2 * (thread->cpu - thread->window_cpu) > now - thread->window;
        thread->window = now;
        thread->window_cpu = thread->cpu;
    }
}

// A change came at some time between two looks.
static Look begin_look(Subject *subject, SubjectThread *thread, LookKind kind) {
    uint64_t now = wire_nanoseconds();
    uint64_t since = thread->known + (thread->last.subject ? (now - thread->known) / 2 : 0);
    thread->known = now;
    return (Look){kind,        .subject = subject, .thread = thread,
                  .time = now, .since = since,     .cpu = thread->cpu};
}

Look glance_end(Subject *subject, SubjectThread *thread) {
    follow_cpu(thread, wire_nanoseconds());
    return begin_look(subject, thread, LOOK_THREAD_ENDS);
}

// A look makes a waiting thread run for a moment, so its cycles are noted only a sweep later.
static bool has_not_run(SubjectThread *thread, uint64_t now) {
    ULONG64 cycles;
    if (thread->last.kind != LOOK_WAITS || thread->looks_at_place < SETTLING_LOOKS ||
        (now - thread->last.time) * TRUST > now - thread->place_since ||
        !QueryThreadCycleTime(thread->handle, &cycles))
        return false;
    thread->cycles = thread->cycles ? thread->cycles : cycles;
    return cycles == thread->cycles;
}

static bool read_narrow_registers(HANDLE thread, PeRegisters *registers) {
    // NOLINTNEXTLINE(misc-redundant-expression): both flags name the processor
    WOW64_CONTEXT context = {.ContextFlags = WOW64_CONTEXT_CONTROL | WOW64_CONTEXT_INTEGER};
    bool is_read = Wow64GetThreadContext(thread, &context);
    *registers = (PeRegisters){context.Eip,
                               {context.Eax, context.Ecx, context.Edx, context.Ebx, context.Esp,
                                context.Ebp, context.Esi, context.Edi},
                               true};
    return is_read;
}

static bool read_wide_registers(HANDLE thread, PeRegisters *registers) {
    // NOLINTNEXTLINE(misc-redundant-expression): both flags name the processor
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL | CONTEXT_INTEGER};
    bool is_read = GetThreadContext(thread, &context);
    *registers = (PeRegisters){.ip = context.Rip};
    memcpy(registers->general, (const char *)&context + offsetof(CONTEXT, Rax),
           sizeof registers->general);
    return is_read;
}

// Nothing in between allocates or takes a lock. `was_held` is whether others have suspended it too.
static bool capture(Subject *subject, SubjectThread *thread, GuardNote *note,
                    PeRegisters *registers, bool *was_held) {
    note->pid = subject->pid;
    note->tid = thread->tid;
    DWORD holders = SuspendThread(thread->handle);
    bool is_read = holders != (DWORD)-1 &&
                   (subject->is_32_bit ? read_narrow_registers
                                       : read_wide_registers)(thread->handle, registers);
    if (is_read)
        remote_copy_stack(&subject->remote, registers->general[PE_SP], &thread->stack);
    if (holders != (DWORD)-1)
        ResumeThread(thread->handle);
    note->tid = 0;
    *was_held = holders != 0;
    return is_read;
}

// The tape's frames are return addresses, so an interrupted one is moved on by a byte.
static void walk(Remote *remote, PeFrame frame, Glance *glance, WaitsStack *inner) {
    PeMemory memory = remote_memory(remote);
    uint64_t *frames = glance->frames;
    size_t depth = 0;
    PeStep step;
    do {
        if (depth < WAITS_FRAMES)
            inner->frames[inner->count++] = frame;
        frames[depth++] = frame.registers.ip + frame.is_exact;
        step = pe_walk_step(&memory, &frame);
    } while (step == PE_STEPPED && depth < WIRE_MAX_FRAMES);
    if (step != PE_OUTERMOST)
        frames[depth++] = step == PE_STEPPED ? WIRE_FRAME_CUT : WIRE_FRAME_UNFINISHED;
    for (size_t index = 0; index < depth / 2; index++) {
        uint64_t outer = frames[depth - 1 - index];
        frames[depth - 1 - index] = frames[index];
        frames[index] = outer;
    }
    glance->look.depth = depth;
}

static void note_place(SubjectThread *thread, const Glance *glance, const PeRegisters *registers) {
    uint64_t place = registers->general[PE_SP];
    for (size_t index = 0; index < glance->look.depth; index++)
        place = (place + glance->frames[index]) * 0x9e3779b97f4a7c15U;
    if (place != thread->place) {
        thread->place = place;
        thread->place_since = glance->look.time;
        thread->looks_at_place = 0;
    }
    thread->looks_at_place++;
    thread->cycles = 0;
}

static void judge(Subject *subject, SubjectThread *thread, const WaitsStack *inner,
                  bool wants_waits, Look *look) {
    WaitsVerdict verdict = waits_judge(&subject->remote, inner);
    bool is_still = look->time - thread->last_rise > WINDOW;
    if (verdict == WAITS_ALWAYS || (verdict == WAITS_UNLESS_BUSY && !thread->is_busy) ||
        (verdict != WAITS_NEVER && is_still))
        look->kind = LOOK_WAITS;
    if (!wants_waits || verdict == WAITS_NEVER)
        return;
    // One place may wait for one lock after another. Anything else is not asked for again.
    if (thread->looks_at_place > 1 && thread->last.reason != LOOK_LOCK)
        look->reason = thread->last.reason;
    else
        waits_explain(&subject->remote, inner, thread->tid, &subject->tids, look);
}

GlanceOutcome glance_take(Subject *subject, SubjectThread *thread, bool wants_waits,
                          GuardNote *note, Glance *glance) {
    uint64_t now = wire_nanoseconds();
    if (WaitForSingleObject(thread->handle, 0) == WAIT_OBJECT_0) {
        glance->look = glance_end(subject, thread);
        return GLANCE_MADE;
    }
    follow_cpu(thread, now);
    if (has_not_run(thread, now) || (!wants_waits && now - thread->last_rise > 2 * WINDOW)) {
        thread->known = now;
        return GLANCE_NEEDLESS;
    }
    PeFrame frame = {.is_exact = true};
    bool was_held;
    if (!capture(subject, thread, note, &frame.registers, &was_held))
        return GLANCE_FAILED;
    glance->look = begin_look(subject, thread, was_held ? LOOK_WAITS : LOOK_RUNS);
    glance->look.reason = was_held ? LOOK_OTHER : LOOK_PREEMPTED;
    WaitsStack inner = {.count = 0};
    walk(&subject->remote, frame, glance, &inner);
    note_place(thread, glance, &frame.registers);
    judge(subject, thread, &inner, wants_waits, &glance->look);
    thread->last = glance->look;
    return GLANCE_MADE;
}
