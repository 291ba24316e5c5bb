// What a tape says about resident memory in a window of time, whose ends are both included.
#pragma once

#include "tape/catalog.h"

// The surveys of all processes at one moment.
typedef struct {
    const TapeSurvey *first; // in the catalog
    size_t count;
    TapeSurvey sum;
} ResidenceMoment;

// Finds the moment that tells most about the peak: see tape_survey_merit. False if there is none.
bool residence_explain(const TapeCatalog *catalog, uint64_t from, uint64_t to,
                       ResidenceMoment *moment);

// False for a part that the survey could not tell from others. Its bytes are in those.
bool residence_knows(const TapeCatalog *catalog, const TapeSurvey *survey, TapePart part);
// As in JSON.
const char *residence_part_name(TapePart part);

// The first sample with the least available memory, or NULL. A sample holds until the next.
const TapeMachine *residence_tightest(const TapeCatalog *catalog, uint64_t from, uint64_t to);
