// How a new program finds the arena. Its environment holds
//
//     HEAPTAPE_SESSION=+QUESTIONANSWER/tmp/heaptape-RANDOM
//
// The sign is '-' where the program was meant to have no such variable, so the agent removes it.
// The agent connects to that path, as an abstract socket or else as a file, and sends the question.
// The collector replies with the answer and the arena. So each knows that the other has the secret.
#pragma once

#include <stdint.h>

#define HELLO_VARIABLE "HEAPTAPE_SESSION"
#define HELLO_AGENT_NAME "libheaptape-agent.so"

enum {
    HELLO_SECRET_SIZE = 24,
    HELLO_QUESTION_AT = 1,
    HELLO_ANSWER_AT = HELLO_QUESTION_AT + HELLO_SECRET_SIZE,
    HELLO_PATH_AT = HELLO_ANSWER_AT + HELLO_SECRET_SIZE,
    HELLO_MAX_PATH = 100,
    HELLO_MAX_VALUE = HELLO_PATH_AT + HELLO_MAX_PATH
};

typedef struct {
    uint32_t version;
    char question[HELLO_SECRET_SIZE];
} HelloRequest;

// The arena comes along as a descriptor, unless `segment` names System V shared memory.
typedef struct {
    char answer[HELLO_SECRET_SIZE];
    uint32_t pid; // of the agent's process, as the collector sees it
    int32_t segment;
} HelloReply;
