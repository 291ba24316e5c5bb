// What the agent needs from the system. Nothing here touches the program's heap or errno.
#pragma once

#include "wire/arena.h"
#include "wire/records.h"

#include <stdbool.h>
#include <stddef.h>

// Zeroed private memory, or NULL. It is never given back.
void *system_allocate(size_t size);

// Maps the first `size` bytes of a ring, or returns NULL.
WireRing *system_map_ring(uint32_t index, size_t size);
// Returns the ring at a new address, or NULL and leaves it as it was.
WireRing *system_grow_ring(WireRing *ring, uint32_t index, size_t size, size_t new_size);
void system_unmap_ring(WireRing *ring, size_t size);

// Nanoseconds on the clock behind WIRE_CLOCK_MONOTONIC.
uint64_t system_now(void);
// Sleeps while `*word` is `value`, for at most this long. May return early.
void system_wait(_Atomic uint32_t *word, uint32_t value, uint32_t microseconds);
void system_wake(_Atomic uint32_t *word);
bool system_collector_died(const WireHeader *header);

// Keeps signal handlers off this thread until the result is passed back.
uint64_t system_block_signals(void);
void system_restore_signals(uint64_t blocked);

// Describes this process, which has not recorded before. Returns false if it is not to record.
// `text` is the text of its WIRE_PROCESS message.
bool system_describe_process(WireProcess *process, const char **text, size_t *text_size);
// Sends what else the collector must know of a new process, before any of its events.
struct AgentThread;
void system_introduce_process(struct AgentThread *thread);

// Lets the calling thread, whose state this is, report the overflow of its stack.
void system_prepare_for_crash(struct AgentThread *thread);

uint32_t system_thread_id(void);
bool system_thread_alive(uint32_t tid);
// Returns the length of the name.
size_t system_thread_name(char name[64]);

// Whether the page that holds `address` can be read.
bool system_readable(uintptr_t address);
// For TARGET_GUESSES_FRAMES: an address above all frames of the stack that the calling thread was
// started on, and in its mapping.
uintptr_t system_stack_top(void);
