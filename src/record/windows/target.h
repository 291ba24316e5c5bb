// A process that is to get an agent.
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <windows.h>

typedef struct {
    uint32_t pid;
    HANDLE process;
    bool is_32_bit;
    char name[256];
} Target;

// Refuses, without touching the process, what is known to fail. Call target_close either way.
bool target_open(Target *target, uint32_t pid, Error *error);
void target_close(Target *target);

// These two say "cannot record PID (NAME): ", and return false.
PRINTF_LIKE(3, 4) bool target_refuse(const Target *target, Error *error, const char *format, ...);
bool target_fail(const Target *target, const char *step, DWORD code, Error *error);

bool target_has_ended(const Target *target);
// Whether its loader has begun. In a process that was created suspended, it has not.
bool target_has_started(const Target *target);
// Where its executable lies, or 0.
uint64_t target_image_base(const Target *target);
// Whether its user, as far as its sandbox goes, may load that file.
bool target_can_load(const Target *target, const wchar_t *path);

bool target_read(const Target *target, uint64_t address, void *bytes, size_t size);
bool target_write(const Target *target, uint64_t address, const void *bytes, size_t size);
