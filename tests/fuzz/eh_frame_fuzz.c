// An input is an .eh_frame_hdr and the .eh_frame after it. The code lies just below.
#include "fuzz.h"

#include "agent/unwind/code.h"
#include "agent/unwind/rules.h"
#include "agent/unwind/step.h"
#include "base/memory.h"

#include <string.h>

enum {
    CODE_SIZE = 0x600,
    STEP = 23
};

static CfiTable module;

bool code_find_table(Unwinder *unwinder, uintptr_t address, CfiTable *table) {
    (void)unwinder, (void)address;
    *table = module;
    return true;
}

bool code_is_loader(uintptr_t address) {
    return address == 0;
}

bool unwinder_read(Unwinder *unwinder, uintptr_t address, uintptr_t *value) {
    (void)unwinder;
    *value = address + 64;
    return address % 8 == 0;
}

void fuzz_one(const uint8_t *bytes, size_t size) {
    static Unwinder unwinder;
    uint8_t *copy = memcpy(memory_zeroed(size + CFI_SLACK, 1), bytes, size);
    module = (CfiTable){copy, (uintptr_t)copy, (uintptr_t)copy + size};
    for (uintptr_t ip = module.start - CODE_SIZE; ip < module.start; ip += STEP) {
        uint32_t rule;
        FUZZ_REQUIRE(rules_compile(&unwinder, ip, &rule) && rule != 0 && rule >> RULE_BITS == 0);
        // The fast walk reads a frame by such a rule without further checks.
        FUZZ_REQUIRE(!(rule & RULE_STEPS) || (rule_cfa_offset(rule) >= sizeof ip &&
                                              rule_bp_offset(rule) <= rule_cfa_offset(rule)));
        Registers registers = {.values = {[CFI_BP] = 0x2000, [CFI_SP] = 0x1000}, .known = 0x1fffe};
        step_take(&unwinder, &registers, ip);
    }
    free(copy);
}
