#include "tape/catalog.h"

void tape_catalog_init(TapeCatalog *catalog) {
    *catalog = (TapeCatalog){.settings.tables = 1 << TAPE_HEAP};
    for (int frame = 0; frame < TAPE_FIRST_FRAME; frame++)
        ARRAY_PUSH(catalog->frames, (TapeFrame){.module = TAPE_NONE});
    ARRAY_PUSH(catalog->stacks, (TapeStack){0, 0});
}

void tape_catalog_free(TapeCatalog *catalog) {
    free(catalog->modules.items);
    free(catalog->symbols.items);
    free(catalog->frames.items);
    free(catalog->stacks.items);
    free(catalog->processes.items);
    free(catalog->threads.items);
    free(catalog->residents.items);
    free(catalog->surveys.items);
    free(catalog->machine.items);
    free(catalog->marks.items);
    for (TapeTable table = 0; table < TAPE_TABLES; table++)
        free(catalog->levels[table].items);
    free(catalog->warnings.items);
    string_pool_free(&catalog->strings);
    *catalog = (TapeCatalog){0};
}

const char *tape_extent_name(TapeExtent extent) {
    static const char *const names[] = {"whole", "ring", "live", "snapshot"};
    return names[extent];
}

uint64_t tape_survey_resident(const TapeSurvey *survey) {
    uint64_t resident = 0;
    for (TapePart part = 0; part < TAPE_PARTS; part++)
        resident += survey->parts[part];
    return resident;
}

uint64_t tape_survey_merit(const TapeSurvey *survey) {
    uint64_t resident = tape_survey_resident(survey);
    return resident - MIN_OF(survey->drift, resident);
}

void tape_survey_add(TapeSurvey *sum, const TapeSurvey *survey) {
    for (TapePart part = 0; part < TAPE_PARTS; part++)
        sum->parts[part] += survey->parts[part];
    sum->requested += survey->requested;
    sum->swapped += survey->swapped;
    sum->drift += survey->drift;
    sum->limits |= survey->limits;
}

size_t tape_catalog_thread_count(const TapeCatalog *catalog) {
    size_t count = 0;
    for (uint32_t lane = 0; lane < catalog->threads.count; lane++)
        count += tape_catalog_thread(catalog, lane) == lane;
    return count;
}

void tape_catalog_warn(TapeCatalog *catalog, bool gap, const char *text) {
    text = string_pool_keep(&catalog->strings, text);
    for (size_t index = 0; index < catalog->warnings.count; index++) {
        if (catalog->warnings.items[index].text == text) {
            catalog->warnings.items[index].gap |= gap;
            return;
        }
    }
    ARRAY_PUSH(catalog->warnings, (TapeWarning){text, gap});
}

bool tape_catalog_complete(const TapeCatalog *catalog) {
    for (size_t index = 0; index < catalog->warnings.count; index++)
        if (catalog->warnings.items[index].gap)
            return false;
    return true;
}
