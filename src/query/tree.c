// A row's stacks first become a trie of functions from the outermost inwards, which is the tree of
// callees. The tree of callers would be far larger, so only the nodes that get shown are expanded.
#include "query/tree.h"

#include "query/short_name.h"
#include "query/wrappers.h"

#include <string.h>

enum {
    ROOT = 0, // also stands for no node
    LONGEST_CYCLE = 32,
    NOTABLE_SHARE = 10 // hidden siblings of a sole child get a line from 1/this of its weight
};

typedef struct {
    QueryFigures figures;
    uint64_t weight; // sums magnitudes, so that a gain and a loss do not hide each other
    StackPosition position;
    uint32_t name, parent, first_child, next_sibling;
    uint32_t first_path; // in the tree of callers: the paths that stand here, plus 1
    bool several_lines, recursive, shown;
} Node;

// The blocks that end at the trie's node `source`, followed outwards as far as `at`.
typedef struct {
    uint32_t source, at, next;
} Path;

typedef struct {
    uint64_t weight;
    uint32_t node;
} Ranked;

typedef ARRAY_OF(Ranked) Ranking;

struct Tree {
    const QueryResult *result;
    const TapeCatalog *catalog;
    TreeShape shape;
    StringPool names;
    Map names_by_call;
    Map verdicts;           // by the address of a function's name: 1 + whether it is in focus
    StackPosition *matches; // by stack: its innermost call in focus

    // For one row:
    ARRAY_OF(Node) nodes;
    ARRAY_OF(Path) paths;
    Map children; // by node and name
    Map by_stack; // the node plus 1
    ARRAY_OF(uint32_t) pending;
};

static bool in_focus(Tree *tree, StackPosition at) {
    const char *function =
        stack_has_call(tree->catalog, at) ? stack_function(tree->catalog, at) : NULL;
    if (!function)
        return false;
    if (map_get(&tree->verdicts, (uintptr_t)function) == 0) {
        bool found = false;
        Error ignored; // the query has searched every name already
        pattern_search(tree->shape.focus, function, &found, &ignored);
        map_set(&tree->verdicts, (uintptr_t)function, 1U + found);
    }
    return map_get(&tree->verdicts, (uintptr_t)function) - 1;
}

Tree *tree_new(const QueryResult *result, const TreeShape *shape) {
    const TapeCatalog *catalog = result->catalog;
    Tree *tree = memory_zeroed(1, sizeof *tree);
    *tree = (Tree){.result = result, .catalog = catalog, .shape = *shape};
    if (!shape->focus)
        return tree;
    tree->matches = memory_zeroed(catalog->stacks.count, sizeof *tree->matches);
    for (uint32_t stack = 1; stack < catalog->stacks.count; stack++) {
        tree->matches[stack] = tree->matches[catalog->stacks.items[stack].parent];
        for (uint32_t symbol = stack_frame(catalog, stack)->symbol_count; symbol-- > 0;)
            if (in_focus(tree, (StackPosition){stack, symbol}))
                tree->matches[stack] = (StackPosition){stack, symbol};
    }
    return tree;
}

void tree_free(Tree *tree) {
    string_pool_free(&tree->names);
    map_free(&tree->names_by_call);
    map_free(&tree->verdicts);
    free(tree->matches);
    free(tree->nodes.items);
    free(tree->paths.items);
    free(tree->pending.items);
    free(tree);
}

static const char *remark_at(const TapeCatalog *catalog, StackPosition at) {
    if (stack_has_call(catalog, at))
        return NULL;
    if (at.stack == 0)
        return "(no stack)";
    return stack_ending(catalog, at.stack) == STACK_CUT ? "(cut here: deeper than the limit)"
                                                        : "(unfinished: no unwind information)";
}

