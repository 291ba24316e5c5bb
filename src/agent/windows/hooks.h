// Puts the agent's hooks into the system's functions, a group at a time: all of it or nothing.
#pragma once

#include "agent/inline/hook.h"
#include "agent/target.h"

// In a replacement: the address that the system's function would have returned to.
#define CALLER ((uintptr_t)__builtin_return_address(0))

typedef struct {
    const wchar_t *module;
    const char *name;
    uintptr_t replacement;
    void *original; // a pointer to a function, which is set to one that does what the system's did
    bool optional;  // older systems lack it
    InlineHook hook;
} SystemHook;

enum {
    HOOKS_CAUSE_ROOM = 160
};

typedef struct {
    SystemHook *members;
    size_t count;
    uintptr_t base; // if set, the module of all members, which need not be initialised yet
    bool installed;
    char cause[HOOKS_CAUSE_ROOM]; // why not
} SystemHooks;

extern SystemHooks heap_hooks, mapping_hooks, child_hooks, thread_name_hooks, file_hooks;

// Call it with the loader's lock, which keeps new threads from getting far. It may stop all other
// threads for a moment. Does nothing for a group that is installed.
bool hooks_install(SystemHooks *group);
