// Walks the stack of a thread in another Windows process, running or dumped. It allocates nothing,
// keeps no state, and trusts nothing that it reads: damage ends a stack early.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The processor's own numbers.
// clang-format off
enum { PE_AX, PE_CX, PE_DX, PE_BX, PE_SP, PE_BP, PE_SI, PE_DI, PE_R10 = 10, PE_R12 = 12,
       PE_REGISTERS = 16 };
// clang-format on

typedef struct {
    uint64_t ip;
    uint64_t general[PE_REGISTERS];
    bool is_32_bit;
} PeRegisters;

// A module in memory. Its tables are given by their distance from `base`.
typedef struct {
    uint64_t base;
    uint32_t size;
    uint32_t functions, functions_size, exports;
    bool has_headers; // without them, nothing but `base` and `size` is known
    bool is_ntdll;
} PeImage;

typedef struct {
    // Reads all of the bytes, or fails.
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
    // Returns NULL for an address in no module. The result need only last until the next call.
    const PeImage *(*find_image)(void *context, uint64_t address);
    void *context;
} PeMemory;

// Fills in `size`, the tables and `has_headers`, from the headers at `image->base`.
void pe_image_read_headers(const PeMemory *memory, PeImage *image);

typedef struct {
    PeRegisters registers; // in a caller, only those that calls preserve are right
    bool is_exact;         // `ip` was interrupted, and is no return address
    bool sp_is_lost;       // 32-bit: a callee may have popped its arguments
} PeFrame;

typedef enum {
    PE_STEPPED,
    PE_OUTERMOST,
    PE_UNFINISHED
} PeStep;

// Turns a frame into its caller's, whose stack pointer is higher unless the frame is that of an
// exception. Start with `is_exact`, and limit the number of steps.
PeStep pe_walk_step(const PeMemory *memory, PeFrame *frame);

// Reads 4 or 8 bytes.
bool pe_read_word(const PeMemory *memory, uint64_t address, bool is_32_bit, uint64_t *word);
