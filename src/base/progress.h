// How long work tells its caller how far it has come. Zero tells nobody.
#pragma once

typedef struct {
    void (*report)(void *context, double done); // `done` runs from 0 to 1
    void *context;
    double skipped, unspent; // the shares of the whole before and after this part of the work
} Progress;

static inline void progress_report(const Progress *progress, double done) {
    if (progress->report)
        progress->report(progress->context,
                         progress->skipped + (1 - progress->skipped - progress->unspent) * done);
}

// The part of this work between the shares `from` and `to`.
static inline Progress progress_part(const Progress *whole, double from, double to) {
    double share = 1 - whole->skipped - whole->unspent;
    return (Progress){whole->report, whole->context, whole->skipped + share * from,
                      whole->unspent + share * (1 - to)};
}
