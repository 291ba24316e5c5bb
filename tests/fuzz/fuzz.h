// What the fuzz targets share. Each NAME_fuzz.c defines fuzz_one, and is linked with libFuzzer or
// with replay.c.
//
// Inputs name files, so a target can open none but those that it has offered. What it prints is
// thrown away.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

// Takes one input. A fault is whatever ends the process.
void fuzz_one(const uint8_t *bytes, size_t size);

// libFuzzer's entry point, which calls it.
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Makes `name`, a literal, the name of a file with these contents. Returns a descriptor of it,
// which stays open.
int fuzz_offer(const char *name, const void *bytes, size_t size);

// Runs a command with arguments that are separated by spaces.
void fuzz_run(int (*run)(char **arguments), const char *arguments);

// Ends the process unless the condition holds.
#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

// Reads every byte of a text, which may be NULL, so that ASan checks it.
void fuzz_touch(const char *text);
