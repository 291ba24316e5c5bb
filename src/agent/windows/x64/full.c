// Leaves the rare stacks to the system: those through an exception, generated code, or a frame
// register other than bp.
#include "agent/unwind/full.h"

#include "agent/system.h"
#include "agent/windows/modules.h"
#include "agent/windows/x64/pdata.h"

// Returns the marker that ends the stack, 0 at its true end, or else the caller's address.
static uintptr_t step(CONTEXT *context, bool may_be_leaf) {
    DWORD64 base, frame, before = context->Rsp;
    void *handler_data;
    RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(context->Rip, &base, NULL);
    if (function && modules_starts_threads(base + function->BeginAddress))
        return 0;
    if (function && !pdata_frame_is_readable(base, function, context))
        return WIRE_FRAME_UNFINISHED;
    if (function) {
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context->Rip, function, context, &handler_data,
                         &frame, NULL);
    } else if (may_be_leaf && modules_base_at(context->Rip)) {
        context->Rip = *(const DWORD64 *)context->Rsp;
        context->Rsp += sizeof(DWORD64);
    }
    return context->Rsp > before && system_readable(context->Rsp) ? context->Rip
                                                                  : WIRE_FRAME_UNFINISHED;
}

NEVER_INLINE uint32_t full_unwind(Unwinder *unwinder) {
    CONTEXT context;
    RtlCaptureContext(&context);
    uint32_t count = 0;
    uintptr_t ip = context.Rip;
    // Only an exception, which ntdll dispatches, can leave a function that has no frame.
    for (bool may_be_leaf = false; ip > WIRE_FRAME_UNFINISHED && count < WIRE_MAX_FRAMES;) {
        unwinder->steps[count++] = (UnwindStep){.ip = ip};
        bool in_ntdll = code_range_holds(&modules_ntdll, ip);
        ip = step(&context, may_be_leaf);
        may_be_leaf = in_ntdll;
    }
    if (ip != 0)
        unwinder->steps[count++] =
            (UnwindStep){.ip = ip > WIRE_FRAME_UNFINISHED ? WIRE_FRAME_CUT : ip};
    return count;
}
