#include "record/windows/sampling/sweeper.h"

#include "os/windows/handles.h"
#include "record/windows/sampling/glance.h"
#include "wire/windows/clock.h"

#include <tlhelp32.h>

enum {
    MOST_QUEUED = 64 << 20,    // bytes
    LISTING_PAUSE = 10000000,  // nanoseconds, like the last two
    LISTING_SHARE = 20,        // a list of threads is one of the whole system, and so costly
    HIGH_RESOLUTION_TIMER = 2, // since Windows 10 1803
    LONGEST_END = 1000000000,  // of a thread
    LONGEST_REST = 100000000,
    LONGEST_STEP = 5000 // milliseconds
};

struct Sweeper {
    HANDLE thread, timer, stop;
    GuardNote *note;
    uint64_t interval, random, next_listing;
    bool wants_waits;
    SweeperTotals totals;
    ARRAY_OF(Subject *) subjects;
    Glance glance;
    RemoteStack stack;
    _Atomic uint64_t steps; // threads looked at or ended

    SRWLOCK lock;
    ARRAY_OF(Subject *) arrivals;
    Buffer looks;
};

static uint64_t read_time(HANDLE process, uint64_t *created) {
    FILETIME creation, end, kernel, user;
    if (!GetProcessTimes(process, &creation, &end, &kernel, &user))
        return *created = 0;
    *created = handles_ticks(creation);
    return (handles_ticks(kernel) + handles_ticks(user)) * 100;
}

// Wine answers for the caller, whichever process is named.
uint64_t sweeper_process_time(HANDLE process, uint64_t *created) {
    uint64_t before = read_time(GetCurrentProcess(), created), time = read_time(process, created);
    return time >= before && time <= read_time(GetCurrentProcess(), &(uint64_t){0}) ? 0 : time;
}

// Its frames follow it. An end always finds room.
static void send_look(Sweeper *sweeper, const Look *look) {
    AcquireSRWLockExclusive(&sweeper->lock);
    if (sweeper->looks.size < MOST_QUEUED || look->kind >= LOOK_THREAD_ENDS)
        buffer_put(&sweeper->looks, look, sizeof *look + look->depth * sizeof(uint64_t));
    else
        sweeper->totals.lost++;
    ReleaseSRWLockExclusive(&sweeper->lock);
}

static void end_thread(Sweeper *sweeper, Subject *subject, size_t index, const Look *look) {
    sweeper->steps++;
    subject->cpu_of_ended += look->cpu;
    map_remove(&subject->tids, look->thread->tid);
    subject->threads.items[index] = subject->threads.items[--subject->threads.count];
    send_look(sweeper, look);
}

static void end_subject(Sweeper *sweeper, size_t index) {
    Subject *subject = sweeper->subjects.items[index];
    uint64_t cpu = sweeper_process_time(subject->remote.process, &(uint64_t){0});
    while (subject->threads.count > 0) {
        Look look = glance_end(subject, subject->threads.items[0]);
        end_thread(sweeper, subject, 0, &look);
    }
    remote_forget(&subject->remote);
    free(subject->threads.items);
    map_free(&subject->tids);
    sweeper->subjects.items[index] = sweeper->subjects.items[--sweeper->subjects.count];
    send_look(sweeper, &(Look){LOOK_PROCESS_ENDS, .subject = subject,
                               .cpu = cpu - MIN_OF(cpu, subject->cpu_before)});
}

static void add_thread(Sweeper *sweeper, Subject *subject, uint32_t tid) {
    SubjectThread *thread = glance_open(subject, tid);
    bool is_refused = !thread && GetLastError() == ERROR_ACCESS_DENIED;
    if (thread)
        ARRAY_PUSH(subject->threads, thread);
    if (thread || is_refused)
        map_set(&subject->tids, tid, 1);
    sweeper->totals.refused += is_refused;
}

