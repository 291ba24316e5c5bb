// The parts of `heaptape check`: check.c judges, and check_verdict.c prints what it found.
#pragma once

#include "cli/report.h"
#include "query/diff.h"

enum {
    CHECK_MEASURES = 3
};

typedef struct {
    const char *name; // as in its option, and in JSON
    QueryColumn column;
    bool relative; // the limit follows from the baseline
    uint64_t value, limit, baseline;
} CheckLimit;

typedef struct {
    Report report;
    const char *baseline_path;
    double percent;
    ARRAY_OF(CheckLimit) limits;
    ARRAY_OF(char *) faults; // why the check fails whatever the figures
    bool lacks_history;      // either tape: then only leaks have stacks to blame
    Diff diff;               // the tape minus the baseline, if there is one
} Check;

static inline bool check_exceeds(const CheckLimit *limit) {
    return limit->value > limit->limit;
}

bool check_passed(const Check *check);
// These leave the rows in another order.
void check_print_text(Check *check);
void check_print_json(Check *check);
