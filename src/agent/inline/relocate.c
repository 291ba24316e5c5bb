#include "agent/inline/relocate.h"

#include "agent/inline/survey.h"

#include <string.h>

enum {
    JUMP = 0xe9,
    PUSH_CONSTANT = 0x68,
    INDIRECT = 0xff, // then one of these three, and an address (relative to rip in 64-bit code)
    CALL_THROUGH = 0x15,
    JUMP_THROUGH = 0x25,
    PUSH_THROUGH = 0x35,
    INDIRECT_SIZE = 6
};

typedef struct {
    InlineHook *hook;
    uint8_t *out;
    size_t size;
    bool too_far;
} Copy;

static bool write_distance(uint8_t *out, uintptr_t from, uintptr_t to) {
    int32_t distance = (int32_t)(to - from);
    memcpy(out, &distance, sizeof distance);
    return from + (uintptr_t)(intptr_t)distance == to;
}

bool relocate_write_jump(uint8_t *out, uintptr_t from, uintptr_t to) {
    out[0] = JUMP;
    return write_distance(out + 1, from + LONG_JUMP_SIZE, to);
}

void relocate_write_far_jump(uint8_t *out, uintptr_t from, uintptr_t to) {
    if (relocate_write_jump(out, from, to))
        return;
    memcpy(out, (const uint8_t[INDIRECT_SIZE]){INDIRECT, JUMP_THROUGH}, INDIRECT_SIZE);
    memcpy(out + INDIRECT_SIZE, &to, sizeof to);
}

static uintptr_t here(const Copy *copy) {
    return copy->hook->original + copy->size;
}

static void add_bytes(Copy *copy, const void *bytes, size_t size) {
    memcpy(copy->out + copy->size, bytes, size);
    copy->size += size;
}

static void add_byte(Copy *copy, uint8_t byte) {
    copy->out[copy->size++] = byte;
}

// As the end of an instruction.
static void add_distance(Copy *copy, uintptr_t to) {
    copy->too_far |= !write_distance(copy->out + copy->size, here(copy) + 4, to);
    copy->size += 4;
}

// A thread that stands here is in the state of one at `address`.
static void add_place(Copy *copy, uintptr_t address) {
    copy->hook->places[copy->hook->place_count++] = (InlinePlace){here(copy), address};
}

static void add_jump(Copy *copy, uintptr_t to) {
    add_place(copy, to);
    add_byte(copy, JUMP);
    add_distance(copy, to);
}

static void add_unchanged(Copy *copy, const uint8_t *code, const Instruction *instruction) {
    uint8_t *distance = copy->out + copy->size + instruction->distance_at;
    add_bytes(copy, code, instruction->length);
    if (instruction->distance_size)
        copy->too_far |= !write_distance(distance, here(copy), decode_target(code, instruction));
}

// rdssp does nothing where there is no shadow stack.
static bool has_shadow_stack(void) {
    uint32_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
    return pointer != 0;
}

// A push and a jump, so that the callee returns into the function itself. Unwinders have no tables
// for the copy, and 32-bit code finds its data by that return address.
static bool add_call(Copy *copy, const uint8_t *code, const Instruction *instruction) {
    bool is_direct = instruction->flow == FLOW_CALL;
    if (has_shadow_stack() || (!is_direct && (code[0] != INDIRECT || code[1] != CALL_THROUGH)))
        return false;
    uintptr_t back = (uintptr_t)code + instruction->length;
    if (DECODE_OWN_CODE_IS_64_BIT) {
        memcpy(copy->out + RELOCATE_ROOM - sizeof back, &back, sizeof back);
        add_bytes(copy, (const uint8_t[]){INDIRECT, PUSH_THROUGH}, 2);
        add_distance(copy, copy->hook->original + RELOCATE_ROOM - sizeof back);
    } else {
        add_byte(copy, PUSH_CONSTANT);
        add_bytes(copy, &back, sizeof back);
    }
    if (is_direct) {
        add_jump(copy, decode_target(code, instruction));
    } else {
        // On entry to any function, the stack is as it is now.
        add_place(copy, copy->hook->function);
        add_unchanged(copy, code, instruction);
        copy->out[copy->size - INDIRECT_SIZE + 1] = JUMP_THROUGH;
    }
    return true;
}

static bool add_instruction(Copy *copy, const uint8_t *code, const Instruction *instruction) {
    switch (instruction->flow) {
    case FLOW_ON:
    case FLOW_LEAVE:
        add_unchanged(copy, code, instruction);
        return true;
    case FLOW_JUMP:
        add_byte(copy, JUMP);
        add_distance(copy, decode_target(code, instruction));
        return true;
    case FLOW_BRANCH:
        add_byte(copy, 0x0f);
        add_byte(copy, 0x80 | (code[instruction->opcode_at] & 0x0f));
        add_distance(copy, decode_target(code, instruction));
        return true;
    case FLOW_CALL:
    case FLOW_INDIRECT_CALL:
        return add_call(copy, code, instruction);
    default:
        return false;
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter)
InlineRefusal relocate_start(InlineHook *hook, size_t size, uint8_t out[RELOCATE_ROOM]) {
    Copy copy = {.hook = hook, .out = out};
    hook->place_count = hook->moved_count = 0;
    uintptr_t at = hook->function;
    bool goes_on = true;
    while (goes_on && at < hook->function + size) {
        const uint8_t *code = (const uint8_t *)at;
        Instruction instruction;
        if (!decode_instruction(code, DECODE_LONGEST, DECODE_OWN_CODE_IS_64_BIT, &instruction))
            return INLINE_UNKNOWN_INSTRUCTION;
        add_place(&copy, at);
        if (!add_instruction(&copy, code, &instruction))
            return INLINE_IMMOVABLE;
        hook->moved_count++;
        at += instruction.length;
        goes_on = instruction.flow == FLOW_ON || instruction.flow == FLOW_BRANCH;
    }
    if (goes_on)
        add_jump(&copy, at);
    return copy.too_far ? INLINE_NO_MEMORY : INLINE_READY;
}
