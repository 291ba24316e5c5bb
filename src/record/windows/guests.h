// The processes that the recording has put an agent into, or is trying to. Each attempt on a
// running process has a thread of its own, since the agent needs the collector's rounds.
#pragma once

#include "record/recorder.h"
#include "record/windows/target.h"
#include "wire/windows/welcome.h"

typedef enum {
    GUEST_STARTING, // was created suspended, and waits for heaptape
    GUEST_CHOSEN,   // by its id; a refusal ends the recording
    GUEST_FOUND     // by its name
} GuestKind;

// Set the first member.
typedef struct {
    Recorder *recorder;
    ARRAY_OF(struct Guest *) all;
    uint64_t next_pruning;
} Guests;

// Does nothing for a process that is a guest already.
bool guests_invite(Guests *guests, uint32_t pid, GuestKind kind, Error *error);
// A SpawnHandler.
bool guests_invite_child(void *guests, uint32_t pid);

// Takes the outcomes of attempts. Fails if a chosen process has refused; any other is a gap.
bool guests_advance(Guests *guests, Error *error);
bool guests_are_joining(const Guests *guests);
bool guests_are_running(const Guests *guests);

// Leaves attempts that are under way to themselves.
void guests_free(Guests *guests);
