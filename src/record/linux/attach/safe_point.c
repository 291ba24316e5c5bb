#include "record/linux/attach/safe_point.h"

#include "agent/unwind/cfi.h"
#include "record/linux/attach/tracee.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    STACK_NEEDED = 64 << 10,
    MOST_FRAMES = 4096,
    HOOK_SIZE = 5,     // the bytes at the start of a function that the agent may overwrite
    LOCK_CONTENDED = 2 // the value that a thread waits on for one of the C library's locks
};

typedef enum {
    WALK_ON,
    WALK_UNSAFE,
    WALK_OUTERMOST,
    WALK_LOST
} Walk;

static RemoteRange range_of(const Remote *remote, const RemoteModule *module, const char *name) {
    Elf64_Sym symbol;
    return remote_symbol(remote, module, name, &symbol)
               ? (RemoteRange){module->bias + symbol.st_value, symbol.st_size}
               : (RemoteRange){0, 0};
}

static bool holds(RemoteRange range, uint64_t address) {
    return address - range.start < range.size;
}

void safe_points_open(SafePoints *points, Remote *remote, const RemoteModule *libc,
                      uint64_t sigreturn) {
    // These hold a lock while they call the program back or block, or they end the process.
    static const char *const names[SAFE_POINT_FORBIDDEN] = {
        "dl_iterate_phdr", "fork", "malloc_stats", "malloc_info", "malloc_trim", "exit", "abort"};
    *points = (SafePoints){
        .remote = remote, .sigreturn = sigreturn, .system_call = range_of(remote, libc, "syscall")};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        points->forbidden[index] = range_of(remote, libc, names[index]);
}

void safe_points_prepare(SafePoints *points) {
    RemoteModule *modules[] = {remote_module_of_kind(points->remote, REMOTE_LIBC),
                               remote_module_at(points->remote, points->remote->program_entry)};
    for (size_t index = 0; index < COUNT_OF(modules); index++)
        if (modules[index])
            remote_unwind_table(points->remote, modules[index]);
}

// An allocator blocks only for a lock. Every other wait is the program's own.
static bool waits_for_program(const SafePoints *points, const struct user_regs_struct *registers) {
    return tracee_was_blocked(registers) &&
           (registers->orig_rax != SYS_futex || holds(points->system_call, registers->rip) ||
            (registers->rsi & FUTEX_CMD_MASK) != FUTEX_WAIT ||
            (uint32_t)registers->rdx != LOCK_CONTENDED);
}

static bool is_forbidden(const SafePoints *points, uint64_t address) {
    for (size_t index = 0; index < SAFE_POINT_FORBIDDEN; index++)
        if (holds(points->forbidden[index], address))
            return true;
    return false;
}

static bool is_safe_frame(const SafePoints *points, const RemoteModule *module, uint64_t address,
                          bool innermost, bool waiting) {
    switch (module->kind) {
    case REMOTE_LIBC:
        return !is_forbidden(points, address) && (waiting || !innermost);
    case REMOTE_ALLOCATOR:
        // Nothing tells a program's own malloc from the rest of its code.
        return waiting && module->is_program;
    default:
        return module->kind == REMOTE_OTHER;
    }
}

// Knows only what compilers write for a frame that aligns the stack: a register plus an offset, or
// the word there.
static bool evaluate(const Remote *remote, const uint8_t *next,
                     const uint64_t values[CFI_REGISTERS], uint64_t *result) {
    enum {
        DEREFERENCE = 0x06,
        FIRST_REGISTER = 0x70
    };
    uint64_t length = cfi_read_unsigned(&next);
    const uint8_t *end = next + length;
    if (length < 2 || *next < FIRST_REGISTER || *next >= FIRST_REGISTER + CFI_IP)
        return false;
    *result = values[*next++ - FIRST_REGISTER];
    *result += (uint64_t)cfi_read_signed(&next);
    return next == end ||
           (next + 1 == end && *next == DEREFERENCE && remote_read(remote, *result, result, 8));
}

