// This process's part in the recording.
#pragma once

#include "base/compiler.h"
#include "wire/arena.h"
#include "wire/records.h"

#include <stdbool.h>

// The system zeroes this in the child of any kind of fork, so it has a page to itself.
typedef struct {
    // Changes whenever threads must look up from the fast path: after a fork, when a library is
    // unloaded, and when recording stops. 0 until the process has been introduced.
    _Alignas(4096) _Atomic uint32_t epoch;
    _Atomic uint32_t lock;
    uint32_t key;
    uint32_t pid;           // as this process sees it; 0 until something asks
    bool has_threads;       // the list of thread states is its own, and not its parent's
    _Atomic bool attaching; // a recorder is at work on one of its threads
} SessionProcess;

typedef struct {
    WireHeader *header;
    // A process can join one recording after another, and a thread may sleep through the change.
    _Atomic uint32_t generation; // counts them
    _Atomic uint32_t recording;  // the generation, or 0 while nothing records
    bool use_cycles, verify_stacks, record_mappings, record_io;
    uint64_t sample_interval;             // as in the header
    const volatile char *single_threaded; // nonzero while no second thread can exist
    _Atomic uint32_t last_epoch;
} Session;

extern MODULE_LOCAL SessionProcess session_process;
extern MODULE_LOCAL Session session;

// Starts recording into this arena.
void session_begin(WireHeader *header, const volatile char *single_threaded);
// Stops recording in this process and its future forks. The program runs on as if bare.
void session_end(void);
// Returns whether to go on recording, after a look at what the collector wants.
bool session_check(void);
// The same, after making sure that the collector is not stopped. It may wait for a second.
bool session_check_pulse(void);
// Ends the recording of all processes, since the collector does not keep up.
void session_abandon(void);
void session_advance_epoch(void);
// Tells the collector that events are missing. `loss` is a WIRE_LOSS value.
void session_note_loss(uint32_t loss);
void session_ring_doorbell(void);

uint64_t session_slow_stamp(void);

// For a session that has `use_cycles`.
static ALWAYS_INLINE uint64_t session_cycles(void) {
    // A bare rdtsc may run before the loads that precede it, and so stamp an event earlier
    // than another thread's event that caused it. Waiting for them costs 5 to 10 ns.
    uint32_t low, high;
    if (*session.single_threaded)
        __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    else
        __asm__ volatile("rdtscp" : "=a"(low), "=d"(high) : : "rcx", "memory");
    return (uint64_t)high << 32 | low;
}

static ALWAYS_INLINE uint64_t session_with_kind(uint64_t stamp, WireKind kind) {
    return (stamp & ~(uint64_t)WIRE_KIND_MASK) | kind;
}

static ALWAYS_INLINE uint64_t session_stamp(WireKind kind) {
    return session_with_kind(LIKELY(session.use_cycles) ? session_cycles() : session_slow_stamp(),
                             kind);
}
