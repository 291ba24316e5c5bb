#include "record/linux/attach/borrow.h"

#include "base/map.h"
#include "os/os.h"
#include "record/linux/attach/safe_point.h"
#include "record/linux/attach/sandbox.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// In microseconds.
enum {
    SEARCH_TIME = 10000000,
    CALLING_TIME = 20000000,
    SURVEY_INTERVAL = 100000,
    TRANSFER_MEMORY = 200000,
    PAUSE = 100,          // for a running thread to move on
    WAITING_PAUSE = 20000 // if all that were looked at are waiting
};

typedef enum {
    SEARCH_ON,
    SEARCH_FOUND,
    SEARCH_FAILED
} Search;

typedef struct {
    Borrowed *borrowed;
    const RecordOptions *options;
    SafePoints points;
    PidList threads;
    Map spared;  // threads whose transfer a stop may have cut short, which is not to happen again
    Map writing; // by thread: the microseconds into the search until which it is left alone
    uint64_t sigreturn, start;
    size_t scratch_size;
    bool any_running;
} Searcher;

static bool is_transfer(long number) {
    static const uint16_t numbers[] = {SYS_write,   SYS_writev,   SYS_pwritev2, SYS_sendto,
                                       SYS_sendmsg, SYS_sendmmsg, SYS_sendfile, SYS_splice};
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        if (number == numbers[index])
            return true;
    return false;
}

bool borrow_may_be_in_transfer(pid_t thread) {
    char text[256], *next = text;
    target_read(thread, "syscall", text, sizeof text);
    long number = strtol(next, &next, 10);
    uint64_t arguments[4];
    for (size_t index = 0; index < COUNT_OF(arguments); index++)
        arguments[index] = strtoull(next, &next, 16);
    if (number == SYS_write || number == SYS_sendto)
        return arguments[2] > PIPE_BUF;
    if (number == SYS_recvfrom || number == SYS_recvmsg)
        return (arguments[number == SYS_recvfrom ? 3 : 2] & MSG_WAITALL) != 0;
    return is_transfer(number);
}

static Search try_thread(Searcher *searcher, pid_t thread, Error *error) {
    Borrowed *borrowed = searcher->borrowed;
    Tracee *tracee = &borrowed->tracee;
    const Target *target = &borrowed->target;
    TraceeStop stop = tracee_stop(tracee, thread, searcher->start + SEARCH_TIME);
    if (stop == TRACEE_DENIED && !strchr("ZX", target_state(thread))) {
        target_refuse_denied(target, error);
        return SEARCH_FAILED;
    }
    if (stop == TRACEE_STOPPED && !sandbox_allows_restart(thread))
        tracee_avoid_restart_call(tracee);
    if (stop == TRACEE_STOPPED && is_transfer((long)tracee->registers.orig_rax) &&
        (int64_t)tracee->registers.rax > PIPE_BUF)
        map_set(&searcher->spared, (uint64_t)thread, 1);
    if (stop == TRACEE_STOPPED && safe_point_reached(&searcher->points, &tracee->registers)) {
        if (!sandbox_check(target, thread, searcher->options, error))
            return SEARCH_FAILED;
        if (tracee_borrow(tracee, &borrowed->remote, searcher->sigreturn, searcher->scratch_size))
            return SEARCH_FOUND;
    }
    searcher->any_running |= stop == TRACEE_STOPPED && !tracee_was_blocked(&tracee->registers);
    tracee_release(tracee, &borrowed->remote);
    return SEARCH_ON;
}

// The process may have started another program, or not have loaded its libraries yet.
static bool survey(Searcher *searcher, Error *error) {
    Borrowed *borrowed = searcher->borrowed;
    Remote *remote = &borrowed->remote;
    Target *target = &borrowed->target;
    if (!target_open(target, target->pid, error) || !target_check(target, error))
        return false;
    target_list_threads(target->pid, &searcher->threads);
    char byte;
    if (borrowed->libc && remote->thread == target->thread &&
        remote_read(remote, borrowed->libc->header, &byte, 1)) {
        remote_refresh(remote);
        return true;
    }
    remote_close(remote);
    borrowed->libc = NULL;
    if (!remote_open(remote, target->thread))
        return target_refuse_denied(target, error);
    const RemoteModule *libc = remote_module_of_kind(remote, REMOTE_LIBC);
    searcher->sigreturn = libc ? tracee_find_sigreturn(remote, libc) : 0;
    if (searcher->sigreturn) {
        borrowed->libc = libc;
        safe_points_open(&searcher->points, remote, libc, searcher->sigreturn);
        safe_points_prepare(&searcher->points);
    }
    return true;
}

// A thread that is woken in the middle of a transfer shows only as running.
static bool is_transferring(Searcher *searcher, pid_t thread) {
    uint32_t time = (uint32_t)(os_monotonic_time() - searcher->start);
    if (borrow_may_be_in_transfer(thread))
        map_set(&searcher->writing, (uint64_t)thread, time + TRANSFER_MEMORY);
    return time < map_get(&searcher->writing, (uint64_t)thread);
}

static Search try_threads(Searcher *searcher, Error *error) {
    Search search = SEARCH_ON;
    searcher->any_running = false;
    for (size_t index = 0; index < searcher->threads.count && search == SEARCH_ON; index++) {
        pid_t thread = searcher->threads.items[index];
        if (!map_get(&searcher->spared, (uint64_t)thread) && !is_transferring(searcher, thread))
            search = try_thread(searcher, thread, error);
    }
    return search;
}

