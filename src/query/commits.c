#include "query/commits.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// By the number of a name in `names`, less 1.
typedef struct {
    StringPool names;
    ARRAY_OF(uint64_t) bytes;
} Sums;

static Sums sum_by_heap(Tape *tape, const QueryFilter *filter, TapeTable table,
                        const char *moment) {
    Query census = {.filter = {table, (char *)moment, (char *)moment, .process = filter->process},
                    .keys = {{QUERY_KEY_HEAP}, 1},
                    .skip_growth = true};
    QueryResult result;
    Sums sums = {0};
    if (!query_run(tape, &census, &result, &(Error){{0}}))
        return sums;
    for (size_t index = 0; index < result.grouping.rows.count; index++) {
        const QueryRow *row = &result.grouping.rows.items[index];
        string_pool_keep(&sums.names, grouping_label(&result.grouping, row, QUERY_KEY_HEAP));
        ARRAY_PUSH(sums.bytes, row->figures.of[QUERY_SIZE]);
    }
    query_result_free(&result);
    return sums;
}

static uint64_t sum_of(const Sums *sums, const char *name) {
    uint32_t number = string_pool_find(&sums->names, name);
    return number != 0 && sums->bytes.items ? sums->bytes.items[number - 1] : 0;
}

static void free_sums(Sums *sums) {
    string_pool_free(&sums->names);
    free(sums->bytes.items);
}

static int compare(const void *left, const void *right) {
    const HeapCommit *one = left, *other = right;
    return one->committed != other->committed ? (one->committed < other->committed ? 1 : -1)
                                              : strcmp(one->name, other->name);
}

static bool has_commits(const TapeCatalog *catalog) {
    for (size_t lane = 0; lane < catalog->threads.count; lane++) {
        const TapeThread *entry = &catalog->threads.items[lane];
        if (entry->table == TAPE_VM && entry->heap &&
            strncmp(entry->heap, TAPE_COMMITS_OF_HEAP, strcspn(TAPE_COMMITS_OF_HEAP, "%")) == 0)
            return true;
    }
    return false;
}

HeapCommits commits_find(Tape *tape, const QueryResult *result) {
    const TapeCatalog *catalog = tape_catalog(tape);
    HeapCommits heaps = {0};
    if (result->table != TAPE_HEAP || !has_commits(catalog))
        return heaps;
    const QueryFilter *filter = result->selection.filter;
    char *moment = filter->at ? filter->at : filter->to ? filter->to : "end", time[32];
    // Each table has a peak of its own, so that of the heap goes by its time.
    snprintf(time, sizeof time, "%" PRIu64 "us", commits_time(result) + 1);
    Sums committed =
        sum_by_heap(tape, filter, TAPE_VM, strcmp(moment, "peak") == 0 ? time : moment);
    Sums live = sum_by_heap(tape, filter, TAPE_HEAP, moment);
    Map seen = {0};
    for (size_t lane = 0; lane < catalog->threads.count; lane++) {
        const char *name = catalog->threads.items[lane].heap;
        if (!name || catalog->threads.items[lane].table != TAPE_HEAP ||
            map_get(&seen, (uintptr_t)name))
            continue;
        map_set(&seen, (uintptr_t)name, 1);
        char *kind = memory_format(TAPE_COMMITS_OF_HEAP, name);
        if (sum_of(&committed, kind) > 0)
            ARRAY_PUSH(heaps, (HeapCommit){name, sum_of(&live, name), sum_of(&committed, kind)});
        free(kind);
    }
    if (heaps.count > 0)
        qsort(heaps.items, heaps.count, sizeof *heaps.items, compare);
    map_free(&seen);
    free_sums(&committed);
    free_sums(&live);
    return heaps;
}
