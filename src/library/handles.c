// The library's tapes, queries and results.
#include "library/handles.h"

#include "import/import.h"

Error *handles_error(void) {
    static _Thread_local Error error;
    return &error;
}

const char *heaptape_error(void) {
    return handles_error()->message;
}

HeaptapeTape *heaptape_open(const char *path, HeaptapeProgress *progress, void *context) {
    return handles_of_tape(
        import_open(path, &(Progress){.report = progress, .context = context}, handles_error()));
}

void heaptape_close(HeaptapeTape *tape) {
    if (tape)
        tape_close(handles_tape(tape));
}

static const TapeCatalog *catalog_of(const HeaptapeTape *tape) {
    return tape_catalog((const Tape *)tape);
}

bool heaptape_complete(const HeaptapeTape *tape) {
    return tape_catalog_complete(catalog_of(tape), TAPE_TABLES);
}

const char *heaptape_warning(const HeaptapeTape *tape, size_t index) {
    const TapeCatalog *catalog = catalog_of(tape);
    return index < catalog->warnings.count ? catalog->warnings.items[index].text : NULL;
}

HeaptapeQuery *heaptape_query_new(void) {
    HeaptapeQuery *query = memory_zeroed(1, sizeof *query);
    query_init(&query->query);
    return query;
}

bool heaptape_query_set(HeaptapeQuery *query, const char *option, const char *value) {
    return query_set(&query->query, option, value, handles_error());
}

void heaptape_query_free(HeaptapeQuery *query) {
    if (query)
        query_free(&query->query);
    free(query);
}

HeaptapeResult *heaptape_run(HeaptapeTape *tape, const HeaptapeQuery *query,
                             HeaptapeProgress *progress, void *context) {
    HeaptapeResult *result = memory_zeroed(1, sizeof *result);
    result->query = query->query;
    result->query.progress = (Progress){.report = progress, .context = context};
    if (query_run(handles_tape(tape), &result->query, &result->result, handles_error()))
        return result;
    free(result);
    return NULL;
}

bool heaptape_estimated(const HeaptapeResult *result) {
    return query_sample_interval(&result->result) != 0;
}

void heaptape_result_free(HeaptapeResult *result) {
    if (!result)
        return;
    query_result_free(&result->result);
    string_pool_free(&result->texts);
    free(result->rows);
    free(result);
}
