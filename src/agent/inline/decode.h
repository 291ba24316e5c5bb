// Finds where an x86 instruction ends, where it leads, and which address it names relative to
// itself. It knows the legacy, VEX, XOP and EVEX encodings, in 32-bit and 64-bit code.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DECODE_LONGEST = 15,
    DECODE_OWN_CODE_IS_64_BIT = sizeof(void *) == 8
};

typedef enum {
    FLOW_ON,
    FLOW_JUMP,
    FLOW_BRANCH,      // a conditional jump
    FLOW_RARE_BRANCH, // loop, jecxz or xbegin
    FLOW_CALL,
    FLOW_INDIRECT_CALL,
    FLOW_LEAVE, // a return or an indirect jump
    FLOW_TRAP,  // int3, ud2 or hlt
    FLOW_SYSTEM // a system call or a far call, in which a thread may stay for long
} Flow;

typedef struct {
    uint8_t length;
    uint8_t flow;
    uint8_t opcode_at; // its last byte
    // The distance of a direct jump or call, or of an operand relative to rip. Size 0 if none.
    uint8_t distance_at, distance_size;
    bool is_filler; // a no-op or int3, such as compilers align code with
} Instruction;

// Reads at most `room` bytes. Returns false for what it does not know, or is cut off.
bool decode_instruction(const uint8_t *code, size_t room, bool is_64_bit, Instruction *instruction);

// The address that an instruction with a distance names.
uintptr_t decode_target(const uint8_t *code, const Instruction *instruction);

static inline bool decode_is_direct(const Instruction *instruction) {
    return instruction->flow >= FLOW_JUMP && instruction->flow <= FLOW_CALL;
}

// Whether the processor never goes on to the next instruction.
static inline bool decode_is_final(const Instruction *instruction) {
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_LEAVE ||
           instruction->flow == FLOW_TRAP;
}
