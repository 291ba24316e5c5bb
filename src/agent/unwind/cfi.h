// Reads the call frame information of .eh_frame: how to get from a frame to its caller's.
// It allocates nothing and needs little stack. Only x86-64 registers are known.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CFI_BP = 6,
    CFI_SP = 7,
    CFI_IP = 16,
    CFI_REGISTERS = 17,
    CFI_REMEMBERED_ROWS = 8,
    CFI_SLACK = 64
};

typedef enum {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     // saved at the CFA plus `value`
    CFI_IS_OFFSET,     // is the CFA plus `value`
    CFI_IN_REGISTER,   // is in register `value`
    CFI_AT_EXPRESSION, // saved at the result of the expression that `value` points at
    CFI_IS_EXPRESSION
} CfiRule;

// The CFA, the canonical frame address, is the caller's stack pointer.
typedef struct {
    const uint8_t *cfa_expression; // NULL for a register plus an offset
    uint64_t cfa_register;
    int64_t cfa_offset;
    int64_t values[CFI_REGISTERS];
    uint8_t rules[CFI_REGISTERS];
} CfiRow;

// The answer and the room to work it out. It is too large for a coroutine's stack.
typedef struct {
    CfiRow row;
    uintptr_t function; // where the code that the entry covers starts
    bool signal_frame;  // the caller was interrupted, so its address is not a return address
    CfiRow initial, remembered[CFI_REMEMBERED_ROWS];
} CfiState;

typedef enum {
    CFI_FOUND,
    CFI_BEFORE_FUNCTION, // the address is not covered, and a function starts at the next byte
    CFI_MISSING
} CfiResult;

// A module's .eh_frame_hdr, which may be NULL, and the memory that all its entries must lie in.
// Where a damaged entry ends that memory, reading goes on until it has met up to CFI_SLACK zeros.
typedef struct {
    const uint8_t *header;
    uintptr_t start, end;
} CfiTable;

// Finds the row for the instruction that holds `address`.
CfiResult cfi_find_row(const CfiTable *source, uintptr_t address, CfiState *state);

uint64_t cfi_read_unsigned(const uint8_t **next);
int64_t cfi_read_signed(const uint8_t **next);
// Reads a little-endian integer of 1 to 8 bytes.
uint64_t cfi_read_fixed(const uint8_t **next, size_t size, bool is_signed);
