#include "query/neighbours.h"

#include "query/pivot.h"

// Where the function is in a stack. Each is in stack 0 if there is none.
typedef struct {
    StackPosition inner, outer, callee;
} Sighting;

typedef struct {
    Calls *calls;
    uint64_t function;
    Map verdicts;  // by name: 1 + whether it is the function's
    bool *lacking; // by frame: whether it is known not to have the function
} Seeker;

static bool is_function(Seeker *seeker, StackPosition at) {
    uint32_t name = calls_name(seeker->calls, at);
    if (map_get(&seeker->verdicts, name) == 0)
        map_set(
            &seeker->verdicts, name,
            1U + (pivot_id(0, string_pool_text(&seeker->calls->names, name)) == seeker->function));
    return map_get(&seeker->verdicts, name) - 1;
}

static Sighting look_into(Seeker *seeker, uint32_t stack, Sighting sighting) {
    const TapeCatalog *catalog = seeker->calls->catalog;
    bool *lacking = &seeker->lacking[catalog->stacks.items[stack].frame];
    for (uint32_t symbol = MAX_OF(stack_frame(catalog, stack)->symbol_count, 1); symbol-- > 0;) {
        StackPosition at = {stack, symbol};
        if (!*lacking && is_function(seeker, at))
            sighting = (Sighting){at, sighting.outer.stack ? sighting.outer : at, {0, 0}};
        else if (sighting.inner.stack && !sighting.callee.stack)
            sighting.callee = at;
    }
    *lacking = sighting.inner.stack != stack;
    return sighting;
}

static Sighting *find_sightings(Calls *calls, uint64_t function) {
    const TapeCatalog *catalog = calls->catalog;
    Seeker seeker = {calls, function,
                     .lacking = memory_zeroed(catalog->frames.count, sizeof(bool))};
    Sighting *sightings = memory_zeroed(catalog->stacks.count, sizeof *sightings);
    for (uint32_t stack = 1; stack < catalog->stacks.count; stack++)
        if (stack_has_call(catalog, (StackPosition){stack, 0}))
            sightings[stack] =
                look_into(&seeker, stack, sightings[catalog->stacks.items[stack].parent]);
    map_free(&seeker.verdicts);
    free(seeker.lacking);
    return sightings;
}

static uint64_t identity_of(Calls *calls, Map *files, NeighbourKind kind, StackPosition at) {
    if (kind == NEIGHBOURS_VARIANTS)
        return (uintptr_t)stack_function(calls->catalog, at);
    if (kind != NEIGHBOURS_LINES)
        return calls_name(calls, at);
    const TapeFrame *frame = stack_frame(calls->catalog, at.stack);
    if (frame->symbol_count == 0)
        return 0;
    const TapeSymbol *symbol = &calls->catalog->symbols.items[frame->first_symbol + at.symbol];
    if (map_get(files, (uintptr_t)symbol->file) == 0)
        map_set(files, (uintptr_t)symbol->file, (uint32_t)files->count + 1);
    return (uint64_t)map_get(files, (uintptr_t)symbol->file) << 32 | symbol->line;
}

static int compare_neighbours(const void *left, const void *right) {
    const Neighbour *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return (a->position.stack > b->position.stack) - (a->position.stack < b->position.stack);
}

void neighbours_find(Neighbours *neighbours, const QueryResult *result, Calls *calls,
                     uint64_t function, QueryColumn column) {
    *neighbours = (Neighbours){0};
    Sighting *sightings = find_sightings(calls, function);
    Map numbers[NEIGHBOURS_KINDS] = {0}, files = {0};
    for (size_t index = 0; index < result->tally.cells.count; index++) {
        const TallyCell *cell = &result->tally.cells.items[index];
        const Sighting *seen = &sightings[cell->stack];
        if (seen->inner.stack == 0)
            continue;
        query_figures_add(&neighbours->total, &cell->figures);
        const StackPosition positions[NEIGHBOURS_KINDS] = {
            stack_caller(result->catalog, seen->outer), seen->callee, seen->inner, seen->inner};
        for (NeighbourKind kind = 0; kind < NEIGHBOURS_KINDS; kind++) {
            if (positions[kind].stack == 0)
                continue;
            uint64_t identity = identity_of(calls, &files, kind, positions[kind]);
            uint32_t number = map_get(&numbers[kind], identity);
            if (number == 0) {
                ARRAY_PUSH(neighbours->lists[kind], (Neighbour){.position = positions[kind]});
                number = (uint32_t)neighbours->lists[kind].count;
                map_set(&numbers[kind], identity, number);
            }
            Neighbour *neighbour = &neighbours->lists[kind].items[number - 1];
            neighbour->weight += query_magnitude(cell->figures.of[column]);
            query_figures_add(&neighbour->figures, &cell->figures);
        }
    }
    for (NeighbourKind kind = 0; kind < NEIGHBOURS_KINDS; kind++) {
        if (neighbours->lists[kind].count > 1)
            qsort(neighbours->lists[kind].items, neighbours->lists[kind].count, sizeof(Neighbour),
                  compare_neighbours);
        map_free(&numbers[kind]);
    }
    map_free(&files);
    free(sightings);
}

void neighbours_free(Neighbours *neighbours) {
    for (NeighbourKind kind = 0; kind < NEIGHBOURS_KINDS; kind++)
        free(neighbours->lists[kind].items);
}
