// Splits the items of a pivot's node among its children. The items of each child keep their order.
#include "query/pivot.h"

#include <stdio.h>
#include <string.h>

// A child to be.
typedef struct {
    uint64_t weight;
    uint32_t number, count; // the first is its index before sorting
    uint32_t next_level, value, line;
    bool recursive, goes_on;
} Group;

typedef struct {
    Pivot *pivot;
    ARRAY_OF(Group) groups; // the first holds the items that end at the node
    Map numbers;            // by level and name
    uint64_t last_key;
    uint32_t last_number;
} Splitter;

static ALWAYS_INLINE Group *join(Splitter *splitter, PivotItem *item, uint32_t level,
                                 uint32_t name) {
    uint64_t key = (uint64_t)(level + 1) << 32 | name;
    if (key != splitter->last_key) {
        splitter->last_key = key;
        splitter->last_number = map_get(&splitter->numbers, key);
    }
    if (splitter->last_number == 0) {
        splitter->last_number = (uint32_t)splitter->groups.count;
        map_set(&splitter->numbers, key, splitter->last_number);
        ARRAY_PUSH(splitter->groups,
                   (Group){.number = splitter->last_number, .next_level = level + 1});
    }
    Group *group = &splitter->groups.items[item->group = splitter->last_number];
    group->weight += item->weight;
    group->count++;
    return group;
}

static void join_by_key(Splitter *splitter, PivotItem *item, uint32_t level) {
    const Pivot *pivot = splitter->pivot;
    if (level == pivot->keys.count) {
        splitter->groups.items[item->group = 0].count++;
        return;
    }
    const QueryRow *row = &pivot->grouping.rows.items[item->row];
    join(splitter, item, level, row->keys[pivot->keys.items[level]])->value = item->row;
}

static ALWAYS_INLINE void join_by_call(Splitter *splitter, PivotItem *item, uint32_t level,
                                       uint32_t node, bool goes_on) {
    const CallNode *call = &splitter->pivot->stacks->calls.nodes.items[node];
    Group *group = join(splitter, item, level, call->name);
    if (group->count == 1) {
        group->value = node;
        group->line = call->line;
    }
    group->line = group->line == call->line ? call->line : 0;
    group->recursive |= call->recursive;
    group->goes_on |= goes_on;
}

static void split_by_callers(Splitter *splitter, PivotItem *item, PivotItem *end, uint32_t level) {
    const CallNode *calls = splitter->pivot->stacks->calls.nodes.items;
    for (; item < end; item++) {
        uint32_t node = item->at;
        if (end - item > 8)
            __builtin_prefetch(&calls[item[8].at]);
        item->at = calls[node].parent;
        if (node == CALLS_ROOT)
            join_by_key(splitter, item, level + 1);
        else
            join_by_call(splitter, item, level, node, item->at != CALLS_ROOT);
    }
}

static void split_by_callees(Splitter *splitter, PivotItem *item, PivotItem *end, uint32_t level,
                             uint32_t node) {
    const PivotStacks *stacks = splitter->pivot->stacks;
    uint32_t place = stacks->places[node];
    for (; item < end && item->at == place; item++)
        join_by_key(splitter, item, level + 1);
    for (place++; item < end; item++) {
        while (item->at >= stacks->limits[place])
            place = stacks->limits[place];
        join_by_call(splitter, item, level, stacks->nodes[place], item->at != place);
    }
}

static void split(Splitter *splitter, const PivotNode *node) {
    const Pivot *pivot = splitter->pivot;
    PivotItem *item = pivot->items + node->first_item, *end = item + node->item_count;
    bool is_call = node->next_level > 0 && pivot_key(pivot, node) == QUERY_KEY_STACK;
    uint32_t level = node->next_level - is_call;
    ARRAY_PUSH(splitter->groups, (Group){0});
    if (pivot->keys.items[level] != QUERY_KEY_STACK)
        for (; item < end; item++)
            join_by_key(splitter, item, level);
    else if (pivot->stacks->calls.invert)
        split_by_callers(splitter, item, end, level);
    else
        split_by_callees(splitter, item, end, level, is_call ? node->value : CALLS_ROOT);
}

