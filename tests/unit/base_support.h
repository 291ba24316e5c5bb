// What most unit tests need: cmocka, repeatable random numbers and a scratch folder.
#pragma once

#include "base/compiler.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

// A linear congruential generator, with its weak low bits mixed. Any seed will do.
static inline uint64_t random_next(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*seed ^ (*seed >> 32)) * 0xd6e8feb86659fd93U;
    return mixed ^ (mixed >> 32);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit) {
    return random_next(seed) % limit;
}

// Every length up to `bits` is equally likely, so that both short and long encodings occur.
static inline uint64_t random_bits(uint64_t *seed, unsigned bits) {
    unsigned length = 1 + (unsigned)random_below(seed, bits);
    return random_next(seed) >> (64 - length);
}

static inline void file_write(const char *path, const void *bytes, size_t size) {
    remove(path);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

// A group's setup and teardown: its tests run in an empty folder of their own.
static inline int scratch_enter(void **state) {
    static char folder[4096];
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/heaptape-test-XXXXXX", parent ? parent : "/tmp");
    *state = mkdtemp(folder);
    return *state ? chdir(folder) : -1;
}

static inline int scratch_remove(const char *path, const struct stat *status, int kind,
                                 struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline int scratch_leave(void **state) {
    return nftw(*state, scratch_remove, 8, FTW_DEPTH | FTW_PHYS);
}
