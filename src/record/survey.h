// Splits a process's resident size into its parts, by laying what the collector knows over what the
// system shows. It needs nothing but its plan, so it can run on any thread.
#pragma once

#include "tape/catalog.h"

typedef struct {
    uint64_t start, end;
    TapePart part;
} SurveyRange;

typedef ARRAY_OF(SurveyRange) SurveyRanges;

// The lists are in any order.
typedef struct {
    uint32_t pid;
    uint64_t resident; // when the plan was made
    uint64_t rings;    // resident, but left out of that
    SurveyRanges mappings, modules;
    SurveyRanges blocks;          // the large live ones, whose pages are looked up
    ARRAY_OF(uint64_t) witnesses; // the addresses of some small ones
    TapeSurvey survey;            // comes with its time, process, requested bytes and limits
    bool done;                    // false if the process has gone, or shrank too fast to tell
} SurveyPlan;

// Completes `survey` and sets `done`.
void survey_take(SurveyPlan *plan);
void survey_free(SurveyPlan *plan);
