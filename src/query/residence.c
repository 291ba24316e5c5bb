#include "query/residence.h"

bool residence_explain(const TapeCatalog *catalog, uint64_t from, uint64_t to,
                       ResidenceMoment *moment) {
    *moment = (ResidenceMoment){0};
    for (size_t index = 0; index < catalog->surveys.count;) {
        ResidenceMoment next = {.first = &catalog->surveys.items[index]};
        next.sum.time = next.first->time;
        for (;
             index < catalog->surveys.count && catalog->surveys.items[index].time == next.sum.time;
             index++, next.count++)
            tape_survey_add(&next.sum, &catalog->surveys.items[index]);
        if (next.sum.time >= from && next.sum.time <= to &&
            tape_survey_merit(&next.sum) >= tape_survey_merit(&moment->sum))
            *moment = next;
    }
    return moment->count > 0;
}

bool residence_knows(const TapeCatalog *catalog, const TapeSurvey *survey, TapePart part) {
    if (part == TAPE_PART_FILES || part == TAPE_PART_SHARED || part == TAPE_PART_REST)
        return true;
    if ((part == TAPE_PART_LIVE && !(catalog->settings.tables >> TAPE_HEAP & 1)) ||
        (part == TAPE_PART_DIRECT && !(catalog->settings.tables >> TAPE_VM & 1)))
        return false;
    // In a sum, other processes may have shown theirs.
    return !(survey->limits & TAPE_SURVEY_HIDDEN) || survey->parts[part] > 0;
}

const char *residence_part_name(TapePart part) {
    static const char *const names[TAPE_PARTS] = {"live",   "allocator", "direct",  "files",
                                                  "shared", "stacks",    "globals", "rest"};
    return names[part];
}

const TapeMachine *residence_tightest(const TapeCatalog *catalog, uint64_t from, uint64_t to) {
    const TapeMachine *tightest = NULL;
    for (size_t index = 0; index < catalog->machine.count; index++) {
        const TapeMachine *sample = &catalog->machine.items[index];
        if (sample->time <= to &&
            (!tightest || sample->time <= from || sample->available < tightest->available))
            tightest = sample;
    }
    return tightest;
}
