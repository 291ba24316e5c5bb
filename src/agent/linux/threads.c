// Follows the names of threads, which may be gone before the collector could look, and stops
// before a thread shuts itself off from what the agent needs.
#include "agent/linux/dynamic.h"
#include "agent/linux/hooks.h"
#include "agent/linux/sandbox.h"
#include "agent/linux/startup.h"
#include "agent/system.h"

#include <pthread.h>
#include <stdarg.h>
#include <sys/prctl.h>

static __typeof__(pthread_setname_np) *next_set_name;
static __typeof__(pthread_getcpuclockid) *thread_clock;
static __typeof__(prctl) *next_prctl;

void hooks_resolve_threads(void) {
    DYNAMIC_SET(next_set_name, dynamic_next("pthread_setname_np"));
    DYNAMIC_SET(thread_clock, dynamic_in_libc("pthread_getcpuclockid"));
    DYNAMIC_SET(next_prctl, dynamic_next("prctl"));
}

static void send_name(uint32_t tid, const char *name) {
    WireThread message = {.tid = tid};
    // A process that has not recorded yet will read its threads' names when it does.
    if (session_process.key != 0)
        thread_send(WIRE_THREAD_NAME, &message, sizeof message, name);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

AGENT_EXPORT int pthread_setname_np(pthread_t thread, const char *name) {
    startup_ensure();
    // A thread's clock is named after its id. Ask first: afterwards the thread may be gone.
    clockid_t clock;
    bool known = thread_clock && thread_clock(thread, &clock) == 0;
    int failure = next_set_name(thread, name);
    if (known && !failure)
        send_name((uint32_t) ~(clock >> 3), name);
    return failure;
}

AGENT_EXPORT int prctl(int option, ...) {
    startup_ensure();
    va_list rest;
    va_start(rest, option);
    unsigned long values[4];
    for (size_t index = 0; index < COUNT_OF(values); index++)
        values[index] = va_arg(rest, unsigned long);
    va_end(rest);
    sandbox_before_prctl(option, values[0], values[1]);
    int result = next_prctl(option, values[0], values[1], values[2], values[3]);
    if (result == 0 && option == PR_SET_NAME && session.recording) {
        char name[64];
        system_thread_name(name);
        send_name(system_thread_id(), name);
    }
    return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
