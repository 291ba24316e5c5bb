#include "tape/catalog.h"

#include <string.h>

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
    for (TapeTable table = 0; table < TAPE_BLOCK_TABLES; table++)
        free(catalog->levels[table].items);
    free(catalog->crashes.items);
    free(catalog->warnings.items);
    map_free(&catalog->warning_numbers);
    string_pool_free(&catalog->strings);
    *catalog = (TapeCatalog){0};
}

bool tape_module_has_file(const TapeModule *module) {
    return strcmp(module->path, TAPE_KERNEL_MODULE) != 0 &&
           strcmp(module->path, TAPE_VDSO_MODULE) != 0;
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

void tape_catalog_warn(TapeCatalog *catalog, TapeWarning warning) {
    uint32_t text = string_pool_add(&catalog->strings, warning.text, strlen(warning.text));
    uint64_t key = (uint64_t)text << 32 | warning.tables;
    uint32_t number = map_get(&catalog->warning_numbers, key);
    if (number != 0) {
        catalog->warnings.items[number - 1].gap |= warning.gap;
        return;
    }
    warning.text = string_pool_text(&catalog->strings, text);
    ARRAY_PUSH(catalog->warnings, warning);
    map_set(&catalog->warning_numbers, key, (uint32_t)catalog->warnings.count);
}

const TapeWarning *tape_catalog_next_warning(const TapeCatalog *catalog, TapeTable table,
                                             size_t *index) {
    while (*index < catalog->warnings.count) {
        const TapeWarning *warning = &catalog->warnings.items[(*index)++];
        if (warning->tables == 0 || table == TAPE_TABLES || warning->tables >> table & 1)
            return warning;
    }
    return NULL;
}

bool tape_catalog_complete(const TapeCatalog *catalog, TapeTable table) {
    const TapeWarning *warning;
    for (size_t index = 0; (warning = tape_catalog_next_warning(catalog, table, &index));)
        if (warning->gap)
            return false;
    return true;
}
