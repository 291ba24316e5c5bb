// Finds a thread of the target that is at a safe point, and calls the C library on it.
#pragma once

#include "record/linux/attach/target.h"
#include "record/linux/attach/tracee.h"
#include "record/recording.h"

// A thread-local variable of the C library that the calls would change.
typedef struct {
    uint64_t address; // 0 if there is none
    uint64_t value;
    size_t size;
} KeptVariable;

typedef struct {
    Target target;
    Remote remote;
    const RemoteModule *libc;
    Tracee tracee;
    KeptVariable error_number, load_error;
} Borrowed;

// Call borrow_end whatever the outcome. `scratch_size` is as for tracee_borrow.
bool borrow_begin(Borrowed *borrowed, const Target *target, const RecordOptions *options,
                  size_t scratch_size, const _Atomic bool *cancelled, Error *error);
void borrow_end(Borrowed *borrowed);

// After any stop, a transfer that is half done returns short, which not every program expects.
bool borrow_may_be_in_transfer(pid_t thread);

// Return false if there is no such function, or it did not return.
bool borrow_call(Borrowed *borrowed, uint64_t function, uint64_t first, uint64_t second);
bool borrow_call_libc(Borrowed *borrowed, const char *name, uint64_t first, uint64_t second);
// Returns the result, or minus an error number.
long borrow_system_call(Borrowed *borrowed, long number, uint64_t first, uint64_t second,
                        uint64_t third, uint64_t fourth);
