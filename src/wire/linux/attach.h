// How a running process joins a recording. heaptape borrows one of its threads to load the agent,
// finds the AttachPoint through the entry address in the agent's ELF header, and calls `join`.
#pragma once

#include "wire/linux/hello.h"
#include "wire/linux/program.h"

enum {
    ATTACH_MOST_HAZARDS = 256
};

typedef enum {
    ATTACH_UNANSWERED,
    ATTACH_JOINED,
    ATTACH_TAKEN, // another heaptape records the process
    ATTACH_NO_ARENA,
    ATTACH_NO_RING
} AttachAnswer;

// It lies on the borrowed thread's stack. Each text ends with NUL.
typedef struct {
    uint32_t answer;
    uint32_t pid; // as the collector sees it
    // A socket on which a HelloReply waits, which needs no name that both sides can see. If it is
    // -1, the agent goes to the door.
    int32_t connection;
    char session[HELLO_MAX_VALUE];
    char agent_path[PROGRAM_MAX_PATH]; // for its children; empty if it cannot see the file
    char name[64];
    char command[WIRE_MAX_COMMAND];
} AttachRequest;

typedef struct {
    uint64_t start, size;
} AttachRange;

typedef struct {
    uint32_t version; // WIRE_VERSION; first in every version
    uint32_t ready;   // the hooks are in place
    void (*join)(AttachRequest *request);
    // If `join` leaves hazards, heaptape stops all other threads outside them, and calls this with
    // whether it has managed to.
    void (*finish)(uint64_t paused);
    uint32_t hazard_count;
    AttachRange hazards[ATTACH_MOST_HAZARDS];
} AttachPoint;
