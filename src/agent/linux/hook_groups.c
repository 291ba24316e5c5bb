#include "agent/linux/hook_groups.h"

static HookGroup *waiting;

static void refuse(HookGroup *group, const GroupMember *member, InlineRefusal refusal) {
    const char *parts[] = {member->name, " cannot be hooked, since ", inline_explain(refusal)};
    size_t length = 0;
    for (size_t index = 0; index < COUNT_OF(parts); index++)
        for (const char *text = parts[index]; *text && length + 1 < sizeof group->complaint;)
            group->complaint[length++] = *text++;
    group->complaint[length] = '\0';
    group->state = GROUP_REFUSED;
}

static void prepare(HookGroup *group, bool alone) {
    for (GroupMember *member = group->members; member < group->members + group->count; member++) {
        InlineRefusal refusal = inline_prepare(&member->hook, member->code.start, member->code.size,
                                               member->replacement, alone);
        if (refusal != INLINE_READY) {
            refuse(group, member, refusal);
            return;
        }
        *member->original = member->hook.original;
    }
    group->state = GROUP_PREPARED;
}

static bool needs_pause(const HookGroup *group) {
    for (size_t index = 0; index < group->count; index++)
        if (group->members[index].hook.needs_pause)
            return true;
    return false;
}

static void commit(HookGroup *group) {
    group->state = GROUP_HALF_DONE;
    for (GroupMember *member = group->members; member < group->members + group->count; member++) {
        InlineRefusal refusal = inline_commit(&member->hook);
        if (refusal != INLINE_READY) {
            refuse(group, member, refusal);
            return;
        }
    }
    group->state = GROUP_IN_EFFECT;
}

static void report(const HookGroup *group) {
    if (group->state != GROUP_IN_EFFECT)
        thread_send_blind_spot(
            group->spot, group->state == GROUP_REFUSED ? group->complaint
                         : group->state == GROUP_HALF_DONE
                             ? "it was forked while its parent was being hooked"
                             : "its threads could not all be paused to put the hooks in place");
}

void hook_groups_begin(void) {
    waiting = NULL;
}

void hook_groups_apply(HookGroup *group, bool alone) {
    if (group->state == GROUP_NEW)
        prepare(group, alone);
    if (group->state == GROUP_PREPARED && needs_pause(group)) {
        group->next_waiting = waiting;
        waiting = group;
        return;
    }
    if (group->state == GROUP_PREPARED)
        commit(group);
    report(group);
}

uint32_t hook_groups_list_hazards(AttachRange hazards[ATTACH_MOST_HAZARDS]) {
    uint32_t count = 0;
    for (const HookGroup *group = waiting; group; group = group->next_waiting) {
        for (size_t index = 0; index < group->count && count < ATTACH_MOST_HAZARDS; index++) {
            const InlineHook *hook = &group->members[index].hook;
            if (hook->needs_pause)
                hazards[count++] =
                    (AttachRange){inline_hazard_start(hook), inline_hazard_size(hook)};
        }
    }
    return count;
}

void hook_groups_finish(bool paused) {
    for (; waiting; waiting = waiting->next_waiting) {
        if (paused)
            commit(waiting);
        report(waiting);
    }
}