static uint32_t name_at(Tree *tree, StackPosition at) {
    const char *remark = remark_at(tree->catalog, at);
    if (remark)
        return string_pool_add(&tree->names, remark, strlen(remark));
    uint64_t id = stack_call_id(tree->catalog, at);
    if (map_get(&tree->names_by_call, id) == 0) {
        StackCall call = stack_call(tree->catalog, at);
        char *name = call.function ? short_name(call.function) : stack_call_address(&call);
        map_set(&tree->names_by_call, id, string_pool_add(&tree->names, name, strlen(name)));
        free(name);
    }
    return map_get(&tree->names_by_call, id);
}

// If calling `name` from `parent` ends the second round of a cycle, returns the end of the first.
static uint32_t fold(const Node *nodes, uint32_t parent, uint32_t name) {
    uint32_t earlier = parent;
    for (size_t length = 1; length <= LONGEST_CYCLE && earlier != ROOT; length++) {
        size_t equal = nodes[earlier].name == name;
        for (uint32_t one = parent, other = nodes[earlier].parent;
             equal > 0 && equal < length && other != ROOT && nodes[one].name == nodes[other].name;
             one = nodes[one].parent, other = nodes[other].parent)
            equal++;
        if (equal == length)
            return earlier;
        earlier = nodes[earlier].parent;
    }
    return ROOT;
}

static uint32_t add_node(Tree *tree, uint32_t parent, uint32_t name, StackPosition position) {
    uint32_t node = (uint32_t)tree->nodes.count;
    ARRAY_PUSH(tree->nodes, (Node){.position = position,
                                   .name = name,
                                   .parent = parent,
                                   .next_sibling = tree->nodes.items[parent].first_child});
    return tree->nodes.items[parent].first_child = node;
}

static uint32_t child_of(Tree *tree, uint32_t parent, uint32_t name, StackPosition at, bool folds) {
    uint64_t key = (uint64_t)parent << 32 | name;
    uint32_t child = map_get(&tree->children, key);
    if (child == ROOT) {
        child = folds ? fold(tree->nodes.items, parent, name) : ROOT;
        if (child == ROOT)
            child = add_node(tree, parent, name, at);
        else
            tree->nodes.items[child].recursive = true;
        map_set(&tree->children, key, child);
    }
    Node *node = &tree->nodes.items[child];
    if (!node->several_lines && stack_has_call(tree->catalog, at))
        node->several_lines =
            stack_line(tree->catalog, at) != stack_line(tree->catalog, node->position);
    return child;
}

// The runtime's way to `main`, or to a thread's function, would head every tree and say nothing.
static bool can_be_root(Tree *tree, StackPosition at) {
    if (tree->shape.focus && !tree->shape.invert)
        return in_focus(tree, at);
    if (!stack_has_call(tree->catalog, at))
        return true;
    StackCall call = stack_call(tree->catalog, at);
    return !(call.function && strcmp(call.function, "_start") == 0) &&
           !(call.module && wrappers_is_library_module(call.module));
}

// Follows the calls of one frame inwards from `node`, as far as `last`.
static uint32_t descend(Tree *tree, uint32_t node, StackPosition last) {
    uint32_t count = last.stack ? stack_frame(tree->catalog, last.stack)->symbol_count : 0;
    for (uint32_t symbol = MAX_OF(count, 1); symbol-- > last.symbol;) {
        StackPosition at = {last.stack, symbol};
        if (node != ROOT || can_be_root(tree, at))
            node = child_of(tree, node, name_at(tree, at), at, true);
    }
    return node;
}

static uint32_t node_at(Tree *tree, StackPosition position) {
    const TapeStack *stacks = tree->catalog->stacks.items;
    uint32_t stack = stacks[position.stack].parent;
    for (; stack != 0 && !map_get(&tree->by_stack, stack); stack = stacks[stack].parent)
        ARRAY_PUSH(tree->pending, stack);
    uint32_t node = stack ? map_get(&tree->by_stack, stack) - 1 : ROOT;
    while (tree->pending.count > 0) {
        stack = tree->pending.items[--tree->pending.count];
        node = descend(tree, node, (StackPosition){stack, 0});
        map_set(&tree->by_stack, stack, node + 1);
    }
    node = descend(tree, node, position);
    return node != ROOT ? node : child_of(tree, ROOT, name_at(tree, position), position, false);
}