static void list_threads(Sweeper *sweeper) {
    uint64_t start = wire_nanoseconds();
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    for (bool more = Thread32First(list, &entry); more; more = Thread32Next(list, &entry)) {
        for (size_t index = 0; index < sweeper->subjects.count; index++) {
            Subject *subject = sweeper->subjects.items[index];
            if (subject->pid == entry.th32OwnerProcessID &&
                map_get(&subject->tids, entry.th32ThreadID) == 0)
                add_thread(sweeper, subject, entry.th32ThreadID);
        }
    }
    if (list != INVALID_HANDLE_VALUE)
        CloseHandle(list);
    uint64_t end = wire_nanoseconds(), most = 50 * (uint64_t)LISTING_PAUSE;
    sweeper->next_listing =
        end + MIN_OF(MAX_OF(LISTING_PAUSE, LISTING_SHARE * (end - start)), most);
    sweeper->totals.listings++;
}

static void take_arrivals(Sweeper *sweeper) {
    AcquireSRWLockExclusive(&sweeper->lock);
    for (size_t index = 0; index < sweeper->arrivals.count; index++) {
        remote_init(&sweeper->arrivals.items[index]->remote, &sweeper->stack);
        ARRAY_PUSH(sweeper->subjects, sweeper->arrivals.items[index]);
        sweeper->next_listing = 0;
    }
    sweeper->arrivals.count = 0;
    ReleaseSRWLockExclusive(&sweeper->lock);
}

// A thread cannot be looked at while it ends. Failures count once it is plain that it did not.
static void sweep_subject(Sweeper *sweeper, Subject *subject) {
    if (atomic_exchange(&subject->has_changed, false))
        remote_forget(&subject->remote);
    const Look *look = &sweeper->glance.look;
    for (size_t index = subject->threads.count; index-- > 0;) {
        SubjectThread *thread = subject->threads.items[index];
        GlanceOutcome outcome =
            glance_take(subject, thread, sweeper->wants_waits, sweeper->note, &sweeper->glance);
        sweeper->steps++;
        if (outcome == GLANCE_FAILED && thread->failures++ == 0)
            thread->failing_since = wire_nanoseconds();
        bool has_ended = outcome == GLANCE_MADE && look->kind == LOOK_THREAD_ENDS;
        if (thread->failures > 0 && ((outcome == GLANCE_MADE && !has_ended) ||
                                     wire_nanoseconds() - thread->failing_since > LONGEST_END)) {
            sweeper->totals.lost += thread->failures;
            thread->failures = 0;
        }
        if (has_ended)
            end_thread(sweeper, subject, index, look);
        else if (outcome == GLANCE_MADE)
            send_look(sweeper, look);
    }
}

static void sweep(Sweeper *sweeper) {
    if (wire_nanoseconds() >= sweeper->next_listing)
        list_threads(sweeper);
    for (size_t index = sweeper->subjects.count; index-- > 0;) {
        Subject *subject = sweeper->subjects.items[index];
        if (WaitForSingleObject(subject->remote.process, 0) == WAIT_OBJECT_0)
            end_subject(sweeper, index);
        else
            sweep_subject(sweeper, subject);
    }
}

// Uneven, so as not to keep step with the program, and at least as long as the sweep took.
// Returns false once it is time to stop.
static bool rest(Sweeper *sweeper, uint64_t worked) {
    sweeper->random = sweeper->random * 6364136223846793005U + 1442695040888963407U;
    uint64_t interval =
        sweeper->interval * 3 / 4 + (sweeper->random >> 32) % (sweeper->interval / 2);
    uint64_t pause = MAX_OF(interval - MIN_OF(worked, interval), MIN_OF(worked, LONGEST_REST));
    if (sweeper->subjects.count == 0)
        pause = LISTING_PAUSE / 4;
    LARGE_INTEGER due = {.QuadPart = -(int64_t)(pause / 100 + 1)};
    HANDLE signals[] = {sweeper->stop, sweeper->timer};
    return SetWaitableTimer(sweeper->timer, &due, 0, NULL, NULL, FALSE) &&
           WaitForMultipleObjects(2, signals, FALSE, INFINITE) == WAIT_OBJECT_0 + 1;
}

