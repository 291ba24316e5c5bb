// Lets other commands ask something of a running recording. Only its user, and root or an
// administrator, may.
#pragma once

#include "base/error.h"
#include "wire/records.h"

#include <stddef.h>

typedef enum {
    CONTROL_MARK = 1,
    CONTROL_FIND, // does nothing
    CONTROL_SNAPSHOT,
    CONTROL_SUMS, // a snapshot with one weighted block for each stack and lane
    CONTROL_SAVE,
    CONTROL_PATH // of the tape, which must be a file that grows
} ControlVerb;

typedef struct {
    uint32_t verb;
    uint32_t pid; // a recorded process, or the recorder itself
    char label[WIRE_MAX_LABEL + 1];
} ControlRequest;

typedef enum {
    CONTROL_DONE = 1,
    CONTROL_NOT_MINE, // this recording has no such process
    CONTROL_UNKNOWN,  // verb
    CONTROL_FAILED
} ControlVerdict;

typedef struct {
    uint32_t verdict;
    bool is_about_recorder; // and not about one of its processes
    uint64_t time;          // since recording began
    uint64_t bytes;         // live, in a file that was written
    uint64_t pause;         // for which that file held up the collector's rounds
    Error text;             // why it failed, or the path of a file that the recording has named
} ControlReply;

// Finds the recording that has the process, and waits for its answer. A tape is written to `file`,
// which is empty and stays the caller's, or with -1 beside the recording's output.
bool control_ask(const ControlRequest *request, int file, ControlReply *reply, Error *error);

// The way to one recording, for those who ask it again and again.
typedef struct {
    char name[64];
    uint32_t pid; // as in a request
} ControlLink;

// Also finds a recorder that has no process yet.
bool control_find(uint32_t pid, ControlLink *link, Error *error);
// As control_ask. The verdict is CONTROL_NOT_MINE once the process or the recording has ended.
bool control_ask_through(const ControlLink *link, ControlVerb verb, int file, ControlReply *reply,
                         Error *error);

typedef struct Control Control;
// Takes over the file, which may be -1, and must see to it that the asker gets a control_reply.
typedef void ControlHandler(void *context, const ControlRequest *request, int file, int asker);

Control *control_open(Error *error);
void control_close(Control *control);
// For the recorder's other threads.
ControlLink control_own_link(const Control *control);

// Takes in what has been asked, without waiting. Call it before a round, and control_answer after
// it: an answer then follows every event that came before its request.
void control_listen(Control *control);
void control_answer(Control *control, ControlHandler *handle, void *context);
// Works after control_close too.
void control_reply(int asker, const ControlReply *reply);
