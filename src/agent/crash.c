#include "agent/crash.h"

#include "agent/system.h"
#include "agent/thread.h"

#include <string.h>

// Waits are counted in naps, since a dump stops the clock for this thread.
enum {
    NAP = 5000, // microseconds
    NAPS_FOR_LOCK = 100,
    NAPS_OF_SILENCE = 600,
    MOST_NAPS = 120000,
    MESSAGE_WORDS = 32
};

bool crash_is_wanted(void) {
    return session_check() && session.header->crash_dumper != 0;
}

// The crashed thread itself may hold it, after a stack overflow.
static bool lock_comes_free(void) {
    static _Atomic uint32_t never_woken; // a wait on the lock would take another thread's wake-up
    for (int naps = 0; naps < NAPS_FOR_LOCK; naps++) {
        if (session_process.lock == 0)
            return true;
        system_wait(&never_woken, 0, NAP);
    }
    return false;
}

static void await_answer(_Atomic uint32_t *answer) {
    uint32_t heartbeat = 0;
    for (int naps = 0, silent = 0;
         *answer == 0 && naps < MOST_NAPS && silent < NAPS_OF_SILENCE && session_check(); naps++) {
        system_wait(answer, 0, NAP);
        uint32_t beat = session.header->heartbeat;
        silent = beat == heartbeat ? silent + 1 : 0;
        heartbeat = beat;
    }
}

void crash_report(WireCrash *crash, const char *name) {
    AgentThread *thread = lock_comes_free() ? thread_enter() : NULL;
    if (!thread)
        return;
    // The ring moves when it grows.
    if (ring_reserve(&thread->ring, MESSAGE_WORDS)) {
        _Atomic uint32_t *answer = &thread->ring.shared->answer;
        *answer = 0;
        crash->answer = (uintptr_t)answer;
        ring_send(&thread->ring, WIRE_CRASH, crash, sizeof *crash, name, strlen(name));
        session_ring_doorbell();
        await_answer(answer);
    }
    thread_leave(thread);
}
