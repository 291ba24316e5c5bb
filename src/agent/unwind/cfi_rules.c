// Compiles the rules of .eh_frame for the cache.
#include "agent/unwind/code.h"
#include "agent/unwind/rules.h"

static uint32_t compile(const CfiState *state) {
    const CfiRow *row = &state->row;
    if (row->rules[CFI_IP] == CFI_UNDEFINED)
        return RULE_OUTERMOST;
    int64_t cfa = row->cfa_offset;
    if (state->signal_frame || row->cfa_expression || row->rules[CFI_SP] != CFI_SAME ||
        (row->cfa_register != CFI_SP && row->cfa_register != CFI_BP) ||
        row->rules[CFI_IP] != CFI_AT_OFFSET || row->values[CFI_IP] != -8 || cfa < 8 ||
        cfa % 8 != 0 || cfa / 8 >= 1 << (RULE_BITS - RULE_CFA_SHIFT))
        return RULE_FULL;
    int64_t below = 0;
    if (row->rules[CFI_BP] != CFI_SAME) {
        below = -row->values[CFI_BP];
        if (row->rules[CFI_BP] != CFI_AT_OFFSET || below <= 0 || below % 8 != 0 || below > cfa ||
            below > RULE_MOST_READ_BELOW)
            return RULE_FULL;
    }
    return (uint32_t)(cfa / 8) << RULE_CFA_SHIFT | (uint32_t)(below / 8) << RULE_BP_SHIFT |
           (row->cfa_register == CFI_BP ? RULE_FROM_BP : RULE_FROM_SP);
}

bool rules_compile(Unwinder *unwinder, uintptr_t ip, uint32_t *rule) {
    CfiTable table;
    bool in_module = code_find_table(unwinder, ip - 1, &table);
    *rule = in_module ? RULE_UNFINISHED : RULE_GENERATED;
    if (!in_module)
        return false;
    // No call returns to the start of a function. That is how a coroutine's stack is set up.
    CfiResult result = cfi_find_row(&table, ip - 1, &unwinder->cfi);
    if (result == CFI_FOUND)
        *rule = compile(&unwinder->cfi);
    else if (result == CFI_BEFORE_FUNCTION || code_is_loader(ip))
        *rule = RULE_OUTERMOST;
    return true;
}
