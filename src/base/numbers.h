// Reads a long run of varints, many at a time, which takes a third of the instructions.
#pragma once

#include "base/buffer.h"

enum {
    NUMBERS_MOST_AT_ONCE = 1536,
    NUMBERS_SPARE = 64 // decoded beyond what was asked for
};

// Take numbers by moving `next`. Past the end of the bytes they are zeros.
typedef struct {
    const uint64_t *next, *end;
    Cursor input;
    size_t zeros; // that were made up
    uint64_t decoded[NUMBERS_MOST_AT_ONCE + NUMBERS_SPARE];
} Numbers;

void numbers_open(Numbers *numbers, Cursor input);

// Makes `count` numbers ready at `next`, and returns that.
const uint64_t *numbers_prepare(Numbers *numbers, size_t count);

// How many that are ready are real.
static inline size_t numbers_real(const Numbers *numbers) {
    size_t ready = (size_t)(numbers->end - numbers->next);
    return ready > numbers->zeros ? ready - numbers->zeros : 0;
}

// Whether exactly the numbers in the bytes were taken, and all were well formed.
static inline bool numbers_used_up(const Numbers *numbers) {
    return !numbers->input.failed && cursor_left(&numbers->input) == 0 &&
           (size_t)(numbers->end - numbers->next) == numbers->zeros;
}
