// Has a running process of the caller's own width load the agent and join. heaptape.exe does this
// for 64-bit processes, and its 32-bit helper for the others.
#pragma once

#include <windows.h>

// Other outcomes are the system's error codes.
enum {
    SUMMON_ANSWERED = 0,
    SUMMON_NOT_READY = 0x20000001, // it has not loaded kernel32
    SUMMON_NOT_LOADED,
    SUMMON_NO_ANSWER // a thread is still under way there
};

// `their_path` and `their_welcome` lie in the process.
DWORD summon_agent(HANDLE process, const wchar_t *path, void *their_path, void *their_welcome);
