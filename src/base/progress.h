// How long work tells its caller how far it has come. Zero tells nobody.
#pragma once

#include <stdbool.h>

typedef struct {
    void (*report)(void *context, double done); // `done` runs from 0 to 1
    void *context;
    double skipped, unspent; // the shares of the whole before and after this part of the work
    // Once this is true it must stay so. The work may then end early, with a result that is fit
    // only to be freed.
    bool (*is_abandoned)(void *context);
} Progress;

static inline bool progress_is_abandoned(const Progress *progress) {
    return progress->is_abandoned && progress->is_abandoned(progress->context);
}

static inline void progress_report(const Progress *progress, double done) {
    if (progress->report)
        progress->report(progress->context,
                         progress->skipped + (1 - progress->skipped - progress->unspent) * done);
}

// The part of this work between the shares `from` and `to`.
static inline Progress progress_part(const Progress *whole, double from, double to) {
    double share = 1 - whole->skipped - whole->unspent;
    return (Progress){whole->report, whole->context, whole->skipped + share * from,
                      whole->unspent + share * (1 - to), whole->is_abandoned};
}
