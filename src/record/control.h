// Lets other commands ask something of a running recording. Only its user, and root, may.
#pragma once

#include "base/error.h"
#include "wire/records.h"

#include <stddef.h>

typedef enum {
    CONTROL_MARK = 1
} ControlVerb;

typedef struct {
    uint32_t verb;
    uint32_t pid; // a recorded process, or the recorder itself
    char label[WIRE_MAX_LABEL + 1];
} ControlRequest;

typedef enum {
    CONTROL_DONE = 1,
    CONTROL_NOT_MINE, // this recording has no such process
    CONTROL_UNKNOWN   // verb
} ControlVerdict;

typedef struct {
    uint32_t verdict;
    uint64_t time; // since recording began
} ControlReply;

// Finds the recording that has the process, and waits for its answer.
bool control_ask(const ControlRequest *request, ControlReply *reply, Error *error);

typedef struct Control Control;
typedef ControlReply ControlHandler(void *context, const ControlRequest *request);

Control *control_open(Error *error);
void control_close(Control *control);

// Takes in what has been asked, without waiting. Call it before a round, and control_answer after
// it: an answer then follows every event that came before its request.
void control_listen(Control *control);
void control_answer(Control *control, ControlHandler *handle, void *context);