static bool search(Searcher *searcher, const _Atomic bool *cancelled, Error *error) {
    const Borrowed *borrowed = searcher->borrowed;
    for (uint64_t now = searcher->start, next_survey = 0; now < searcher->start + SEARCH_TIME;
         now = os_monotonic_time()) {
        if (*cancelled)
            return target_refuse(&borrowed->target, error, "heaptape was interrupted.");
        if (now >= next_survey || !borrowed->libc) {
            if (!survey(searcher, error))
                return false;
            next_survey = now + SURVEY_INTERVAL;
        }
        Search result = borrowed->libc ? try_threads(searcher, error) : SEARCH_ON;
        if (result != SEARCH_ON)
            return result == SEARCH_FOUND;
        usleep(searcher->any_running ? PAUSE : WAITING_PAUSE);
    }
    if (!borrowed->libc)
        return target_refuse(&borrowed->target, error, "it has not loaded glibc.");
    return target_refuse(&borrowed->target, error,
                         "none of its threads came to a safe point in %d s: each stayed inside the "
                         "C library, the loader, an allocator, a signal handler or a long write. "
                         "Try again, or start it with 'heaptape record -- COMMAND'.",
                         SEARCH_TIME / 1000000);
}

// __errno_location begins by loading the variable's offset: mov DISTANCE(%rip), %rax.
static uint64_t find_errno(const Borrowed *borrowed) {
    const Remote *remote = &borrowed->remote;
    uint64_t function = remote_function(remote, borrowed->libc, "__errno_location"), offset;
    uint8_t code[32];
    int32_t distance;
    const uint8_t *load = remote_read(remote, function, code, sizeof code)
                              ? memmem(code, sizeof code - sizeof distance, "\x48\x8b\x05", 3)
                              : NULL;
    if (!load)
        return 0;
    memcpy(&distance, load + 3, sizeof distance);
    uint64_t place = function + (uint64_t)(load + 3 + sizeof distance - code + distance);
    return remote_read(remote, place, &offset, sizeof offset)
               ? borrowed->tracee.registers.fs_base + offset
               : 0;
}

static KeptVariable keep(const Remote *remote, uint64_t address, size_t size) {
    KeptVariable variable = {address, 0, size};
    return remote_read(remote, address, &variable.value, size) ? variable : (KeptVariable){0};
}

static void keep_variables(Borrowed *borrowed) {
    const Remote *remote = &borrowed->remote;
    uint64_t address = find_errno(borrowed), none = 0;
    borrowed->error_number = keep(remote, address, sizeof(int));
    // dlopen would free the message that the program is about to ask dlerror for.
    Elf64_Sym known, wanted;
    if (address && remote_symbol(remote, borrowed->libc, "errno", &known) &&
        remote_symbol(remote, borrowed->libc, "__libc_dlerror_result", &wanted))
        borrowed->load_error = keep(remote, address - known.st_value + wanted.st_value, 8);
    remote_write(remote, borrowed->load_error.address, &none, borrowed->load_error.size);
}

bool borrow_begin(Borrowed *borrowed, const Target *target, const RecordOptions *options,
                  size_t scratch_size, const _Atomic bool *cancelled, Error *error) {
    *borrowed = (Borrowed){.target = *target, .remote.memory = -1};
    Searcher searcher = {.borrowed = borrowed,
                         .options = options,
                         .start = os_monotonic_time(),
                         .scratch_size = scratch_size};
    bool found = search(&searcher, cancelled, error);
    free(searcher.threads.items);
    map_free(&searcher.spared);
    map_free(&searcher.writing);
    if (found) {
        borrowed->tracee.deadline = os_monotonic_time() + CALLING_TIME;
        keep_variables(borrowed);
    }
    return found;
}

void borrow_end(Borrowed *borrowed) {
    const KeptVariable *variables[] = {&borrowed->error_number, &borrowed->load_error};
    for (size_t index = 0; index < COUNT_OF(variables) && borrowed->tracee.stopped; index++)
        remote_write(&borrowed->remote, variables[index]->address, &variables[index]->value,
                     variables[index]->size);
    tracee_release(&borrowed->tracee, &borrowed->remote);
    remote_close(&borrowed->remote);
}

bool borrow_call(Borrowed *borrowed, uint64_t function, uint64_t first, uint64_t second) {
    long unwanted;
    return function && tracee_call(&borrowed->tracee, &borrowed->remote, function,
                                   (uint64_t[6]){first, second}, &unwanted);
}

bool borrow_call_libc(Borrowed *borrowed, const char *name, uint64_t first, uint64_t second) {
    return borrow_call(borrowed, remote_function(&borrowed->remote, borrowed->libc, name), first,
                       second);
}

long borrow_system_call(Borrowed *borrowed, long number, uint64_t first, uint64_t second,
                        uint64_t third, uint64_t fourth) {
    uint64_t function = remote_function(&borrowed->remote, borrowed->libc, "syscall");
    uint64_t arguments[6] = {(uint64_t)number, first, second, third, fourth};
    long result = -ENOSYS;
    return function &&
                   tracee_call(&borrowed->tracee, &borrowed->remote, function, arguments, &result)
               ? result
               : -ESRCH;
}