static bool move_to_caller(const Remote *remote, const CfiRow *row,
                           uint64_t values[CFI_REGISTERS]) {
    uint64_t own[CFI_REGISTERS], cfa;
    memcpy(own, values, sizeof own);
    if (!row->cfa_expression && row->cfa_register < CFI_REGISTERS)
        cfa = own[row->cfa_register] + (uint64_t)row->cfa_offset;
    else if (!row->cfa_expression || !evaluate(remote, row->cfa_expression, own, &cfa))
        return false;
    for (size_t number = 0; number < CFI_REGISTERS; number++) {
        uint64_t place = cfa + (uint64_t)row->values[number];
        if (row->rules[number] == CFI_AT_OFFSET ||
            (row->rules[number] == CFI_AT_EXPRESSION &&
             evaluate(remote, (const uint8_t *)row->values[number], own, &place)))
            remote_read(remote, place, &values[number], sizeof *values);
    }
    values[CFI_SP] = cfa;
    return row->rules[CFI_IP] == CFI_AT_OFFSET && cfa > own[CFI_SP];
}

static Walk step(const Remote *remote, RemoteModule *module, uint64_t address, bool innermost,
                 uint64_t values[CFI_REGISTERS]) {
    const uint8_t *table = remote_unwind_table(remote, module);
    CfiState state;
    uintptr_t in_copy = (uintptr_t)table + address - module->table;
    CfiTable source = {table, (uintptr_t)module->copy,
                       (uintptr_t)module->copy + module->segment_size};
    if (cfi_find_row(&source, in_copy, &state) != CFI_FOUND)
        return WALK_LOST;
    if (innermost && in_copy > state.function && in_copy < state.function + HOOK_SIZE)
        return WALK_UNSAFE;
    const CfiRow *row = &state.row;
    if (row->rules[CFI_IP] == CFI_UNDEFINED)
        return WALK_OUTERMOST;
    if (state.signal_frame)
        return WALK_UNSAFE;
    return move_to_caller(remote, row, values) ? WALK_ON : WALK_LOST;
}

// Only a stack that ends in the C library is a thread's own. A coroutine's has unknown room.
static Walk walk(SafePoints *points, const struct user_regs_struct *r, bool waiting) {
    uint64_t values[CFI_REGISTERS] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                      r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                      r->r12, r->r13, r->r14, r->r15, r->rip};
    for (int depth = 0; depth < MOST_FRAMES; depth++) {
        uint64_t address = values[CFI_IP] - (depth > 0);
        RemoteModule *module = remote_module_at(points->remote, address);
        if (!module)
            return remote_region(points->remote, address) ? WALK_LOST : WALK_UNSAFE;
        if (!is_safe_frame(points, module, address, depth == 0, waiting))
            return WALK_UNSAFE;
        Walk result = step(points->remote, module, address, depth == 0, values);
        // The C library has tables for all its code, but for where a makecontext stack ends.
        if (result == WALK_LOST && module->kind == REMOTE_LIBC && depth > 0)
            return WALK_UNSAFE;
        if (result != WALK_ON)
            return result == WALK_OUTERMOST && module->kind != REMOTE_LIBC && !module->is_program
                       ? WALK_LOST
                       : result;
    }
    return WALK_LOST;
}

// Where code has no unwind tables, any word of the stack may be a return address.
static bool looks_harmless(const SafePoints *points, uint64_t start, uint64_t end) {
    uint64_t words[512];
    for (start = start / 8 * 8; start < end; start += sizeof words) {
        size_t size = MIN_OF(sizeof words, end - start);
        if (!remote_read(points->remote, start, words, size))
            return false;
        for (size_t index = 0; index < size / 8; index++)
            if (words[index] == points->sigreturn || is_forbidden(points, words[index]))
                return false;
    }
    return true;
}

bool safe_point_reached(SafePoints *points, const struct user_regs_struct *registers) {
    bool waiting = waits_for_program(points, registers);
    Walk result = walk(points, registers, waiting);
    const RemoteRegion *stack = remote_region(points->remote, registers->rsp);
    if (result == WALK_UNSAFE || !stack)
        return false;
    if (stack->is_main_stack)
        return result == WALK_OUTERMOST || looks_harmless(points, registers->rsp, stack->end);
    // A stack that the program supplied may be a small part of its mapping, with data below it. One
    // that fills its mapping starts at a guard.
    const RemoteRegion *below = remote_region(points->remote, stack->start - 1);
    return result == WALK_OUTERMOST && registers->rsp - stack->start >= STACK_NEEDED && below &&
           below->is_guard;
}
