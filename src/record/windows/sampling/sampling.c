#include "record/windows/sampling/sampling.h"

#include "base/units.h"
#include "os/windows/handles.h"
#include "os/windows/wide.h"
#include "record/windows/sampling/sweeper.h"

enum {
    RIGHTS = PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | PROCESS_DUP_HANDLE | SYNCHRONIZE,
    MOST_RATE_FOR_WAITS = 250, // without --cpu
    LONG_GAP = 1000000000,     // nanoseconds
    NOTABLE_CPU = 100000000
};

struct Sampling {
    Collector *collector;
    Sweeper *sweeper;
    uint32_t rate, tables;
    uint64_t start; // on the calendar of FILETIME
    size_t processes_seen;
    ARRAY_OF(Subject *) subjects;
    Buffer looks;
    uint64_t cpu, unseen_cpu;
    StackStep steps[WIRE_MAX_FRAMES + 2];
};

bool sampling_start(Sampling **started, Collector *collector, Error *error) {
    const RecordOptions *options = collector->options;
    if (!options->cpu && !options->blocked)
        return true;
    uint32_t rate =
        options->cpu ? options->cpu_rate : MIN_OF(options->cpu_rate, MOST_RATE_FOR_WAITS);
    Sweeper *sweeper = sweeper_start(rate, options->blocked, error);
    if (!sweeper)
        return false;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    Sampling *sampling = *started = memory_zeroed(1, sizeof *sampling);
    sampling->collector = collector;
    sampling->sweeper = sweeper;
    sampling->rate = rate;
    sampling->tables = record_options_tables(options) & (1 << TAPE_CPU | 1 << TAPE_BLOCKED);
    sampling->start = handles_ticks(now);
    if (options->blocked)
        warnings_remark(&collector->warnings, 1 << TAPE_BLOCKED,
                        "Waits were sampled, every %s at best. Shorter ones are estimated, waits "
                        "in a row at one place count as one, and wakers are unknown.",
                        units_time(1000000 / rate).text);
    return true;
}

static void add_subject(Sampling *sampling, Process *process) {
    HANDLE handle = OpenProcess(RIGHTS, FALSE, process->identity.pid);
    if (!handle) {
        char *cause = wide_error_text(GetLastError());
        warnings_add_for(&sampling->collector->warnings, sampling->tables,
                         "%s was not sampled, since it could not be opened: %s.", process->name,
                         cause);
        free(cause);
        return;
    }
    BOOL is_32_bit = FALSE;
    IsWow64Process(handle, &is_32_bit);
    uint64_t created, cpu = sweeper_process_time(handle, &created);
    Subject *subject = memory_zeroed(1, sizeof *subject);
    *subject = (Subject){.pid = process->identity.pid,
                         .is_32_bit = is_32_bit,
                         .start = sampling->start,
                         .remote.process = handle,
                         .cpu_before = created < sampling->start ? cpu : 0,
                         .process = process,
                         .view.generated = &process->generated};
    ARRAY_PUSH(sampling->subjects, subject);
    sweeper_add(sampling->sweeper, subject);
}

static bool is_same(const AddressSpace *one, const AddressSpace *other) {
    bool same = one->count == other->count;
    for (size_t index = 0; same && index < one->count; index++)
        same = one->items[index].start == other->items[index].start &&
               one->items[index].module == other->items[index].module;
    return same;
}

// Looks are older than the round, so the subject's view keeps a module, and with that its file,
// until they are in. Returns whether it had to change.
static bool widen_view(Modules *modules, Subject *subject) {
    const AddressSpace *space = &subject->process->view.space;
    if (is_same(space, &subject->view.space))
        return false;
    for (size_t index = 0; index < space->count; index++)
        if (!modules_is_mapped(&subject->view.space, &space->items[index]))
            modules_map(modules, &subject->view.space, &space->items[index]);
    stacks_forget(&subject->view);
    subject->has_changed = true;
    return true;
}

static void narrow_view(Modules *modules, Subject *subject) {
    AddressSpace *space = &subject->view.space;
    for (size_t index = space->count; index-- > 0;) {
        Mapping mapping = space->items[index];
        if (!modules_is_mapped(&subject->process->view.space, &mapping))
            modules_unmap(modules, space, mapping.start, mapping.end);
    }
    stacks_forget(&subject->view);
}

// Returns a new string. Older systems lack the function.
static char *name_of(HANDLE thread) {
    HRESULT(WINAPI * ask)
    (HANDLE, wchar_t **) = (__typeof__(ask))(void (*)(void))GetProcAddress(
        GetModuleHandleW(L"kernelbase.dll"), "GetThreadDescription");
    wchar_t *wide = NULL;
    char *name = wide_to_text(ask && SUCCEEDED(ask(thread, &wide)) && wide ? wide : L"");
    LocalFree(wide);
    return name;
}

// A thread may get its name at any time.
static void take_thread(Sampling *sampling, const Look *look, uint32_t stack) {
    Collector *collector = sampling->collector;
    SubjectThread *thread = look->thread;
    Account *account = &thread->account;
    bool ends = look->kind == LOOK_THREAD_ENDS;
    if (ends ? account->started || look->cpu > 0 : !account->started) {
        char *name = name_of(thread->handle);
        if (!account->started)
            account->thread = spans_thread(collector, look->subject->process, thread->tid, name);
        else if (*name)
            tape_writer_name_thread(collector->writer, account->thread, name);
        free(name);
    }
    if (!ends || account->started || look->cpu > 0)
        account_add(collector, account, look, stack);
    if (ends) {
        CloseHandle(thread->handle);
        free(thread);
    }
}

