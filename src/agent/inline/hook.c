#include "agent/inline/hook.h"

#include "agent/inline/relocate.h"
#include "agent/inline/survey.h"
#include "agent/inline/system.h"

#include <stdatomic.h>
#include <string.h>

enum {
    RELAY_SIZE = 16,
    SLOT_SIZE = RELAY_SIZE + RELOCATE_ROOM,
    MOST_OPEN_PAGES = 8,
    WORD = 8, // a store within one is seen whole or not at all
    SHORT_JUMP = 0xeb,
    TRAP = 0xcc
};

static uintptr_t next_slots[MOST_OPEN_PAGES];
static size_t pages_taken;
static _Atomic(const InlineHook *) hooks;

static bool is_usable(uintptr_t slot, uintptr_t address) {
    uintptr_t distance = slot > address ? slot - address : address - slot;
    return slot != 0 && slot % INLINE_PAGE + SLOT_SIZE < INLINE_PAGE &&
           (!DECODE_OWN_CODE_IS_64_BIT || distance <= INLINE_REACH);
}

// Returns the variable that holds a free slot near `address`, or NULL.
static uintptr_t *find_slot(uintptr_t address) {
    for (size_t index = 0; index < MOST_OPEN_PAGES; index++)
        if (is_usable(next_slots[index], address))
            return &next_slots[index];
    uintptr_t page = inline_system_allocate_near(address);
    if (!page)
        return NULL;
    uintptr_t *slot = &next_slots[pages_taken++ % MOST_OPEN_PAGES];
    *slot = page;
    return slot;
}

static bool fits_one_store(uintptr_t address, size_t size) {
    return address % WORD + size <= WORD;
}

static bool write_code(uintptr_t address, const uint8_t *bytes, size_t size) {
    uint32_t protection;
    if (!inline_system_open_code(address, size, &protection))
        return false;
    if (fits_one_store(address, size)) {
        _Atomic uint64_t *word = (_Atomic uint64_t *)(address - address % WORD);
        uint64_t value = *word;
        memcpy((uint8_t *)&value + address % WORD, bytes, size);
        *word = value;
    } else {
        memcpy((void *)address, bytes, size);
    }
    inline_system_close_code(address, size, protection);
    return true;
}

// Tries a jump of this size. `code` receives the slot's contents.
static InlineRefusal plan(InlineHook *hook, const Survey *survey, uint8_t size, uint8_t *code) {
    hook->patch_size = size;
    hook->island = size == SHORT_JUMP_SIZE ? survey->island : 0;
    if (survey->room < size || (size == SHORT_JUMP_SIZE && !hook->island))
        return survey->is_entered ? INLINE_JUMPED_INTO : INLINE_TOO_SHORT;
    memset(code, TRAP, SLOT_SIZE);
    InlineRefusal refusal = relocate_start(hook, size, code + RELAY_SIZE);
    hook->needs_pause = hook->moved_count > 1 || !fits_one_store(hook->function, size);
    return refusal;
}

static InlineRefusal choose_plan(InlineHook *hook, const Survey *survey, bool alone,
                                 uint8_t *code) {
    InlineRefusal refusal = plan(hook, survey, LONG_JUMP_SIZE, code);
    if (refusal == INLINE_READY && (alone || !hook->needs_pause))
        return refusal;
    if (plan(hook, survey, SHORT_JUMP_SIZE, code) == INLINE_READY &&
        (refusal != INLINE_READY || !hook->needs_pause))
        return INLINE_READY;
    return plan(hook, survey, LONG_JUMP_SIZE, code);
}

InlineRefusal inline_prepare(InlineHook *hook, uintptr_t function, size_t size,
                             uintptr_t replacement, bool alone) {
    Survey survey;
    if (!survey_function(function, size, &survey))
        return INLINE_UNKNOWN_INSTRUCTION;
    uintptr_t *slot = find_slot(function);
    if (!slot)
        return INLINE_NO_MEMORY;
    *hook = (InlineHook){.function = function, .relay = *slot, .original = *slot + RELAY_SIZE};
    uint8_t code[SLOT_SIZE];
    InlineRefusal refusal = choose_plan(hook, &survey, alone, code);
    if (refusal != INLINE_READY)
        return refusal;
    hook->needs_pause &= !alone;
    relocate_write_far_jump(code, hook->relay, replacement);
    if (!write_code(hook->relay, code, sizeof code))
        return INLINE_PROTECTED;
    *slot += SLOT_SIZE;
    relocate_write_jump(hook->patch, hook->island ? hook->island : function, hook->relay);
    // Padding is claimed at once, so that a neighbour's hook does not count on it too.
    if (hook->island) {
        if (!write_code(hook->island, hook->patch, LONG_JUMP_SIZE))
            return INLINE_PROTECTED;
        hook->patch[0] = SHORT_JUMP;
        hook->patch[1] = (uint8_t)(hook->island - function - SHORT_JUMP_SIZE);
    } else if (survey.size < LONG_JUMP_SIZE &&
               !write_code(function + survey.size, hook->patch + survey.size,
                           LONG_JUMP_SIZE - survey.size)) {
        return INLINE_PROTECTED;
    }
    return INLINE_READY;
}

InlineRefusal inline_commit(InlineHook *hook) {
    hook->next = hooks;
    hooks = hook;
    if (write_code(hook->function, hook->patch, hook->patch_size))
        return INLINE_READY;
    hooks = hook->next;
    return INLINE_PROTECTED;
}

uintptr_t inline_source_of(uintptr_t address) {
    for (const InlineHook *hook = hooks; hook; hook = hook->next) {
        if (address == hook->relay || (hook->island && address == hook->island))
            return hook->function;
        for (size_t index = 0; index < hook->place_count; index++)
            if (address == hook->places[index].copy)
                return hook->places[index].source;
    }
    return address;
}

const char *inline_explain(InlineRefusal refusal) {
    static const char *const reasons[] = {
        [INLINE_READY] = "",
        [INLINE_UNKNOWN_INSTRUCTION] = "it has an instruction that heaptape does not know",
        [INLINE_TOO_SHORT] = "it is too short to hold a jump",
        [INLINE_JUMPED_INTO] = "it jumps back into its first bytes",
        [INLINE_IMMOVABLE] = "it starts with a breakpoint or an instruction that cannot be moved",
        [INLINE_NO_MEMORY] = "no memory for code is to be had near it",
        [INLINE_PROTECTED] = "the system forbids changing code"};
    return reasons[refusal];
}
