// `environ` points at a copy with the variable at its end. Another thread may still be reading
// that copy after the call, so it is never unmapped, and is rewritten only with what is current.
#include "agent/linux/handover.h"

#include "agent/linux/startup.h"
#include "agent/system.h"
#include "wire/linux/syscall.h"

#include <string.h>
#include <unistd.h>

enum {
    NAP = 1000 // microseconds
};

static _Atomic uint32_t holder; // the id of a process, so that a forked child can take the lock

// Guarded by the lock.
static char entry[sizeof HANDOVER_VARIABLE + HELLO_MAX_VALUE + 1] = HANDOVER_VARIABLE "=";
static char **original, **copy;
static size_t room, calls;

static uint64_t lock(void) {
    uint64_t blocked = system_block_signals();
    uint32_t pid = (uint32_t)RAW(SYS_getpid, 0);
    while (atomic_exchange(&holder, pid) == pid)
        system_wait(&holder, pid, NAP);
    return blocked;
}

static void unlock(uint64_t blocked) {
    holder = 0;
    system_restore_signals(blocked);
}

static bool lend(void) {
    char **present = environ;
    size_t count = 0;
    for (; present && present[count]; count++)
        if (present[count] == entry)
            return true;
    // If the program has made the copy its own, it stays that.
    if (count + 2 > room || present == copy) {
        char **larger = system_allocate(2 * (count + 2) * sizeof *larger);
        if (!larger)
            return false;
        copy = larger;
        room = 2 * (count + 2);
    }
    copy[count + 1] = NULL;
    copy[count] = entry;
    for (size_t index = 0; index < count; index++)
        copy[index] = present[index];
    original = present;
    __atomic_store_n(&environ, copy, __ATOMIC_RELEASE);
    return true;
}

// A change that another thread has made in the meantime must stay, and the variable with it.
static void take_back(void) {
    if (environ != copy)
        return;
    size_t count = 0;
    for (; original && original[count]; count++)
        if (copy[count] != original[count])
            return;
    if (copy[count] == entry)
        environ = original;
}

bool handover_begin(void) {
    uint64_t blocked = lock();
    const char *value = startup_session_value();
    memcpy(entry + sizeof HANDOVER_VARIABLE, value, strlen(value) + 1);
    bool is_lent = lend();
    calls += is_lent;
    unlock(blocked);
    return is_lent;
}

void handover_end(void) {
    uint64_t blocked = lock();
    if (--calls == 0)
        take_back();
    unlock(blocked);
}
