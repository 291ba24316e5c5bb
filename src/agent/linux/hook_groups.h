// Inline hooks that take effect together or not at all. With only a part of an allocator hooked,
// blocks that were freed would show as leaks.
//
// Calls must not overlap: they come from startup, or from the one recorder that may be attaching.
#pragma once

#include "agent/calls.h"
#include "agent/inline/hook.h"
#include "wire/linux/attach.h"

typedef struct {
    const char *name;
    CodeRange code;
    uintptr_t replacement;
    uintptr_t *original; // receives what the replacement is to call
    InlineHook hook;
} GroupMember;

typedef enum {
    GROUP_NEW,
    GROUP_PREPARED,
    GROUP_HALF_DONE,
    GROUP_IN_EFFECT,
    GROUP_REFUSED
} GroupState;

// Set the first three members. It must never move.
typedef struct HookGroup {
    GroupMember *members; // those that release memory first, since they take effect in order
    size_t count;
    WireBlindSpot spot; // what to report if it is refused
    GroupState state;
    char complaint[192];
    struct HookGroup *next_waiting;
} HookGroup;

// Call it for each recording that needs the group. The group takes effect, or the collector hears
// why not, or it waits for a pause. `alone` says that the process has no other thread.
void hook_groups_apply(HookGroup *group, bool alone);

// Lists what the waiting groups are to overwrite, and returns how many ranges that is.
uint32_t hook_groups_list_hazards(AttachRange hazards[ATTACH_MOST_HAZARDS]);
// Ends their wait. Without a pause they are reported, and the next attach tries again.
void hook_groups_finish(bool paused);
// Drops a wait that an earlier recorder has left unfinished.
void hook_groups_begin(void);
