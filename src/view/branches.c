// The topic "branches": the part of a pivot that a table, a flame graph or a treemap shows.
//
// The page names nodes by their ids, with commas between them:
//
//     open   these are expanded, and with them any chain of sole calls
//     more   these list more of their children, the more often they are named
//     hot    from this one, the heaviest child is expanded to the end
//     wide   under this one, the heaviest nodes are expanded while there is room
//
// With `sums`, it needs no key or column that depends on stacks, which is quicker.
#include "view/reply.h"

#include <string.h>

enum {
    FIRST_CHILDREN = 70, // all classes of sizes fit
    FIRST_CALLS = 12,
    MORE_FACTOR = 4,
    WIDE_CHILDREN = 400,
    WIDE_SHARE = 2000 // a wide tree has the nodes from 1/this of its weight
};

// Counts how often each id is named.
static Map read_ids(const Reply *reply, const char *parameter) {
    Map ids = {0};
    for (const char *text = reply_parameter(reply, parameter); text && *text;) {
        uint64_t id = strtoull(text, NULL, 16);
        map_set(&ids, id, map_get(&ids, id) + 1);
        text += strcspn(text, ",");
        text += *text == ',';
    }
    return ids;
}

static bool is_call(const Pivot *pivot, const PivotNode *node) {
    return node->next_level > 0 && pivot_key(pivot, node) == QUERY_KEY_STACK;
}

static bool has_room(const Reply *reply, const Pivot *pivot) {
    return pivot->nodes.count < reply->most_items &&
           !progress_is_abandoned(&reply->request->progress);
}

static void expand(const Reply *reply, Pivot *pivot, uint32_t node, PivotLimit limit) {
    limit.most =
        MIN_OF(limit.most, reply->most_items - MIN_OF(pivot->nodes.count, reply->most_items));
    pivot_expand(pivot, node, limit);
}

static size_t most_children(const Pivot *pivot, const PivotNode *node, const Map *more) {
    size_t most = is_call(pivot, node) ? FIRST_CALLS : FIRST_CHILDREN;
    for (uint32_t times = MIN_OF(map_get(more, node->id), 8); times > 0; times--)
        most *= MORE_FACTOR;
    return most;
}

static void expand_named(const Reply *reply, Pivot *pivot) {
    Map open = read_ids(reply, "open"), more = read_ids(reply, "more"),
        hot = read_ids(reply, "hot"), wide = read_ids(reply, "wide"),
        wanted = read_ids(reply, "within");
    const Map *const named[] = {&open, &hot, &wide};
    for (size_t index = 0; index < COUNT_OF(named); index++)
        for (size_t slot = 0; slot < named[index]->capacity; slot++)
            if (named[index]->slots[slot].value && named[index]->slots[slot].key)
                map_set(&wanted, named[index]->slots[slot].key, 1);
    for (uint32_t number = 0;
         number < pivot->nodes.count && (number == 0 || has_room(reply, pivot)); number++) {
        const PivotNode *node = &pivot->nodes.items[number],
                        *parent = &pivot->nodes.items[node->parent];
        if (number > 0 && number == parent->first_child && map_get(&hot, parent->id))
            map_set(&hot, node->id, 1);
        bool is_chained =
            is_call(pivot, node) && is_call(pivot, parent) && parent->child_count == 1;
        if (node->can_expand && !map_get(&wide, node->id) &&
            (number == 0 || is_chained || map_get(&open, node->id) || map_get(&hot, node->id)))
            expand(reply, pivot, number,
                   (PivotLimit){most_children(pivot, node, &more), 0, &wanted});
    }
    Map *const all[] = {&open, &more, &hot, &wide, &wanted};
    for (size_t index = 0; index < COUNT_OF(all); index++)
        map_free(all[index]);
}

Answer *branches_open(Reply *reply, Pivot *pivot, Error *error) {
    const char *keys = reply_parameter(reply, "group-by");
    Query shape;
    query_init(&shape);
    Answer *answer = !keys || !*keys || query_set(&shape, "group-by", keys, error)
                         ? answers_get(reply, &shape.keys, ANSWER_BOTH, error)
                         : NULL;
    QueryColumn column;
    if (answer && reply_column(reply, answer, &column, error)) {
        PivotStacks *stacks =
            query_has_key(&shape.keys, QUERY_KEY_STACK)
                ? answers_stacks(reply->view, answer, reply_parameter(reply, "invert") != NULL)
                : NULL;
        pivot_init(pivot, answer->result, &shape.keys, column, stacks);
        expand_named(reply, pivot);
    } else {
        answer = NULL;
    }
    query_free(&shape);
    return answer;
}

