#include "agent/unwind/expression.h"

// The operations of DWARF 5, section 2.5, that compilers and assembly authors use for unwinding.
enum {
    OP_DEREFERENCE = 0x06,
    OP_CONSTANT_FIRST = 0x08, // sizes 1, 2, 4 and 8, each unsigned and then signed
    OP_CONSTANT_LAST = 0x0f,
    OP_CONSTANT_UNSIGNED = 0x10,
    OP_CONSTANT_SIGNED = 0x11,
    OP_DUPLICATE = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_SWAP = 0x16,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MULTIPLY = 0x1e,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_CONSTANT = 0x23,
    OP_SHIFT_LEFT = 0x24,
    OP_SHIFT_RIGHT = 0x25,
    OP_XOR = 0x27,
    OP_EQUAL = 0x29,
    OP_AT_LEAST = 0x2a,
    OP_GREATER = 0x2b,
    OP_AT_MOST = 0x2c,
    OP_LESS = 0x2d,
    OP_UNEQUAL = 0x2e,
    OP_LITERAL_FIRST = 0x30,
    OP_LITERAL_LAST = 0x4f,
    OP_REGISTER_FIRST = 0x70, // plus an offset
    OP_REGISTER_LAST = 0x8f,
    STACK_DEPTH = 8
};

typedef struct {
    const uint8_t *next;
    uintptr_t stack[STACK_DEPTH];
    size_t depth;
} Machine;

static bool push(Machine *machine, uintptr_t value) {
    if (machine->depth == STACK_DEPTH)
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool run_binary(Machine *machine, uint8_t operation) {
    if (machine->depth < 2)
        return false;
    uintptr_t right = machine->stack[--machine->depth];
    uintptr_t left = machine->stack[--machine->depth];
    switch (operation) {
    case OP_DROP:
        return push(machine, left);
    case OP_OVER:
        return push(machine, left) && push(machine, right) && push(machine, left);
    case OP_SWAP:
        return push(machine, right) && push(machine, left);
    case OP_AND:
        return push(machine, left & right);
    case OP_MINUS:
        return push(machine, left - right);
    case OP_MULTIPLY:
        return push(machine, left * right);
    case OP_OR:
        return push(machine, left | right);
    case OP_PLUS:
        return push(machine, left + right);
    case OP_SHIFT_LEFT:
        return push(machine, right < 64 ? left << right : 0);
    case OP_SHIFT_RIGHT:
        return push(machine, right < 64 ? left >> right : 0);
    case OP_XOR:
        return push(machine, left ^ right);
    case OP_EQUAL:
        return push(machine, left == right);
    case OP_UNEQUAL:
        return push(machine, left != right);
    case OP_AT_LEAST:
        return push(machine, (intptr_t)left >= (intptr_t)right);
    case OP_GREATER:
        return push(machine, (intptr_t)left > (intptr_t)right);
    case OP_AT_MOST:
        return push(machine, (intptr_t)left <= (intptr_t)right);
    case OP_LESS:
        return push(machine, (intptr_t)left < (intptr_t)right);
    default:
        return false;
    }
}

static bool run_one(Machine *machine, Unwinder *unwinder, const Registers *registers) {
    uint8_t operation = *machine->next++;
    uintptr_t *top = &machine->stack[machine->depth - 1], value;
    if (operation >= OP_LITERAL_FIRST && operation <= OP_LITERAL_LAST)
        return push(machine, operation - OP_LITERAL_FIRST);
    if (operation >= OP_REGISTER_FIRST && operation <= OP_REGISTER_LAST)
        return registers_get(registers, operation - OP_REGISTER_FIRST, &value) &&
               push(machine, value + (uintptr_t)cfi_read_signed(&machine->next));
    if (operation >= OP_CONSTANT_FIRST && operation <= OP_CONSTANT_LAST)
        return push(machine, cfi_read_fixed(&machine->next,
                                            (size_t)1 << ((operation - OP_CONSTANT_FIRST) / 2),
                                            operation & 1));
    switch (operation) {
    case OP_DEREFERENCE:
        return unwinder_read(unwinder, *top, top);
    case OP_CONSTANT_UNSIGNED:
        return push(machine, cfi_read_unsigned(&machine->next));
    case OP_CONSTANT_SIGNED:
        return push(machine, (uintptr_t)cfi_read_signed(&machine->next));
    case OP_DUPLICATE:
        return push(machine, *top);
    case OP_PLUS_CONSTANT:
        *top += cfi_read_unsigned(&machine->next);
        return true;
    default:
        return run_binary(machine, operation);
    }
}

bool expression_evaluate(Unwinder *unwinder, const Registers *registers, const uint8_t *expression,
                         uintptr_t *value) {
    uint64_t size = cfi_read_unsigned(&expression);
    Machine machine = {expression, {*value}, 1};
    while (machine.next < expression + size)
        if (!run_one(&machine, unwinder, registers))
            return false;
    *value = machine.stack[machine.depth - 1];
    return true;
}
