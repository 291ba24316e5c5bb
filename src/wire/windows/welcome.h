// What heaptape writes into a process for its agent. The layout is the same in both widths.
//
// A process that has not yet started gets a new import table, with the agent first:
//
//     | Welcome | the agent's descriptor | the program's | end | thunks | the agent's path |
//                 ^ the program's import directory, until the agent restores it
//
// A running one loads the agent in a new thread, and passes the welcome to its only export.
#pragma once

#include <stdint.h>

#define WELCOME_MAGIC UINT64_C(0x6570617470616568)

enum {
    WELCOME_ORDINAL = 1,
    WELCOME_DIRECTORIES = 16
};

typedef enum {
    WELCOME_HEADER,   // a section with the WireHeader
    WELCOME_RINGS,    // a reserved section, in which ring N starts at N * WIRE_RING_SIZE
    WELCOME_DOORBELL, // an event that wakes the collector
    WELCOME_ROOM,     // a semaphore that wakes writers
    WELCOME_RECORDER, // the process
    WELCOME_HANDLES
} WelcomeHandle;

typedef enum {
    WELCOME_UNANSWERED,
    WELCOME_JOINED,
    WELCOME_TAKEN,
    WELCOME_OTHER_VERSION,
    WELCOME_NO_MEMORY,
    WELCOME_UNHOOKABLE // with a cause
} WelcomeAnswer;

typedef struct {
    uint32_t address, size;
} WelcomeDirectory;

// The first three members are the same in every version.
typedef struct {
    uint64_t magic;
    uint32_t version, answer;
    uint32_t handles[WELCOME_HANDLES]; // the agent's from the moment that it answers
    uint32_t recorder_id;
    WelcomeDirectory directories[WELCOME_DIRECTORIES]; // the program's own
    char cause[200];
} Welcome;