static void drop_subject(Sampling *sampling, Subject *subject, uint64_t cpu) {
    sampling->cpu += MAX_OF(cpu, subject->cpu_of_ended);
    sampling->unseen_cpu += cpu - MIN_OF(cpu, subject->cpu_of_ended);
    size_t index = 0;
    while (sampling->subjects.items[index] != subject)
        index++;
    sampling->subjects.items[index] = sampling->subjects.items[--sampling->subjects.count];
    modules_unmap(&sampling->collector->modules, &subject->view.space, 0, UINT64_MAX);
    CloseHandle(subject->remote.process);
    free(subject->view.space.items);
    free(subject);
}

// An end has no frames. It stands for CPU time that was never seen being spent.
static uint32_t number_stack(Sampling *sampling, const Look *look) {
    const uint64_t unknown = WIRE_FRAME_UNFINISHED;
    return stacks_extend(&sampling->collector->stacks, &look->subject->view, sampling->steps,
                         look->depth ? (const uint64_t *)(look + 1) : &unknown,
                         MAX_OF(look->depth, 1));
}

// Leaves those for the next round that are later than `end`, and may be in modules to come.
static void take_looks(Sampling *sampling, uint64_t end) {
    Buffer *looks = &sampling->looks;
    size_t done = 0;
    while (done < looks->size && ((const Look *)(looks->bytes + done))->time <= end) {
        const Look *look = (const Look *)(looks->bytes + done);
        if (look->kind == LOOK_PROCESS_ENDS)
            drop_subject(sampling, look->subject, look->cpu);
        else
            take_thread(sampling, look, number_stack(sampling, look));
        done += sizeof *look + look->depth * sizeof(uint64_t);
    }
    looks->size -= done;
    if (done > 0)
        memmove(looks->bytes, looks->bytes + done, looks->size);
}

void sampling_follow(Sampling *sampling) {
    if (!sampling)
        return;
    Collector *collector = sampling->collector;
    for (; sampling->processes_seen < collector->processes.count; sampling->processes_seen++)
        if (!collector->processes.items[sampling->processes_seen]->ended)
            add_subject(sampling, collector->processes.items[sampling->processes_seen]);
    for (size_t index = 0; index < sampling->subjects.count; index++) {
        Subject *subject = sampling->subjects.items[index];
        subject->view_is_wider =
            !subject->process->ended && widen_view(&collector->modules, subject);
    }
    sweeper_take(sampling->sweeper, &sampling->looks);
    take_looks(sampling, collector->clock.origin + collector->clock.end_nanoseconds);
    for (size_t index = 0; index < sampling->subjects.count; index++)
        if (sampling->subjects.items[index]->view_is_wider)
            narrow_view(&collector->modules, sampling->subjects.items[index]);
}

static void tell_losses(const Sampling *sampling, const SweeperTotals *totals) {
    Warnings *warnings = &sampling->collector->warnings;
    if (totals->lost > 0)
        warnings_add_for(warnings, sampling->tables,
                         "%s samples were lost. Their time went to those before and after them.",
                         units_count(totals->lost).text);
    if (totals->is_stuck)
        warnings_add_for(warnings, sampling->tables,
                         "Sampling stopped early: the system did not answer for a thread. Later "
                         "samples are missing, and so are the waits that were going on.");
    if (totals->refused > 0)
        warnings_add_for(warnings, sampling->tables,
                         "%s threads were not sampled: access to them is denied. Run heaptape as "
                         "an administrator.",
                         units_count(totals->refused).text);
    if (totals->longest_gap > LONG_GAP + UINT64_C(2000000000) / sampling->rate)
        warnings_add_for(warnings, sampling->tables,
                         "Sampling was held up for as long as %s. That time went to the samples "
                         "before and after it.",
                         units_time(totals->longest_gap / 1000).text);
    if (sampling->unseen_cpu > NOTABLE_CPU && sampling->unseen_cpu > sampling->cpu / 50)
        warnings_add_for(warnings, sampling->tables,
                         "%s of CPU time is missing, with the waits of its threads: they ended "
                         "before they were found. New threads were looked for every %s.",
                         units_time(sampling->unseen_cpu / 1000).text,
                         units_time(totals->time / 1000 / MAX_OF(totals->listings, 1)).text);
    if (totals->sweeps + 10 < totals->due - totals->due / 5)
        warnings_remark(warnings, sampling->tables,
                        "%s of %s rounds of samples were missed, so threads were sampled every %s. "
                        "The other samples stand for that time too.",
                        units_count(totals->due - totals->sweeps).text,
                        units_count(totals->due).text,
                        units_time(totals->time / 1000 / totals->sweeps).text);
}

void sampling_stop(Sampling **stopped) {
    Sampling *sampling = *stopped;
    if (!sampling)
        return;
    SweeperTotals totals = sweeper_stop(sampling->sweeper, &sampling->looks);
    take_looks(sampling, UINT64_MAX);
    tell_losses(sampling, &totals);
    free(sampling->subjects.items);
    buffer_free(&sampling->looks);
    free(sampling);
    *stopped = NULL;
}
