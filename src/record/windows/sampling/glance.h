// Looks at one thread. For the sweeping thread.
#pragma once

#include "record/windows/guard.h"
#include "record/windows/sampling/subject.h"

// A look, with room for its frames.
typedef struct {
    Look look;
    uint64_t frames[WIRE_MAX_FRAMES + 1];
} Glance;

typedef enum {
    GLANCE_MADE,
    GLANCE_NEEDLESS, // the thread has not run
    GLANCE_FAILED
} GlanceOutcome;

// Makes the look for the thread's end, if that has come.
GlanceOutcome glance_take(Subject *subject, SubjectThread *thread, bool wants_waits,
                          GuardNote *note, Glance *glance);
Look glance_end(Subject *subject, SubjectThread *thread);

// Returns NULL if the thread cannot be opened, with the cause in GetLastError.
SubjectThread *glance_open(const Subject *subject, uint32_t tid);
