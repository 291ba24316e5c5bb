#include "kernel/walk.h"

#include "agent/unwind/code.h"
#include "agent/unwind/rules.h"
#include "agent/unwind/step.h"

#include <string.h>
#include <sys/uio.h>

enum {
    WINDOW_PAGES = 4,
    FARTHEST_FRAME = 64 << 20 // that a frame pointer may lead to
};

struct Walker {
    Unwinder unwinder; // first, so that the agent's code leads back here
    const WalkStart *start;
    const CodeRange *range; // of the present frame
    size_t sure_frames;     // those found before the first late read; SIZE_MAX until then
    KernelStack *stack;
    uint64_t window_start, window_size;
    uint8_t window[WINDOW_PAGES * UNWIND_PAGE];
};

Walker *walker_new(void) {
    return memory_zeroed(1, sizeof(Walker));
}

void walker_free(Walker *walker) {
    free(walker);
}

static bool read_directly(Walker *walker, uint64_t address, uintptr_t *value) {
    if (address - walker->window_start >= walker->window_size ||
        address - walker->window_start + sizeof *value > walker->window_size) {
        // Page by page, so that one that is missing keeps only later ones out.
        struct iovec local = {walker->window, sizeof walker->window}, remote[WINDOW_PAGES];
        walker->window_start = address / UNWIND_PAGE * UNWIND_PAGE;
        for (size_t page = 0; page < WINDOW_PAGES; page++)
            remote[page] =
                (struct iovec){(void *)(walker->window_start + page * UNWIND_PAGE), UNWIND_PAGE};
        ssize_t size =
            process_vm_readv((pid_t)walker->start->tid, &local, 1, remote, WINDOW_PAGES, 0);
        walker->window_size = (uint64_t)MAX_OF(size, 0);
    }
    if (address - walker->window_start + sizeof *value > walker->window_size)
        return false;
    memcpy(value, walker->window + (address - walker->window_start), sizeof *value);
    return true;
}

// The next three are what the agent's unwinder needs of its surroundings.

bool unwinder_read(Unwinder *unwinder, uintptr_t address, uintptr_t *value) {
    enum {
        RED_ZONE = 128
    };
    Walker *walker = (Walker *)unwinder;
    const WalkStart *start = walker->start;
    uint64_t place = address - start->registers.values[CFI_SP];
    if (place < start->size && start->size - place >= sizeof *value) {
        memcpy(value, start->copy + place, sizeof *value);
        return true;
    }
    if (0 - place <= RED_ZONE && place != 0) // an epilogue has popped it
        return false;
    if (start->size > 0)
        walker->sure_frames = MIN_OF(walker->sure_frames, walker->stack->frames.count);
    return read_directly(walker, address, value);
}

bool code_find_table(Unwinder *unwinder, uintptr_t address, CfiTable *table) {
    (void)address;
    *table = ((Walker *)unwinder)->range->file->unwinding.table;
    return true;
}

// This walker asks the file instead.
bool code_is_loader(uintptr_t address) {
    (void)address;
    return false;
}

// Where an address of the present frame would be, if the file were loaded around the table's copy.
static uintptr_t beside_table(const Walker *walker, uint64_t address) {
    return address - walker->range->bias + walker->range->file->unwinding.shift;
}

static uint32_t find_rule(Walker *walker, uint64_t ip) {
    CodeFile *file = walker->range->file;
    if (!file)
        return RULE_UNFINISHED;
    uint32_t rule = map_get(&file->rules, ip - walker->range->bias);
    if (rule == 0) {
        rules_compile(&walker->unwinder, beside_table(walker, ip), &rule);
        map_set(&file->rules, ip - walker->range->bias, rule);
    }
    return rule == RULE_UNFINISHED && file->is_loader ? RULE_OUTERMOST : rule;
}

