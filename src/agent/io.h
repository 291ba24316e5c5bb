// Sends file and socket calls, and remembers what descriptors lead to. See wire/io.h.
#pragma once

#include "agent/thread.h"

enum {
    // A bit of a key: calls on that socket may each have an address of their own.
    IO_KEY_TAKES_ADDRESSES = 1
};

// Call it before any hook is in place. Returns false if there is no memory.
bool io_prepare(void);

// The key that was remembered for the descriptor in this recording with this `identity`, or 0. An
// identity is whatever shows that a descriptor still leads where it did. None of these takes a
// lock.
uint64_t io_recall(uintptr_t descriptor, uint64_t identity);
void io_remember(uintptr_t descriptor, uint64_t identity, uint64_t key);
void io_forget(uintptr_t descriptor);
void io_forget_range(uintptr_t first, uintptr_t last);

static inline uint64_t io_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

// These are for a thread that has been entered.
// Clears `thread->description`, and returns it to be filled in.
IoDescription *io_begin_description(AgentThread *thread);
// Sends it, and returns its key.
uint64_t io_send_description(AgentThread *thread);
// `frame` is as for events_allocate.
void io_send_stack(AgentThread *thread, const uintptr_t *frame);
// `peer` may be NULL.
void io_send_call(AgentThread *thread, const WireCall *call, const WireAddress *peer);
void io_send_blind_spot(AgentThread *thread, WireBlindSpot spot, const char *cause);

// Adds to the description's name, as far as there is room.
void io_append(IoDescription *description, const char *text);
void io_append_number(IoDescription *description, uint64_t number);
