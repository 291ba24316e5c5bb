#include "dump/elf/core_file.h"

#include "base/text.h"

#include <string.h>
#include <ucontext.h>

enum {
    LONGEST_MESSAGE = 2048,
    STACK_REACH = 512, // how far below its pointer a thread uses its stack
    LARGEST_FRAME = 1 << 20,
    PAGE_FAULT = 14,
    ANY_CODE = 0
};

const char *core_signal_name(int number) {
    static const char *const names[] = {
        [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL", [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT",
        [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGSEGV] = "SIGSEGV", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS"};
    return number > 0 && (size_t)number < COUNT_OF(names) ? names[number] : NULL;
}

static const char *explain_fault(const siginfo_t *signal) {
    static const struct {
        int number, code;
        const char *text;
    } faults[] = {{SIGSEGV, SEGV_MAPERR, "access to an unmapped address"},
                  {SIGSEGV, SEGV_ACCERR, "access that the page's protection forbids"},
                  {SIGSEGV, SI_KERNEL, "a pointer that is no address, or a misaligned access"},
                  {SIGBUS, BUS_ADRERR, "access beyond the end of a mapped file"},
                  {SIGFPE, FPE_INTDIV, "integer division by zero, or its overflow"},
                  {SIGFPE, ANY_CODE, "a floating-point exception"},
                  {SIGILL, ANY_CODE, "an illegal instruction"},
                  {SIGTRAP, ANY_CODE, "a breakpoint"},
                  {SIGSYS, ANY_CODE, "a system call that a seccomp filter forbids"}};
    for (size_t index = 0; index < COUNT_OF(faults); index++)
        if (faults[index].number == signal->si_signo &&
            (faults[index].code == signal->si_code || faults[index].code == ANY_CODE))
            return faults[index].text;
    return NULL;
}

// The address is at the stack pointer, and the stack's memory begins just above.
static bool is_overflow(const Core *core, uint64_t address, uint64_t pointer) {
    if (address + STACK_REACH < pointer || address > pointer + LARGEST_FRAME)
        return false;
    uint64_t word;
    return address < pointer + CORE_PAGE || !core_read_memory(core, pointer, &word, sizeof word);
}

static void set_address(const Core *core, uint64_t address, uint64_t pointer) {
    core->dump->has_address = true;
    core->dump->address = address;
    if (core->signal.si_signo == SIGSEGV && is_overflow(core, address, pointer))
        core->dump->explanation = "stack overflow";
}

// A handler that reports a crash usually raises the signal again. A signal's frame
// has the thread's last fault.
static bool explain_handled(const Core *core) {
    ucontext_t context;
    const greg_t *saved = context.uc_mcontext.gregs;
    if (core->fault_context == 0 ||
        !core_read_memory(core, core->fault_context, &context, offsetof(ucontext_t, uc_sigmask)) ||
        saved[REG_TRAPNO] != PAGE_FAULT ||
        (core->signal.si_signo != SIGSEGV && core->signal.si_signo != SIGBUS))
        return false;
    core->dump->explanation = "a bad access, raised again by the program's handler";
    set_address(core, (uint64_t)saved[REG_CR2], (uint64_t)saved[REG_RSP]);
    return true;
}

static void explain_sent(const Core *core) {
    Dump *dump = core->dump;
    bool is_own = core->signal.si_code == SI_TKILL || (uint32_t)core->signal.si_pid == dump->pid;
    if (!is_own) {
        char *text = memory_format("sent by process %d", core->signal.si_pid);
        dump->explanation = string_pool_keep(&dump->strings, text);
        free(text);
    } else if (!explain_handled(core)) {
        dump->explanation = "raised by the program itself";
    }
}

// The variable points at | size: 4 | text |.
static const char *read_message(const Core *core) {
    uint64_t place;
    char text[LONGEST_MESSAGE];
    if (core->message_variable == 0 ||
        !core_read_memory(core, core->message_variable, &place, sizeof place) ||
        !core_read_memory(core, place + sizeof(uint32_t), text, sizeof text))
        return NULL;
    size_t length = strnlen(text, sizeof text);
    while (length > 0 && text[length - 1] == '\n')
        length--;
    StringPool *strings = &core->dump->strings;
    return length > 0 ? string_pool_text(strings, string_pool_add(strings, text, length)) : NULL;
}

static bool is_from_allocator(const char *message) {
    static const char *const starts[] = {"free(): ",
                                         "malloc(): ",
                                         "realloc(): ",
                                         "calloc(): ",
                                         "munmap_chunk(",
                                         "mremap_chunk(",
                                         "malloc_",
                                         "int_mallinfo(",
                                         "tcache_",
                                         "double free",
                                         "corrupted ",
                                         "invalid fastbin",
                                         "invalid chunk",
                                         "unaligned ",
                                         "break adjusted",
                                         "_int_",
                                         "Fatal glibc error: malloc"};
    return text_begins_with_any(message, starts, COUNT_OF(starts), strncmp) ||
           strstr(message, ": malloc.c:") != NULL;
}

void core_explain(Core *core) {
    Dump *dump = core->dump;
    const siginfo_t *signal = &core->signal;
    dump->cause = core_signal_name(signal->si_signo);
    if (dump->cause && core->has_details && signal->si_code <= 0) {
        explain_sent(core);
    } else if (dump->cause && core->has_details) {
        dump->explanation = explain_fault(signal);
        if ((signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS) &&
            signal->si_code != SI_KERNEL)
            set_address(core, (uintptr_t)signal->si_addr, core->registers.items[0].rsp);
    }
    dump->message = read_message(core);
    dump->is_heap_corruption = dump->message && is_from_allocator(dump->message);
    if (dump->is_heap_corruption)
        dump->explanation = "the allocator found its heap corrupted";
    else
        dump->suspects.count = 0;
}
