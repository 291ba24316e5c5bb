#include "dump/minidump_cause.h"

#include <stdio.h>

#define ACCESS_VIOLATION 0xc0000005U
#define IN_PAGE_ERROR 0xc0000006U
#define HEAP_CORRUPTION 0xc0000374U
#define FAIL_FAST 0xc0000409U

enum {
    ACCESS_WRITE = 1,
    ACCESS_EXECUTE = 8,
    FAIL_HEAP_METADATA = 50
};

static const struct {
    uint32_t code;
    const char *name, *explanation;
} exceptions[] = {
    {0x40000015, "STATUS_FATAL_APP_EXIT", "the program called abort"},
    {0x80000001, "EXCEPTION_GUARD_PAGE", "access to a guard page"},
    {0x80000002, "EXCEPTION_DATATYPE_MISALIGNMENT", "misaligned access"},
    {0x80000003, "EXCEPTION_BREAKPOINT", "a breakpoint"},
    {0x80000004, "EXCEPTION_SINGLE_STEP", "a debugger's step"},
    {ACCESS_VIOLATION, "EXCEPTION_ACCESS_VIOLATION", "access to an invalid address"},
    {IN_PAGE_ERROR, "EXCEPTION_IN_PAGE_ERROR", "a page could not be read from its file"},
    {0xc0000008, "EXCEPTION_INVALID_HANDLE", "use of an invalid handle"},
    {0xc0000017, "STATUS_NO_MEMORY", "out of memory"},
    {0xc000001d, "EXCEPTION_ILLEGAL_INSTRUCTION", "an illegal instruction"},
    {0xc000008e, "EXCEPTION_FLT_DIVIDE_BY_ZERO", "floating-point division by zero"},
    {0xc0000090, "EXCEPTION_FLT_INVALID_OPERATION", "an invalid floating-point operation"},
    {0xc0000091, "EXCEPTION_FLT_OVERFLOW", "floating-point overflow"},
    {0xc0000094, "EXCEPTION_INT_DIVIDE_BY_ZERO", "integer division by zero"},
    {0xc0000095, "EXCEPTION_INT_OVERFLOW", "integer overflow"},
    {0xc0000096, "EXCEPTION_PRIV_INSTRUCTION", "a privileged instruction"},
    {0xc00000fd, "EXCEPTION_STACK_OVERFLOW", "stack overflow"},
    {HEAP_CORRUPTION, "STATUS_HEAP_CORRUPTION", "the heap found itself corrupted"},
    {FAIL_FAST, "STATUS_STACK_BUFFER_OVERRUN", "fail-fast"},
    {0xc0000417, "STATUS_INVALID_CRUNTIME_PARAMETER", "an invalid argument to the C runtime"},
    {0xc0000420, "STATUS_ASSERTION_FAILURE", "a failed assertion"},
    {0xc0000602, "STATUS_FAIL_FAST_EXCEPTION", "fail-fast"},
    {0xe06d7363, "C++ exception", "thrown by Microsoft's runtime"},
    {0x20474343, "C++ exception", "thrown by GCC's runtime"},
    {0xe0434352, ".NET exception", "thrown by managed code"},
};

// By the FAST_FAIL_ codes of winnt.h.
static const char *const failures[] = {
    [0] = "fail-fast: a buffer on the stack was overrun",
    [2] = "fail-fast: a buffer on the stack was overrun",
    [3] = "fail-fast: a linked list is corrupted",
    [4] = "fail-fast: the stack pointer is outside the stack",
    [5] = "fail-fast: an invalid argument",
    [7] = "fail-fast: the program called abort",
    [8] = "fail-fast: an index is out of range",
    [10] = "fail-fast: Control Flow Guard stopped an indirect call",
    [14] = "fail-fast: a reference count is invalid",
    [FAIL_HEAP_METADATA] = "fail-fast: the heap found itself corrupted",
};

static void describe_access(const MinidumpException *exception, Dump *dump) {
    // A general protection fault names no address.
    dump->has_address = exception->parameters[1] != UINT64_MAX;
    dump->address = dump->has_address ? exception->parameters[1] : 0;
    if (exception->code == ACCESS_VIOLATION && dump->has_address)
        dump->explanation = exception->parameters[0] == ACCESS_WRITE ? "write to an invalid address"
                            : exception->parameters[0] == ACCESS_EXECUTE
                                ? "jump to an address without code"
                                : "read from an invalid address";
}

static void describe_failure(uint64_t code, Dump *dump) {
    char text[48];
    snprintf(text, sizeof text, "fail-fast with code %u", (unsigned)code);
    dump->explanation = code < COUNT_OF(failures) && failures[code]
                            ? failures[code]
                            : string_pool_keep(&dump->strings, text);
    dump->is_heap_corruption = code == FAIL_HEAP_METADATA;
}

void minidump_cause_describe(const MinidumpException *exception, Dump *dump) {
    char name[32];
    snprintf(name, sizeof name, "exception 0x%08X", (unsigned)exception->code);
    dump->cause = string_pool_keep(&dump->strings, name);
    for (size_t index = 0; index < COUNT_OF(exceptions); index++) {
        if (exceptions[index].code == exception->code) {
            dump->cause = exceptions[index].name;
            dump->explanation = exceptions[index].explanation;
        }
    }
    dump->is_heap_corruption = exception->code == HEAP_CORRUPTION;
    if ((exception->code == ACCESS_VIOLATION || exception->code == IN_PAGE_ERROR) &&
        exception->parameter_count >= 2)
        describe_access(exception, dump);
    if (exception->code == FAIL_FAST && exception->parameter_count >= 1)
        describe_failure(exception->parameters[0], dump);
}