static int compare_groups(const void *left, const void *right) {
    const Group *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

static uint64_t id_of(const Pivot *pivot, uint64_t parent, const Group *group) {
    QueryKey key = pivot->keys.items[group->next_level - 1];
    if (key == QUERY_KEY_STACK) {
        const Calls *calls = &pivot->stacks->calls;
        return pivot_id(parent,
                        string_pool_text(&calls->names, calls->nodes.items[group->value].name));
    }
    const QueryRow *row = &pivot->grouping.rows.items[group->value];
    char number[16];
    snprintf(number, sizeof number, "%u", (unsigned)row->keys[key]);
    bool has_label = key >= QUERY_KEY_HEAP && key <= QUERY_KEY_LINE;
    return pivot_id(parent + key + 1,
                    has_label ? grouping_label(&pivot->grouping, row, key) : number);
}

// Returns, by group, the child that takes it, counted from 1.
static uint32_t *add_children(Splitter *splitter, uint32_t parent, PivotLimit limit) {
    Pivot *pivot = splitter->pivot;
    Group *groups = splitter->groups.items;
    size_t count = splitter->groups.count, first = pivot->nodes.count;
    qsort(groups + 1, count - 1, sizeof *groups, compare_groups);
    uint32_t *children = memory_zeroed(count, sizeof *children);
    uint64_t parent_id = pivot->nodes.items[parent].id;
    PivotNode rest = {.id = pivot_id(~parent_id, ""), .parent = parent};
    for (size_t rank = 1; rank < count; rank++) {
        const Group *group = &groups[rank];
        bool fits = rank <= limit.most && group->weight >= limit.least_weight;
        uint64_t id = fits || limit.wanted->count ? id_of(pivot, parent_id, group) : 0;
        if (!fits && !map_get(limit.wanted, id)) {
            rest.others++;
            rest.weight += group->weight;
            rest.item_count += group->count;
            rest.next_level = group->next_level;
            continue;
        }
        ARRAY_PUSH(pivot->nodes, (PivotNode){.id = id,
                                             .weight = group->weight,
                                             .parent = parent,
                                             .item_count = group->count,
                                             .next_level = group->next_level,
                                             .value = group->value,
                                             .line = group->line,
                                             .recursive = group->recursive,
                                             .can_expand = group->goes_on ||
                                                           group->next_level < pivot->keys.count});
        children[group->number] = (uint32_t)(pivot->nodes.count - first);
    }
    if (rest.others > 0)
        ARRAY_PUSH(pivot->nodes, rest);
    PivotNode *node = &pivot->nodes.items[parent];
    node->first_child = (uint32_t)first;
    node->child_count = (uint32_t)(pivot->nodes.count - first);
    for (size_t number = 1; number < count; number++)
        children[number] = children[number] ? children[number] : node->child_count;
    return children;
}

static void hand_out(Pivot *pivot, const PivotNode *node, const uint32_t *children, uint32_t own) {
    uint32_t *places = memory_zeroed(node->child_count + 1, sizeof *places);
    places[0] = node->first_item;
    for (uint32_t index = 0, place = node->first_item + own; index < node->child_count; index++) {
        PivotNode *child = &pivot->nodes.items[node->first_child + index];
        places[index + 1] = child->first_item = place;
        place += child->item_count;
    }
    PivotItem *items = pivot->items + node->first_item;
    if (node->child_count > 1 || own > 0) {
        for (size_t index = 0; index < node->item_count; index++)
            pivot->spare[places[children[items[index].group]]++] = items[index];
        memcpy(items, pivot->spare + node->first_item, node->item_count * sizeof *items);
    }
    free(places);
}

void pivot_expand(Pivot *pivot, uint32_t node, PivotLimit limit) {
    if (pivot->nodes.items[node].child_count > 0)
        return;
    Splitter splitter = {.pivot = pivot};
    split(&splitter, &pivot->nodes.items[node]);
    uint32_t *children = add_children(&splitter, node, limit);
    hand_out(pivot, &pivot->nodes.items[node], children, splitter.groups.items[0].count);
    free(children);
    free(splitter.groups.items);
    map_free(&splitter.numbers);
}
