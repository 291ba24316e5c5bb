#include "query/wakes.h"

#include "query/spans.h"

#include <string.h>

// A thread's wait, and the chain from its waker on.
typedef struct {
    uint64_t end;
    WakeLink links[WAKES_MOST_LINKS - 1];
    size_t length;
} Waking;

// A waker may have waited again by the time that the thread which it woke gets to run.
typedef struct {
    Waking latest, earlier;
} History;

typedef struct {
    const QueryResult *result;
    Map places; // by thread: the index of its history, plus 1
    ARRAY_OF(History) histories;
    Map numbers; // by hash: the index of a chain, plus 1
    WakeChains chains;
    uint64_t end;
} Finder;

static History *history_of(Finder *finder, uint32_t thread) {
    if (map_get(&finder->places, thread) == 0) {
        ARRAY_PUSH(finder->histories, (History){0});
        map_set(&finder->places, thread, (uint32_t)finder->histories.count);
    }
    return &finder->histories.items[map_get(&finder->places, thread) - 1];
}

static Waking follow(Finder *finder, const TapeThread *lane, uint32_t thread, uint64_t end) {
    Waking waking = {.end = end};
    if (lane->labels.waker == 0)
        return waking;
    waking.links[waking.length++] = (WakeLink){lane->labels.waker - 1, lane->labels.waker_stack};
    const History *history = history_of(finder, lane->labels.waker - 1);
    const Waking *before = history->latest.end <= end ? &history->latest : &history->earlier;
    for (size_t index = 0; index < before->length && waking.length < COUNT_OF(waking.links) &&
                           before->links[index].thread != thread;
         index++)
        waking.links[waking.length++] = before->links[index];
    return waking;
}

static uint64_t hash_of(const QueryResult *result, const WakeChain *chain) {
    uint64_t hash = 0;
    for (const WakeLink *link = chain->links; link < chain->links + chain->length; link++) {
        StackPosition site = sites_of(&result->sites, link->stack);
        hash = (hash ^ hash >> 29 ^ link->thread) * 0x9e3779b97f4a7c15U + 1;
        hash = (hash ^ hash >> 29 ^ stack_call_id(result->catalog, site)) * 0x9e3779b97f4a7c15U;
    }
    return hash;
}

static void count(Finder *finder, const TapeSpan *span, uint32_t thread, const Waking *waking) {
    WakeChain chain = {.links = {{thread, span->stack}}, .length = 1};
    for (size_t index = 0; index < waking->length; index++)
        chain.links[chain.length++] = waking->links[index];
    uint64_t hash = hash_of(finder->result, &chain);
    if (map_get(&finder->numbers, hash) == 0) {
        ARRAY_PUSH(finder->chains, chain);
        map_set(&finder->numbers, hash, (uint32_t)finder->chains.count);
    }
    WakeChain *sum = &finder->chains.items[map_get(&finder->numbers, hash) - 1];
    sum->count++;
    sum->size += span->size;
}

static void visit(void *context, const TapeSpan *spans, size_t span_count, uint64_t first) {
    (void)first;
    Finder *finder = context;
    const TapeCatalog *catalog = finder->result->catalog;
    for (const TapeSpan *span = spans; span < spans + span_count; span++) {
        const TapeThread *lane = &catalog->threads.items[span->thread];
        if (lane->labels.kind && strcmp(lane->labels.kind, TAPE_PREEMPTED) == 0)
            continue;
        uint32_t thread = tape_catalog_thread(catalog, span->thread);
        Waking waking = follow(finder, lane, thread, span->end);
        History *history = history_of(finder, thread);
        *history = (History){waking, history->latest};
        if (waking.length > 0 &&
            spans_selects(&finder->result->selection, finder->end, span, &(QueryType){0}))
            count(finder, span, thread, &waking);
    }
}

static int compare_chains(const void *left, const void *right) {
    const WakeChain *one = left, *other = right;
    return (one->size < other->size) - (one->size > other->size);
}

WakeChains wakes_find(Tape *tape, const QueryResult *result) {
    Finder finder = {.result = result, .end = tape_end(tape).time};
    tape_scan_spans(tape, &(TapeSpanScan){.to = TAPE_NEVER, .visit = visit, .context = &finder});
    if (finder.chains.count > 1)
        qsort(finder.chains.items, finder.chains.count, sizeof(WakeChain), compare_chains);
    map_free(&finder.places);
    map_free(&finder.numbers);
    free(finder.histories.items);
    return finder.chains;
}
