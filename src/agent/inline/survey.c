#include "agent/inline/survey.h"

#include "agent/inline/system.h"

enum {
    ALIGNMENT = 16,
    SHORT_REACH = 128,
    LONGEST_GUESS = 16384, // for a function of unknown size
    FARTHEST_BRANCH = 4096 // beyond it, a jump is taken to leave such a function
};

typedef struct {
    uintptr_t start, end;
    uint8_t targets[SHORT_REACH + 2 * ALIGNMENT]; // whether a jump leads to each of the first bytes
} Function;

static bool decode_at(uintptr_t address, uintptr_t end, Instruction *instruction) {
    return decode_instruction((const uint8_t *)address, end - address, DECODE_OWN_CODE_IS_64_BIT,
                              instruction);
}

static bool find_targets(Function *function, bool size_is_known) {
    uintptr_t farthest = 0;
    Instruction instruction;
    for (uintptr_t at = function->start; at < function->end; at += instruction.length) {
        if (!decode_at(at, function->end, &instruction))
            return false;
        if (decode_is_direct(&instruction)) {
            uintptr_t target = decode_target((const uint8_t *)at, &instruction);
            bool is_call = instruction.flow == FLOW_CALL;
            // A function that calls itself is meant to meet the hook again. A loop is not.
            if (target - function->start < sizeof function->targets &&
                !(is_call && target == function->start))
                function->targets[target - function->start] = true;
            if (instruction.flow == FLOW_BRANCH && target > farthest &&
                target - at < FARTHEST_BRANCH)
                farthest = target;
        }
        if (!size_is_known && decode_is_final(&instruction) && farthest <= at)
            function->end = at + instruction.length;
    }
    return true;
}

static bool is_target(const Function *function, uintptr_t address) {
    return address - function->start >= sizeof function->targets ||
           function->targets[address - function->start];
}

// The length of the filler that starts here and aligns what follows, or 0.
static size_t padding_at(const Function *function, uintptr_t start) {
    uintptr_t at = start, end = (start + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    Instruction instruction;
    while (at < end && !is_target(function, at) && decode_at(at, end, &instruction) &&
           instruction.is_filler)
        at += instruction.length;
    return at % 8 == 0 ? at - start : 0;
}

static void measure_room(const Function *function, Survey *survey) {
    uintptr_t at = function->start;
    Instruction instruction = {0};
    while (at < function->start + LONG_JUMP_SIZE && at < function->end &&
           !decode_is_final(&instruction) && decode_at(at, function->end, &instruction))
        at += instruction.length;
    survey->room = at - function->start;
    if (decode_is_final(&instruction))
        survey->room += padding_at(function, at);
    for (size_t offset = 0; offset < survey->room; offset++) {
        if (function->targets[offset]) {
            survey->room = offset;
            survey->is_entered = true;
        }
    }
}

static uintptr_t island_after(const Function *function) {
    Instruction instruction;
    for (uintptr_t at = function->start;
         at < function->end && decode_at(at, function->end, &instruction);) {
        at += instruction.length;
        if (at - function->start > SHORT_REACH)
            break;
        if (decode_is_final(&instruction) && padding_at(function, at) >= LONG_JUMP_SIZE)
            return at;
    }
    return 0;
}

static bool is_all_filler(uintptr_t at, uintptr_t end) {
    Instruction instruction;
    while (at < end && decode_at(at, end, &instruction) && instruction.is_filler)
        at += instruction.length;
    return at == end;
}

// Code cannot be decoded backwards, so this wants the usual end of a function and then only filler.
static uintptr_t island_before(uintptr_t start) {
    if (start % INLINE_PAGE < 2 * ALIGNMENT)
        return 0;
    for (uintptr_t at = start - ALIGNMENT + 1; at + LONG_JUMP_SIZE <= start; at++) {
        const uint8_t *code = (const uint8_t *)at;
        bool follows_end = code[-1] == 0xc3 || code[-2] == 0xeb || code[-3] == 0xc2 ||
                           code[-5] == 0xe9 || code[-5] == 0xe8 || code[-1] == 0xcc;
        // The distance of a short jump can look like filler.
        if (follows_end && code[-1] != 0xeb && is_all_filler(at, start))
            return at;
    }
    return 0;
}

bool survey_function(uintptr_t start, size_t size, Survey *survey) {
    Function function = {.start = start, .end = start + (size ? size : LONGEST_GUESS)};
    if (!find_targets(&function, size != 0))
        return false;
    *survey = (Survey){.size = function.end - start, .island = island_after(&function)};
    if (!survey->island)
        survey->island = island_before(start);
    measure_room(&function, survey);
    return true;
}