// At a low priority it might be put aside while it holds a thread.
static DWORD WINAPI run(void *argument) {
    Sweeper *sweeper = argument;
    SweeperTotals *totals = &sweeper->totals;
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    for (bool goes_on = true; goes_on;) {
        take_arrivals(sweeper);
        uint64_t start = wire_nanoseconds();
        bool has_work = sweeper->subjects.count > 0;
        if (has_work)
            sweep(sweeper);
        goes_on = rest(sweeper, wire_nanoseconds() - start);
        uint64_t gap = has_work ? wire_nanoseconds() - start : 0;
        totals->sweeps += has_work;
        totals->time += gap;
        totals->longest_gap = MAX_OF(totals->longest_gap, gap);
    }
    take_arrivals(sweeper);
    while (sweeper->subjects.count > 0)
        end_subject(sweeper, 0);
    return 0;
}

static void free_sweeper(Sweeper *sweeper) {
    HANDLE handles[] = {sweeper->thread, sweeper->timer, sweeper->stop};
    for (size_t index = 0; index < COUNT_OF(handles); index++)
        if (handles[index])
            CloseHandle(handles[index]);
    free(sweeper->subjects.items);
    free(sweeper->arrivals.items);
    buffer_free(&sweeper->looks);
    free(sweeper);
}

Sweeper *sweeper_start(uint32_t rate, bool wants_waits, Error *error) {
    GuardNote *note = guard_start(error);
    if (!note)
        return NULL;
    Sweeper *sweeper = memory_zeroed(1, sizeof *sweeper);
    sweeper->note = note;
    sweeper->interval = 1000000000 / rate;
    sweeper->wants_waits = wants_waits;
    sweeper->stop = CreateEventW(NULL, TRUE, FALSE, NULL);
    sweeper->timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION_TIMER, TIMER_ALL_ACCESS);
    if (!sweeper->timer)
        sweeper->timer = CreateWaitableTimerW(NULL, FALSE, NULL);
    if (sweeper->stop && sweeper->timer)
        sweeper->thread = CreateThread(NULL, 0, run, sweeper, 0, NULL);
    if (sweeper->thread)
        return sweeper;
    error_set(error, "cannot start the thread that takes samples: error %lu.", GetLastError());
    free_sweeper(sweeper);
    return NULL;
}

void sweeper_add(Sweeper *sweeper, Subject *subject) {
    AcquireSRWLockExclusive(&sweeper->lock);
    ARRAY_PUSH(sweeper->arrivals, subject);
    ReleaseSRWLockExclusive(&sweeper->lock);
}

void sweeper_take(Sweeper *sweeper, Buffer *looks) {
    AcquireSRWLockExclusive(&sweeper->lock);
    if (sweeper->looks.size > 0)
        buffer_put(looks, sweeper->looks.bytes, sweeper->looks.size);
    sweeper->looks.size = 0;
    ReleaseSRWLockExclusive(&sweeper->lock);
}

// Registers and memory are asked for with no time limit, and the answer may never come.
static bool await_end(Sweeper *sweeper) {
    for (;;) {
        uint64_t steps = sweeper->steps;
        if (WaitForSingleObject(sweeper->thread, LONGEST_STEP) == WAIT_OBJECT_0)
            return true;
        if (sweeper->steps == steps)
            return false;
    }
}

SweeperTotals sweeper_stop(Sweeper *sweeper, Buffer *looks) {
    SetEvent(sweeper->stop);
    bool has_ended = await_end(sweeper);
    sweeper_take(sweeper, looks);
    SweeperTotals totals = sweeper->totals;
    totals.due = totals.time / sweeper->interval;
    totals.is_stuck = !has_ended;
    if (has_ended)
        free_sweeper(sweeper);
    return totals;
}
