#include "kernel/samples.h"

#include <string.h>

static void read_registers(Cursor *body, WalkStart *start) {
    // In the kernel's order, their DWARF numbers.
    static const uint8_t numbers[CFI_REGISTERS] = {0, 3, 2,  1,  4,  5,  CFI_BP, CFI_SP, CFI_IP,
                                                   8, 9, 10, 11, 12, 13, 14,     15};
    uint64_t kind = buffers_word(body);
    if (kind == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    for (size_t index = 0; index < CFI_REGISTERS; index++)
        start->registers.values[numbers[index]] = buffers_word(body);
    start->registers.known = (1U << CFI_REGISTERS) - 1;
    start->is_32_bit = kind == PERF_SAMPLE_REGS_ABI_32;
}

Sample sample_read(PerfRecord *record, bool has_stacks) {
    Cursor *body = &record->body;
    Sample sample = {.time = record->time};
    buffers_word(body); // the period
    if (has_stacks)
        sample.kernel_chain = cursor_take(body, buffers_word(body) * sizeof(uint64_t));
    Cursor size = cursor_take(body, sizeof(uint32_t));
    sample.raw = cursor_take(body, body->failed ? 0 : *(const uint32_t *)size.next);
    if (!has_stacks)
        return sample;
    read_registers(body, &sample.start);
    Cursor copy = cursor_take(body, buffers_word(body));
    uint64_t used = cursor_left(&copy) > 0 ? buffers_word(body) : 0;
    sample.start.copy = copy.next;
    // Size 0 would say that the thread stands still.
    sample.start.size = MAX_OF(MIN_OF(used, cursor_left(&copy)), 1);
    return sample;
}

void sample_kernel_stack(const Sample *sample, KernelStack *stack) {
    kernel_stack_clear(stack);
    for (Cursor chain = sample->kernel_chain; cursor_left(&chain) > 0;) {
        uint64_t address = buffers_word(&chain);
        // The first was interrupted, and is no return address.
        if (address < PERF_CONTEXT_MAX && (int64_t)address < 0)
            ARRAY_PUSH(stack->frames, address + (stack->frames.count == 0));
    }
    stack->kernel_frames = stack->frames.count;
}

uint64_t sample_field(const Sample *sample, uint32_t offset, size_t size) {
    uint64_t value = 0;
    if (offset + size <= cursor_left(&sample->raw))
        memcpy(&value, sample->raw.next + offset, size);
    return value;
}
