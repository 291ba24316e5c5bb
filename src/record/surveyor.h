// The thread that takes surveys, one batch at a time. A survey can wait for its process without
// end, so nothing here waits long for the thread.
#pragma once

#include "record/survey.h"

typedef struct Surveyor Surveyor;

typedef struct {
    ARRAY_OF(SurveyPlan) plans;
    uint64_t cost; // microseconds of processor time
} SurveyBatch;

// Returns NULL if there is no thread to be had.
Surveyor *surveyor_start(void);
void surveyor_stop(Surveyor *surveyor);

// Takes over the batch. The previous one must have been collected.
void surveyor_submit(Surveyor *surveyor, const SurveyBatch *batch);
// Gives the batch back if it is done within `patience` microseconds.
bool surveyor_collect(Surveyor *surveyor, uint64_t patience, SurveyBatch *batch);

void surveyor_free_batch(SurveyBatch *batch);
