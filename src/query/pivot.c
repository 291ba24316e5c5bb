#include "query/pivot.h"

#include <string.h>

enum {
    LOOK_AHEAD = 16 // items
};

PivotStacks *pivot_stacks_new(const TapeCatalog *catalog, Pattern *focus, bool invert) {
    PivotStacks *stacks = memory_zeroed(1, sizeof *stacks);
    calls_init(&stacks->calls, catalog, focus, invert);
    stacks->ends = memory_zeroed(catalog->stacks.count, sizeof *stacks->ends);
    return stacks;
}

void pivot_stacks_free(PivotStacks *stacks) {
    if (!stacks)
        return;
    calls_free(&stacks->calls);
    free(stacks->ends);
    free(stacks->places);
    free(stacks->nodes);
    free(stacks->limits);
    free(stacks);
}

static void number_stacks(PivotStacks *stacks) {
    const CallNode *calls = stacks->calls.nodes.items;
    size_t count = stacks->numbered = stacks->calls.nodes.count;
    uint32_t *places = stacks->places = memory_resize(stacks->places, count, sizeof *places);
    uint32_t *limits = stacks->limits = memory_resize(stacks->limits, count, sizeof *limits);
    stacks->nodes = memory_resize(stacks->nodes, count, sizeof *stacks->nodes);
    uint32_t *below = memory_zeroed(count, sizeof *below);
    for (size_t node = count; node-- > 1;)
        below[calls[node].parent] += below[node] + 1;
    // A limit moves up as the node's children take their places.
    for (uint32_t node = 0; node < count; node++) {
        uint32_t place = 0;
        if (node != CALLS_ROOT) {
            place = limits[places[calls[node].parent]];
            limits[places[calls[node].parent]] += below[node] + 1;
        }
        places[node] = place;
        limits[place] = place + 1;
        stacks->nodes[place] = node;
    }
    free(below);
}

static void order_by_place(Pivot *pivot, size_t count) {
    PivotStacks *stacks = pivot->stacks;
    if (stacks->numbered != stacks->calls.nodes.count)
        number_stacks(stacks);
    uint32_t *starts = memory_zeroed(stacks->numbered + 1, sizeof *starts);
    PivotItem *items = pivot->items;
    for (size_t index = 0; index < count; index++) {
        items[index].at = stacks->places[items[index].at];
        starts[items[index].at + 1]++;
    }
    for (size_t place = 0; place < stacks->numbered; place++)
        starts[place + 1] += starts[place];
    for (size_t index = 0; index < count; index++)
        pivot->spare[starts[items[index].at]++] = items[index];
    pivot->items = pivot->spare;
    pivot->spare = items;
    free(starts);
}

static void find_rows(Pivot *pivot) {
    const QueryResult *result = pivot->result;
    Query query = {.short_names = true};
    for (size_t level = 0; level < pivot->keys.count; level++)
        if (pivot->keys.items[level] != QUERY_KEY_STACK)
            query.keys.items[query.keys.count++] = pivot->keys.items[level];
    if (query.keys.count == 0)
        return;
    Grouping *grouping = &pivot->grouping;
    grouping_build(grouping, &result->tally, &query, result->catalog, &result->sites);
    for (uint32_t row = 0; row < grouping->rows.count; row++)
        for (uint32_t cell = grouping->rows.items[row].first_cell; cell != TAPE_NONE;
             cell = grouping->next_cell[cell])
            pivot->items[cell].row = row;
}

void pivot_init(Pivot *pivot, const QueryResult *result, const QueryKeys *keys, QueryColumn column,
                PivotStacks *stacks) {
    uint32_t count = (uint32_t)result->tally.cells.count;
    *pivot = (Pivot){.result = result,
                     .keys = *keys,
                     .column = column,
                     .stacks = query_has_key(keys, QUERY_KEY_STACK) ? stacks : NULL,
                     .items = memory_zeroed(count, sizeof(PivotItem)),
                     .spare = memory_zeroed(count, sizeof(PivotItem))};
    PivotNode root = {.item_count = count, .can_expand = count > 0 && keys->count > 0};
    for (uint32_t index = 0; index < count; index++) {
        const TallyCell *cell = &result->tally.cells.items[index];
        PivotItem *item = &pivot->items[index];
        *item = (PivotItem){.weight = query_magnitude(cell->figures.of[column]), .cell = index};
        root.weight += item->weight;
        if (!pivot->stacks)
            continue;
        if (stacks->ends[cell->stack] == 0)
            stacks->ends[cell->stack] = calls_add(&stacks->calls, &result->sites, cell->stack);
        item->at = stacks->ends[cell->stack];
    }
    ARRAY_PUSH(pivot->nodes, root);
    find_rows(pivot);
    if (pivot->stacks && !stacks->calls.invert)
        order_by_place(pivot, count);
}

void pivot_free(Pivot *pivot) {
    grouping_free(&pivot->grouping);
    free(pivot->nodes.items);
    free(pivot->items);
    free(pivot->spare);
}

uint64_t pivot_id(uint64_t parent, const char *name) {
    uint64_t hash = (parent + 1) * 0x9e3779b97f4a7c15U;
    for (; *name; name++) {
        hash = (hash ^ (uint8_t)*name) * 0xff51afd7ed558ccdU;
        hash ^= hash >> 32;
    }
    return MAX_OF(hash * 0x9e3779b97f4a7c15U >> 16, 1);
}

void pivot_sum(Pivot *pivot) {
    const TallyCell *cells = pivot->result->tally.cells.items;
    // The items that end at a node come before those of its children.
    for (size_t number = pivot->nodes.count; number-- > 0;) {
        PivotNode *node = &pivot->nodes.items[number];
        uint32_t limit = node->child_count ? pivot->nodes.items[node->first_child].first_item
                                           : node->first_item + node->item_count;
        for (uint32_t index = node->first_item; index < limit; index++) {
            if (index + LOOK_AHEAD < limit) {
                const QueryFigures *later = &cells[pivot->items[index + LOOK_AHEAD].cell].figures;
                __builtin_prefetch(later);
                __builtin_prefetch(later + 1);
            }
            query_figures_add(&node->figures, &cells[pivot->items[index].cell].figures);
        }
        if (number > 0)
            query_figures_add(&pivot->nodes.items[node->parent].figures, &node->figures);
    }
}
