// The two ways to get an agent into a process: see wire/windows/welcome.h.
#pragma once

#include "os/windows/wide.h"
#include "record/windows/target.h"
#include "wire/windows/welcome.h"

#define INJECT_AGENT_64 L"heaptape-agent64.dll"
#define INJECT_AGENT_32 L"heaptape-agent32.dll"
#define INJECT_HELPER L"heaptape-attach32.exe"

// Fails if one of the three is missing.
bool inject_check_files(Error *error);

static inline wchar_t *inject_agent_path(const Target *target) {
    return wide_path_beside_program(target->is_32_bit ? INJECT_AGENT_32 : INJECT_AGENT_64);
}

// For a process that has not started. Returns false, and leaves it as it was, wherever a further
// import might keep it from starting or would be ignored.
bool inject_import(const Target *target, const Welcome *welcome);

// For one that has. Returns once the agent has answered. On failure the welcome's handles are
// closed, unless an agent may yet use them.
bool inject_thread(const Target *target, const Welcome *welcome, Error *error);