static StackPosition innermost_shown(const Tree *tree, uint32_t stack) {
    StackPosition site = sites_of(&tree->result->sites, stack);
    if (tree->shape.invert)
        return tree->matches ? tree->matches[stack] : site;
    if (tree->matches && stack_is_inside(tree->matches[stack], site))
        return (StackPosition){stack, 0};
    StackPosition callee = stack_named_callee(tree->catalog, stack, site);
    return callee.stack ? callee : site;
}

static void add_figures(Node *sum, const Node *part) {
    query_figures_add(&sum->figures, &part->figures);
    sum->weight += part->weight;
}

// Returns the root of the tree that is to be shown.
static uint32_t plant(Tree *tree, const QueryRow *row) {
    const QueryResult *result = tree->result;
    ARRAY_PUSH(tree->nodes, (Node){0});
    for (uint32_t index = row->first_cell; index != TAPE_NONE;
         index = result->grouping.next_cell[index]) {
        const TallyCell *cell = &result->tally.cells.items[index];
        uint32_t number = node_at(tree, innermost_shown(tree, cell->stack));
        Node *node = &tree->nodes.items[number];
        if (node->first_path == 0) {
            ARRAY_PUSH(tree->paths, (Path){number, number, (uint32_t)tree->paths.count});
            node->first_path = (uint32_t)tree->paths.count;
        }
        query_figures_add(&node->figures, &cell->figures);
        node->weight += query_magnitude(cell->figures.of[tree->shape.column]);
    }
    if (tree->shape.invert) {
        ARRAY_PUSH(tree->nodes, (Node){.first_path = (uint32_t)tree->paths.count});
        return (uint32_t)tree->nodes.count - 1;
    }
    for (Node *node = tree->nodes.items + tree->nodes.count; --node > tree->nodes.items;)
        add_figures(&tree->nodes.items[node->parent], node);
    return ROOT;
}

// Hands each path of a node on to the child for its next caller.
static void find_callers(Tree *tree, uint32_t parent) {
    for (uint32_t number = tree->nodes.items[parent].first_path, next; number; number = next) {
        Path *path = &tree->paths.items[number - 1];
        next = path->next;
        if (path->at == ROOT)
            continue;
        const Node *at = &tree->nodes.items[path->at];
        uint32_t caller = child_of(tree, parent, at->name, at->position, false);
        Node *child = &tree->nodes.items[caller];
        at = &tree->nodes.items[path->at];
        add_figures(child, &tree->nodes.items[path->source]);
        child->several_lines |= at->several_lines;
        child->recursive |= at->recursive;
        *path = (Path){path->source, at->parent, child->first_path};
        child->first_path = number;
    }
}

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left, *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? -1 : 1;
    return (a->node < b->node) - (a->node > b->node);
}

// Links a node's children heaviest first, and returns that one.
static uint32_t expand(Tree *tree, uint32_t parent, Ranking *scratch) {
    if (tree->shape.invert)
        find_callers(tree, parent);
    Node *nodes = tree->nodes.items;
    scratch->count = 0;
    for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling)
        ARRAY_PUSH(*scratch, (Ranked){nodes[child].weight, child});
    if (scratch->count > 1)
        qsort(scratch->items, scratch->count, sizeof *scratch->items, compare_ranked);
    uint32_t first = ROOT;
    for (size_t index = 0; index < scratch->count; index++) {
        nodes[scratch->items[index].node].next_sibling = first;
        first = scratch->items[index].node;
    }
    return nodes[parent].first_child = first;
}

// Keeps the heaviest last, unless all will be shown anyway.
static void nominate(const Tree *tree, Ranking *candidates, uint32_t node) {
    if (node == ROOT)
        return;
    Ranked entry = {tree->nodes.items[node].weight, node};
    ARRAY_PUSH(*candidates, entry);
    Ranked *place = &candidates->items[candidates->count - 1];
    for (; tree->shape.top != SIZE_MAX && place > candidates->items &&
           compare_ranked(place - 1, &entry) > 0;
         place--)
        *place = place[-1];
    *place = entry;
}

