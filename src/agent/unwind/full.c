#include "agent/unwind/full.h"

#include "agent/inline/hook.h"
#include "agent/unwind/code.h"
#include "agent/unwind/expression.h"
#include "base/compiler.h"

typedef enum {
    STEP_TAKEN,
    STEP_OUTERMOST,
    STEP_LOST
} StepResult;

static bool find_cfa(Unwinder *unwinder, const Registers *registers, uintptr_t *cfa) {
    const CfiRow *row = &unwinder->cfi.row;
    if (row->cfa_expression)
        return expression_evaluate(unwinder, registers, row->cfa_expression, cfa);
    if (!registers_get(registers, row->cfa_register, cfa))
        return false;
    *cfa += (uintptr_t)row->cfa_offset;
    return true;
}

// `*value` starts as the CFA.
static bool recover(Unwinder *unwinder, const Registers *registers, size_t number,
                    uintptr_t *value) {
    uintptr_t operand = (uintptr_t)unwinder->cfi.row.values[number];
    switch (unwinder->cfi.row.rules[number]) {
    case CFI_SAME:
        return number == CFI_SP || (number != CFI_IP && registers_get(registers, number, value));
    case CFI_AT_OFFSET:
        return unwinder_read(unwinder, *value + operand, value);
    case CFI_IS_OFFSET:
        *value += operand;
        return true;
    case CFI_IN_REGISTER:
        return registers_get(registers, operand, value);
    case CFI_AT_EXPRESSION:
        return expression_evaluate(unwinder, registers, (const uint8_t *)operand, value) &&
               unwinder_read(unwinder, *value, value);
    case CFI_IS_EXPRESSION:
        return expression_evaluate(unwinder, registers, (const uint8_t *)operand, value);
    default:
        return false;
    }
}

static StepResult step(Unwinder *unwinder, Registers *registers, uintptr_t address) {
    CfiTable table;
    if (!code_find_table(unwinder, address, &table))
        return STEP_LOST;
    CfiResult result = cfi_find_row(&table, address, &unwinder->cfi);
    if (result != CFI_FOUND)
        return result == CFI_BEFORE_FUNCTION || code_is_loader(address) ? STEP_OUTERMOST
                                                                        : STEP_LOST;
    if (unwinder->cfi.row.rules[CFI_IP] == CFI_UNDEFINED)
        return STEP_OUTERMOST;
    uintptr_t cfa = 0;
    if (!find_cfa(unwinder, registers, &cfa))
        return STEP_LOST;
    Registers caller = {.known = 0};
    for (size_t number = 0; number < CFI_REGISTERS; number++) {
        caller.values[number] = cfa;
        caller.known |= (uint32_t)recover(unwinder, registers, number, &caller.values[number])
                        << number;
    }
    *registers = caller;
    if (!(caller.known >> CFI_IP & 1))
        return STEP_LOST;
    return caller.values[CFI_IP] == 0 ? STEP_OUTERMOST : STEP_TAKEN;
}

NEVER_INLINE uint32_t full_unwind(Unwinder *unwinder) {
    // The registers that a call preserves, by their DWARF numbers, and where we are.
    Registers registers = {.known = 1 << 3 | 1 << CFI_BP | 1 << CFI_SP | 15 << 12 | 1 << CFI_IP};
    __asm__ volatile("mov %%rbx, 3*8(%0)\n\t"
                     "mov %%rbp, 6*8(%0)\n\t"
                     "mov %%rsp, 7*8(%0)\n\t"
                     "mov %%r12, 12*8(%0)\n\t"
                     "mov %%r13, 13*8(%0)\n\t"
                     "mov %%r14, 14*8(%0)\n\t"
                     "mov %%r15, 15*8(%0)\n\t"
                     "lea 0(%%rip), %%rax\n\t"
                     "mov %%rax, 16*8(%0)"
                     :
                     : "r"(registers.values)
                     : "rax", "memory");
    uint32_t count = 0;
    StepResult result = STEP_TAKEN;
    // Steps without a stack pointer match no later walk, which could not check them.
    for (bool interrupted = false; result == STEP_TAKEN && count < WIRE_MAX_FRAMES;
         interrupted = unwinder->cfi.signal_frame) {
        if (interrupted)
            registers.values[CFI_IP] = inline_source_of(registers.values[CFI_IP]);
        uintptr_t ip = registers.values[CFI_IP] + interrupted;
        unwinder->steps[count++] = (UnwindStep){.ip = ip};
        result = step(unwinder, &registers, ip - 1);
    }
    if (result != STEP_OUTERMOST)
        unwinder->steps[count++] =
            (UnwindStep){.ip = result == STEP_LOST ? WIRE_FRAME_UNFINISHED : WIRE_FRAME_CUT};
    return count;
}
