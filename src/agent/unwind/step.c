#include "agent/unwind/step.h"

#include "agent/unwind/code.h"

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

StepResult step_take(Unwinder *unwinder, Registers *registers, uintptr_t address) {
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
