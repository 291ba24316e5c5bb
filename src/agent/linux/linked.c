#include "agent/linux/linked.h"

#include "agent/inline/survey.h"
#include "agent/linux/hook_groups.h"
#include "agent/linux/linked_search.h"
#include "agent/linux/mapping_owners.h"
#include "agent/linux/modules.h"
#include "agent/linux/reach.h"

static LinkedSearch found;
static GroupMember members[LINKED_MOST_ENTRIES];
static HookGroup group = {members, .spot = WIRE_BLIND_UNHOOKED_ALLOCATOR};

void linked_find(void) {
    linked_search(modules_program(), &found);
}

bool linked_is_known(void) {
    return found.allocators != 0 && found.count > 0;
}

// A short jump to another entry point has no room for a hook, and needs none.
static bool only_forwards(const LinkedEntry *linked) {
    const uint8_t *code = (const uint8_t *)linked->code.start;
    Instruction instruction;
    if (linked->code.size != SHORT_JUMP_SIZE ||
        !decode_instruction(code, SHORT_JUMP_SIZE, true, &instruction) ||
        instruction.flow != FLOW_JUMP)
        return false;
    for (size_t index = 0; index < found.count; index++)
        if (found.entries[index].code.start == decode_target(code, &instruction))
            return true;
    return false;
}

static void add_member(const LinkedEntry *linked, CodeRange program) {
    // Whatever calls an entry point from the program while another runs is the allocator at work,
    // except under operator new, which calls the program's new_handler and may throw.
    Binding binding = {.target = {linked->code.start, linked->is_new ? linked->code : program},
                       .entry = linked->entry,
                       .visit_blocks = found.visit_blocks};
    uintptr_t thunk = bindings_add(&binding);
    if (thunk)
        members[group.count++] = (GroupMember){linked->entry->name, linked->code, thunk,
                                               .original = bindings_original(thunk)};
    else
        thread_report_blind_spot(WIRE_BLIND_REDIRECT);
}

void linked_bind(void) {
    // Beneath Rust's functions, malloc sees more: the compiler cannot inline it.
    if (found.allocators == 0 && found.count > 0 &&
        reach_finds_agent(modules_program(), found.rust_allocate))
        found.count = 0;
    CodeRange program = dynamic_extent(modules_program());
    for (int releases = 1; releases >= 0; releases--)
        for (size_t index = 0; index < found.count; index++)
            if ((found.entries[index].entry->block != 0) == releases &&
                !only_forwards(&found.entries[index]))
                add_member(&found.entries[index], program);
    if (group.count > 0)
        mapping_owners_set_program(program);
}

void linked_hook(bool alone) {
    // The loader's calls of malloc and free are how the agent learns of loads and unloads.
    if (group.count == 0 || (session.sample_interval == WIRE_NO_HEAP && !found.exports_malloc))
        return;
    hook_groups_apply(&group, alone);
    if (group.state == GROUP_REFUSED)
        return;
    if (found.allocators == 0)
        thread_report_blind_spot(WIRE_BLIND_RUST_ALLOCATOR);
    else if (found.is_stripped)
        thread_report_blind_spot(WIRE_BLIND_STRIPPED_ALLOCATOR);
}