static uint64_t weight_of_siblings(const Tree *tree, uint32_t first) {
    uint64_t weight = 0;
    for (uint32_t node = first; node != ROOT; node = tree->nodes.items[node].next_sibling)
        weight += tree->nodes.items[node].weight;
    return weight;
}

static void choose(Tree *tree, uint32_t root) {
    enum {
        ROOMY_LINES = 60
    };
    Ranking candidates = {0}, scratch = {0};
    uint32_t first = expand(tree, root, &scratch);
    size_t top = tree->shape.top, lines = 0;
    // In a large program every branch is long, and thins out as it goes.
    uint64_t slight = top == SIZE_MAX ? 0 : weight_of_siblings(tree, first) / top;
    nominate(tree, &candidates, first);
    for (size_t leaves = 0; leaves < top && candidates.count > 0; leaves++) {
        uint32_t node = candidates.items[--candidates.count].node;
        for (uint64_t before = 0; node != ROOT; node = expand(tree, node, &scratch)) {
            uint64_t weight = tree->nodes.items[node].weight;
            if (++lines > ROOMY_LINES && weight < slight && weight < before)
                break;
            before = weight;
            tree->nodes.items[node].shown = true;
            nominate(tree, &candidates, tree->nodes.items[node].next_sibling);
        }
    }
    free(candidates.items);
    free(scratch.items);
}

// The next line to write. For a node that is not shown, it is that of the siblings from there on.
typedef struct {
    uint32_t node;
    size_t depth;
    bool forks;
} Visit;

static Visit visit_children(const Node *nodes, uint32_t parent, size_t depth) {
    uint32_t first = nodes[parent].first_child, second = first ? nodes[first].next_sibling : ROOT;
    uint64_t rest = 0;
    for (uint32_t node = second; node != ROOT; node = nodes[node].next_sibling)
        rest += nodes[node].weight;
    bool forks =
        second != ROOT && (nodes[second].shown || rest > nodes[first].weight / NOTABLE_SHARE);
    return (Visit){first, depth + forks, forks};
}

static TreeLine line_of(const Tree *tree, Visit visit) {
    const Node *nodes = tree->nodes.items, *node = &nodes[visit.node];
    TreeLine line = {.depth = visit.depth, .joint = visit.forks ? TREE_LAST_BRANCH : TREE_CHAIN};
    if (node->shown)
        line.figures = node->figures;
    for (uint32_t other = visit.node; !node->shown && other != ROOT;
         other = nodes[other].next_sibling) {
        query_figures_add(&line.figures, &nodes[other].figures);
        line.others++;
    }
    if (node->shown && visit.forks && node->next_sibling != ROOT)
        line.joint = TREE_BRANCH;
    line.recursive = node->recursive;
    line.remark = remark_at(tree->catalog, node->position);
    if (!line.remark)
        line.call = stack_call(tree->catalog, node->position);
    if (node->several_lines)
        line.call.line = 0;
    return line;
}

void tree_add_lines(Tree *tree, const QueryRow *row, TreeLines *lines) {
    uint32_t root = plant(tree, row);
    choose(tree, root);
    const Node *nodes = tree->nodes.items;
    ARRAY_OF(Visit) visits = {0};
    ARRAY_PUSH(visits, visit_children(nodes, root, 0));
    while (visits.count > 0) {
        Visit visit = visits.items[--visits.count];
        if (visit.node == ROOT)
            continue;
        TreeLine line = line_of(tree, visit);
        ARRAY_PUSH(*lines, line);
        if (line.joint == TREE_BRANCH)
            ARRAY_PUSH(visits, (Visit){nodes[visit.node].next_sibling, visit.depth, true});
        if (line.others == 0)
            ARRAY_PUSH(visits, visit_children(nodes, visit.node, visit.depth));
    }
    free(visits.items);
    tree->nodes.count = tree->paths.count = 0;
    map_free(&tree->children);
    map_free(&tree->by_stack);
}