bool branches_find(const Reply *reply, const Pivot *pivot, const char *parameter, uint32_t *node,
                   Error *error) {
    const char *text = reply_parameter(reply, parameter);
    uint64_t id = text ? strtoull(text, NULL, 16) : 0;
    for (*node = 0; *node < pivot->nodes.count; ++*node)
        if (pivot->nodes.items[*node].id == id)
            return true;
    return error_set(error, "the chosen branch has no blocks in this selection.");
}

static void expand_widely(const Reply *reply, Pivot *pivot, uint32_t top) {
    PivotLimit limit = {WIDE_CHILDREN, MAX_OF(pivot->nodes.items[top].weight / WIDE_SHARE, 1),
                        &(Map){0}};
    ARRAY_OF(uint32_t) waiting = {0};
    ARRAY_PUSH(waiting, top);
    while (waiting.count > 0 && has_room(reply, pivot)) {
        uint32_t *heaviest = waiting.items;
        for (uint32_t *other = heaviest; other < waiting.items + waiting.count; other++)
            if (pivot->nodes.items[*other].weight > pivot->nodes.items[*heaviest].weight)
                heaviest = other;
        uint32_t number = *heaviest;
        *heaviest = waiting.items[--waiting.count];
        if (pivot->nodes.items[number].can_expand)
            expand(reply, pivot, number, limit);
        const PivotNode *node = &pivot->nodes.items[number];
        for (uint32_t child = 0; child < node->child_count; child++)
            ARRAY_PUSH(waiting, node->first_child + child);
    }
    free(waiting.items);
}

static void write_label(Reply *reply, const Pivot *pivot, const PivotNode *node) {
    const TapeCatalog *catalog = pivot->result->catalog;
    QueryKey key = pivot_key(pivot, node);
    if (key == QUERY_KEY_STACK) {
        reply_call(reply, catalog, pivot->stacks->calls.nodes.items[node->value].position,
                   node->line != 0);
        return;
    }
    const QueryRow *row = &pivot->grouping.rows.items[node->value];
    json_text(&reply->json, "key", query_key_name(key));
    if (key == QUERY_KEY_FUNCTION || key == QUERY_KEY_LINE) {
        uint32_t stack = pivot->result->tally.cells.items[row->first_cell].stack;
        reply_call(reply, catalog, sites_of(&pivot->result->sites, stack), key == QUERY_KEY_LINE);
    } else if (key == QUERY_KEY_PROCESS || key == QUERY_KEY_THREAD) {
        reply_owner(reply, catalog, key, row->keys[key]);
    } else {
        char *text = grouping_key_text(&pivot->grouping, catalog, row, key);
        reply_text(reply, "name", text);
        free(text);
    }
}

static void write_node(Reply *reply, const Pivot *pivot, const PivotNode *node) {
    Json *json = &reply->json;
    json_object(json, NULL);
    reply_id(reply, "id", node->id);
    json_number(json, "parent", node->parent);
    json_number(json, "weight", node->weight);
    reply_figures(reply, "figures", &node->figures);
    if (node->others > 0)
        json_number(json, "others", node->others);
    else if (node->next_level > 0)
        write_label(reply, pivot, node);
    if (node->can_expand && node->child_count == 0)
        json_flag(json, "closed", true);
    if (node->recursive)
        json_flag(json, "recursive", true);
    json_end(json);
}

bool view_write_branches(Reply *reply, Error *error) {
    Pivot pivot;
    const Answer *answer = branches_open(reply, &pivot, error);
    if (!answer)
        return false;
    if (reply_parameter(reply, "wide")) {
        uint32_t top;
        if (!branches_find(reply, &pivot, "wide", &top, error)) { // so the whole tree stands in
            QueryKeys keys = pivot.keys;
            PivotStacks *stacks = pivot.stacks;
            QueryColumn column = pivot.column;
            pivot_free(&pivot);
            pivot_init(&pivot, answer->result, &keys, column, stacks);
            top = 0;
        }
        expand_widely(reply, &pivot, top);
    }
    pivot_sum(&pivot);
    reply_totals(reply, answer);
    json_flag(&reply->json, "full", pivot.nodes.count >= reply->most_items);
    json_array(&reply->json, "nodes");
    for (size_t index = 0; index < pivot.nodes.count; index++)
        write_node(reply, &pivot, &pivot.nodes.items[index]);
    json_end(&reply->json);
    pivot_free(&pivot);
    return true;
}
