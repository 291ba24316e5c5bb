#include "agent/thread.h"

#include "agent/system.h"

#include <string.h>

enum {
    MOST_PROBES = 8,     // system calls that a new thread spends looking for a dead one
    MOST_PER_THREAD = 16 // states that signal handlers may find in use, or jump out of
};

enum {
    UNLOCKED,
    LOCKED,
    WANTED,
    LONGEST_WAIT = 1000000 // microseconds
};

// Guarded by the process's lock.
static AgentThread *threads, *probe;
static uint32_t nearest_key; // of this process, or of its nearest ancestor that recorded

static _Atomic uint32_t blind_spots;

static void lock(void) {
    uint32_t state = UNLOCKED;
    if (atomic_compare_exchange_strong(&session_process.lock, &state, LOCKED))
        return;
    while (atomic_exchange(&session_process.lock, WANTED) != UNLOCKED)
        system_wait(&session_process.lock, WANTED, LONGEST_WAIT);
}

static void unlock(void) {
    if (atomic_exchange(&session_process.lock, UNLOCKED) == WANTED)
        system_wake(&session_process.lock);
}

static AgentThread *find_dead(void) {
    // Thread-local storage is reused only after its thread has ended. The caller's own state from
    // an earlier recording serves too, unless a signal has interrupted its use.
    for (AgentThread *thread = threads; thread; thread = thread->next)
        if (thread->tid == 0 || (thread->place == &thread_local_state &&
                                 (!thread->busy || thread->tid != system_thread_id())))
            return thread;
    const AgentThread *first = NULL;
    for (int count = 0; threads && count < MOST_PROBES; count++) {
        probe = probe && probe->next ? probe->next : threads;
        if (probe == first)
            break;
        first = first ? first : probe;
        if (!system_thread_alive(probe->tid))
            return probe;
    }
    return NULL;
}

static AgentThread *create(void) {
    AgentThread *thread = system_allocate(sizeof *thread);
    if (!thread) {
        session_note_loss(WIRE_LOSS_NO_MEMORY);
        return NULL;
    }
    thread->next = threads;
    threads = thread;
    return thread;
}

static AgentThread *claim(AgentThread *thread) {
    if (thread && !ring_is_current(&thread->ring))
        ring_forget(&thread->ring);
    if (!thread || (!thread->ring.shared && !ring_open(&thread->ring)))
        return NULL;
    thread->tid = system_thread_id();
    thread->place = &thread_local_state;
    thread->busy = false;
    thread->heap = 0;
    unwinder_reset(&thread->unwinder);
    return thread;
}

static void introduce_thread(AgentThread *thread, bool again) {
    char name[64];
    size_t length = system_thread_name(name);
    WireThread message = {nearest_key, thread->tid, again};
    ring_send(&thread->ring, WIRE_THREAD, &message, sizeof message, name, length);
    if (!again)
        system_prepare_for_crash(thread);
}

static AgentThread *claim_first(void) {
    AgentThread *dead = find_dead();
    return claim(dead ? dead : create());
}

static AgentThread *start_process(void) {
    for (AgentThread *thread = threads; thread && !session_process.has_threads;
         thread = thread->next) {
        ring_forget(&thread->ring);
        thread->tid = 0;
        thread->signal_stack = NULL; // the thread that has forked still uses one of them
    }
    session_process.has_threads = true;
    WireProcess process = {.forked_from = nearest_key};
    const char *text;
    size_t text_size;
    AgentThread *thread =
        system_describe_process(&process, &text, &text_size) ? claim_first() : NULL;
    if (!thread) {
        session_end();
        return NULL;
    }
    nearest_key = process.key = ++session.header->last_process;
    ring_send(&thread->ring, WIRE_PROCESS, &process, sizeof process, text, text_size);
    introduce_thread(thread, false);
    system_introduce_process(thread);
    session_process.key = process.key;
    session_advance_epoch();
    return thread;
}

static AgentThread *start_thread(AgentThread *thread, bool again) {
    if (thread)
        introduce_thread(thread, again);
    else
        session_end();
    return thread;
}

// A signal handler has interrupted the agent. It records through a ring of its own.
static AgentThread *find_spare(void) {
    int count = 0;
    for (AgentThread *thread = threads; thread; thread = thread->next) {
        if (thread->place != &thread_local_state || thread->tid != thread_local_state.thread->tid)
            continue;
        if (!thread->busy)
            return ring_is_current(&thread->ring) ? thread : start_thread(claim(thread), true);
        count++;
    }
    if (count < MOST_PER_THREAD)
        return start_thread(claim(create()), true);
    session_note_loss(WIRE_LOSS_INTERRUPTED);
    return NULL;
}

static bool has_own_state(void) {
    return session_process.key != 0 && thread_local_state.process == session_process.key &&
           thread_local_state.generation == session.generation;
}

static void choose_state(void) {
    uint64_t blocked = system_block_signals();
    lock();
    AgentThread *thread = NULL;
    if (session_check())
        thread = session_process.key == 0 ? start_process()
                 : has_own_state()        ? find_spare()
                                          : start_thread(claim_first(), false);
    if (thread) {
        thread_local_state.thread = thread;
        thread_local_state.process = session_process.key;
        thread_local_state.generation = session.generation;
    }
    unlock();
    system_restore_signals(blocked);
}

AgentThread *thread_enter_slowly(void) {
    if (!session.recording)
        return NULL;
    if (!has_own_state() || thread_local_state.thread->busy)
        choose_state();
    uint32_t epoch = session_process.epoch;
    AgentThread *thread = thread_local_state.thread;
    if (!session.recording || !has_own_state() || thread->busy)
        return NULL;
    thread->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    thread_local_state.epoch = epoch;
    unwinder_forget_stack(&thread->unwinder);
    return thread;
}

bool thread_join_recording(WireHeader *header, const volatile char *single_threaded) {
    lock();
    nearest_key = session_process.key = 0;
    session_begin(header, single_threaded);
    unlock();
    AgentThread *thread = thread_enter_slowly();
    if (thread)
        thread_leave(thread);
    return thread != NULL;
}

void thread_send(WireMessage type, const void *body, size_t body_size, const char *text) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    ring_send(&thread->ring, type, body, body_size, text, strlen(text));
    thread_leave(thread);
}

void thread_send_blind_spot(WireBlindSpot spot, const char *cause) {
    thread_send(WIRE_BLIND_SPOT, &(uint32_t){spot}, sizeof(uint32_t), cause);
}

void thread_report_blind_spot(WireBlindSpot spot) {
    if (!(atomic_fetch_or(&blind_spots, 1U << spot) & 1U << spot))
        thread_send_blind_spot(spot, "");
}

void thread_repeat_blind_spots(void) {
    for (uint32_t spot = 0; spot < WIRE_BLIND_SPOTS; spot++)
        if (blind_spots & 1U << spot)
            thread_send_blind_spot(spot, "");
}
