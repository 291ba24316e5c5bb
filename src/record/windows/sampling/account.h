// Turns the looks at one thread into samples and waits. For the main thread.
#pragma once

#include "record/spans.h"
#include "record/windows/sampling/look.h"

enum {
    ACCOUNT_MOST_UNPAID = 64
};

typedef struct {
    uint64_t time;
    uint32_t stack;
} AccountSample;

// Set `thread`, and leave the rest zero. Times are nanoseconds.
typedef struct {
    uint32_t thread, cpu_lane; // on the tape
    bool started;
    Look last; // with `since` of the first look at its wait
    uint32_t last_stack, last_running_stack;

    AccountSample unpaid[ACCOUNT_MOST_UNPAID];
    uint32_t unpaid_count;
    uint64_t paid; // of its CPU time

    uint64_t cpu_at_wait, cpu_before_wait;
    int64_t idle; // time in which it seemed to run, less its CPU time; not yet on the tape
} Account;

void account_add(Collector *collector, Account *account, const Look *look, uint32_t stack);
