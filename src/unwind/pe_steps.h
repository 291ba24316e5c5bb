// What the walks of both widths share. Each step leaves a caller whose `ip` may be anything.
#pragma once

#include "agent/inline/decode.h"
#include "unwind/pe_walk.h"

bool pe_x64_step(const PeMemory *memory, PeFrame *frame);
bool pe_x86_step(const PeMemory *memory, PeFrame *frame);

typedef struct {
    Instruction instruction;
    uint8_t bytes[DECODE_LONGEST];
    uint64_t next, target; // the latter only for a direct jump or call
} PeCode;

bool pe_code_read(const PeMemory *memory, uint64_t address, bool is_32_bit, PeCode *code);
// A signed operand of 1 or 4 bytes, extended so that it can be added to an address.
uint64_t pe_code_operand(const uint8_t *bytes, size_t size);
// Whether this is an address in a module, and follows a call or code that cannot be read.
bool pe_code_may_return_to(const PeMemory *memory, uint64_t address, bool is_32_bit);
