#include "query/stack_walk.h"

#include "base/text.h"

#include <inttypes.h>

StackCall stack_call(const TapeCatalog *catalog, StackPosition position) {
    const TapeFrame *frame = stack_frame(catalog, position.stack);
    StackCall call = {.offset = frame->offset};
    if (frame->module != TAPE_NONE)
        call.module = text_base_name(catalog->modules.items[frame->module].path);
    if (frame->symbol_count > 0) {
        const TapeSymbol *symbol = &catalog->symbols.items[frame->first_symbol + position.symbol];
        call.function = symbol->function;
        call.file = symbol->file;
        call.line = symbol->line;
        call.inlined = position.symbol + 1 < frame->symbol_count;
    }
    return call;
}

StackPosition stack_named_callee(const TapeCatalog *catalog, uint32_t stack, StackPosition caller) {
    StackPosition callee = {0, 0};
    for (StackPosition at = {stack, 0}; stack_is_inside(at, caller); at = stack_caller(catalog, at))
        if (stack_function(catalog, at))
            callee = at;
    return callee;
}

StackEnding stack_ending(const TapeCatalog *catalog, uint32_t stack) {
    while (stack_has_call(catalog, (StackPosition){stack, 0}))
        stack = catalog->stacks.items[stack].parent;
    if (stack == 0)
        return STACK_WHOLE;
    return catalog->stacks.items[stack].frame == TAPE_FRAME_CUT ? STACK_CUT : STACK_UNFINISHED;
}

char *stack_call_address(const StackCall *call) {
    return call->module ? memory_format("%s+0x%" PRIx64, call->module, call->offset)
                        : memory_format("0x%" PRIx64, call->offset);
}
