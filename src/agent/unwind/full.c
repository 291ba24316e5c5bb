#include "agent/unwind/full.h"

#include "agent/inline/hook.h"
#include "agent/unwind/step.h"
#include "base/compiler.h"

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
        result = step_take(unwinder, &registers, ip - 1);
    }
    if (result != STEP_OUTERMOST)
        unwinder->steps[count++] =
            (UnwindStep){.ip = result == STEP_LOST ? WIRE_FRAME_UNFINISHED : WIRE_FRAME_CUT};
    return count;
}
