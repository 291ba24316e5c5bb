// What the programs that test the recorder share.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

// A function that keeps its name and its frame.
#define SITE __attribute__((noipa))

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                \
            ExitProcess(99);                                                                       \
        }                                                                                          \
    } while (0)

static inline void *held(void *block) {
    REQUIRE(block);
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

static inline int same(const char *text, const char *other) {
    return strcmp(text, other) == 0;
}

static inline void join_thread(HANDLE thread) {
    REQUIRE(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0 && CloseHandle(thread));
}
