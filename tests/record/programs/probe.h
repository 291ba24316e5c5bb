// What the test programs share.
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// A function that keeps its name and its frame.
#define SITE __attribute__((noipa))

// Ends the program with status 42 if it does not behave as it should.
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            dprintf(2, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition);                   \
            _exit(42);                                                                             \
        }                                                                                          \
    } while (0)

// Hides a block from the optimiser.
static inline void *use(void *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

static inline bool is(const char *text, const char *other) {
    return strcmp(text, other) == 0;
}

static inline void await_success(pid_t child) {
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