static StepResult step_by_rule(Walker *walker, Registers *registers, uint32_t rule) {
    uintptr_t *values = registers->values, base;
    if (!registers_get(registers, rule & RULE_USES_BP ? CFI_BP : CFI_SP, &base))
        return STEP_LOST;
    uintptr_t cfa = base + rule_cfa_offset(rule), below = rule_bp_offset(rule);
    if (cfa <= values[CFI_SP] || cfa - values[CFI_SP] > FARTHEST_FRAME ||
        !unwinder_read(&walker->unwinder, cfa - sizeof cfa, &values[CFI_IP]))
        return STEP_LOST;
    if (below != 0 && unwinder_read(&walker->unwinder, cfa - below, &values[CFI_BP]))
        registers->known |= 1 << CFI_BP;
    values[CFI_SP] = cfa;
    return values[CFI_IP] == 0 ? STEP_OUTERMOST : STEP_TAKEN;
}

static StepResult step_by_frame_pointer(Walker *walker, Registers *registers) {
    registers->known &= 1 << CFI_BP | 1 << CFI_SP | 1 << CFI_IP;
    return step_by_rule(walker, registers, RULE_BY_FRAME_POINTER);
}

static StepResult step_fully(Walker *walker, Registers *registers, uint64_t ip, bool *interrupted) {
    Registers before = *registers;
    StepResult result = step_take(&walker->unwinder, registers, beside_table(walker, ip - 1));
    *interrupted = walker->unwinder.cfi.signal_frame;
    // What an epilogue has popped is back in its register.
    for (size_t number = 0; number < CFI_IP; number++) {
        if (!(registers->known >> number & 1) &&
            walker->unwinder.cfi.row.rules[number] == CFI_AT_OFFSET) {
            registers->values[number] = before.values[number];
            registers->known |= before.known & 1U << number;
        }
    }
    return result;
}

// Cached rules follow only three registers, so a frame that needs more has it start again `fully`.
// Returns false for that.
static bool walk(Walker *walker, bool fully, StepResult *result) {
    Registers registers = walker->start->registers;
    KernelStack *stack = walker->stack;
    *result = STEP_TAKEN;
    for (bool interrupted = true; *result == STEP_TAKEN && stack->frames.count < WIRE_MAX_FRAMES;) {
        uint64_t ip = registers.values[CFI_IP] + interrupted;
        interrupted = false;
        walker->range = code_map_find(walker->start->code, ip - 1);
        if (!walker->range) {
            *result = STEP_LOST;
            break;
        }
        ARRAY_PUSH(stack->frames, ip);
        uint32_t rule = find_rule(walker, ip);
        if (rule == RULE_FULL && !fully)
            return false;
        if (walker->start->is_32_bit)
            *result = STEP_LOST;
        else if (rule == RULE_OUTERMOST)
            *result = STEP_OUTERMOST;
        else if (rule == RULE_UNFINISHED)
            *result = step_by_frame_pointer(walker, &registers);
        else
            *result = fully ? step_fully(walker, &registers, ip, &interrupted)
                            : step_by_rule(walker, &registers, rule);
    }
    return true;
}

bool walker_walk(Walker *walker, const WalkStart *start, KernelStack *stack) {
    size_t first = stack->frames.count;
    walker->start = start;
    walker->stack = stack;
    walker->window_size = 0;
    StepResult result;
    for (bool fully = false;; fully = true) {
        stack->frames.count = first;
        walker->sure_frames = SIZE_MAX;
        if (walk(walker, fully, &result))
            break;
    }
    bool is_late = walker->sure_frames != SIZE_MAX;
    if (result == STEP_OUTERMOST)
        return is_late;
    if (result == STEP_LOST)
        stack->frames.count = MIN_OF(stack->frames.count, walker->sure_frames);
    if (stack->frames.count > first)
        ARRAY_PUSH(stack->frames,
                   result == STEP_LOST && !is_late ? WIRE_FRAME_UNFINISHED : WIRE_FRAME_CUT);
    return is_late && result == STEP_TAKEN;
}
