// A row's stacks first become a trie of functions from the outermost inwards, which is the tree of
// callees. The tree of callers would be far larger, so only the nodes that get shown are expanded.
#include "query/tree.h"

#include "query/calls.h"

enum {
    ROOT = CALLS_ROOT, // also stands for no node
    NOTABLE_SHARE = 10 // hidden siblings of a sole child get a line from 1/this of its weight
};

typedef struct {
    QueryFigures figures;
    uint64_t weight; // sums magnitudes, so that a gain and a loss do not hide each other
    CallNode call;
    uint32_t first_child, next_sibling;
    uint32_t first_path; // in the tree of callers: the paths that stand here, plus 1
    bool shown;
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

    // For one row:
    Calls calls;
    ARRAY_OF(Node) nodes;
    ARRAY_OF(Path) paths;
    Map callers; // by node and name
};

Tree *tree_new(const QueryResult *result, const TreeShape *shape) {
    const TapeCatalog *catalog = result->catalog;
    Tree *tree = memory_zeroed(1, sizeof *tree);
    *tree = (Tree){.result = result, .catalog = catalog, .shape = *shape};
    calls_init(&tree->calls, catalog, shape->focus, shape->invert);
    return tree;
}

void tree_free(Tree *tree) {
    calls_free(&tree->calls);
    free(tree->nodes.items);
    free(tree->paths.items);
    free(tree);
}

static uint32_t add_node(Tree *tree, uint32_t parent, const CallNode *call) {
    uint32_t node = (uint32_t)tree->nodes.count;
    ARRAY_PUSH(tree->nodes,
               (Node){.call = *call, .next_sibling = tree->nodes.items[parent].first_child});
    tree->nodes.items[node].call.parent = parent;
    return tree->nodes.items[parent].first_child = node;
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
        uint32_t number = calls_add(&tree->calls, &result->sites, cell->stack);
        while (tree->nodes.count < tree->calls.nodes.count) {
            const CallNode *call = &tree->calls.nodes.items[tree->nodes.count];
            add_node(tree, call->parent, call);
        }
        Node *node = &tree->nodes.items[number];
        if (node->first_path == 0) {
            ARRAY_PUSH(tree->paths, (Path){number, number, (uint32_t)tree->paths.count});
            node->first_path = (uint32_t)tree->paths.count;
        }
        query_figures_add(&node->figures, &cell->figures);
        node->weight += query_magnitude(cell->figures.of[tree->shape.column]);
    }
    // Later stacks may have added lines and recursion.
    for (size_t number = 0; number < tree->nodes.count; number++)
        tree->nodes.items[number].call = tree->calls.nodes.items[number];
    if (tree->shape.invert) {
        ARRAY_PUSH(tree->nodes, (Node){.first_path = (uint32_t)tree->paths.count});
        return (uint32_t)tree->nodes.count - 1;
    }
    for (Node *node = tree->nodes.items + tree->nodes.count; --node > tree->nodes.items;)
        add_figures(&tree->nodes.items[node->call.parent], node);
    return ROOT;
}

// Hands each path of a node on to the child for its next caller.
static void find_callers(Tree *tree, uint32_t parent) {
    for (uint32_t number = tree->nodes.items[parent].first_path, next; number; number = next) {
        Path *path = &tree->paths.items[number - 1];
        next = path->next;
        if (path->at == ROOT)
            continue;
        const CallNode *at = &tree->calls.nodes.items[path->at];
        uint64_t key = (uint64_t)parent << 32 | at->name;
        if (map_get(&tree->callers, key) == ROOT)
            map_set(&tree->callers, key, add_node(tree, parent, at));
        Node *child = &tree->nodes.items[map_get(&tree->callers, key)];
        add_figures(child, &tree->nodes.items[path->source]);
        child->call.line = child->call.line == at->line ? at->line : 0;
        child->call.recursive |= at->recursive;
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
    line.recursive = node->call.recursive;
    line.remark = calls_remark(tree->catalog, node->call.position);
    if (!line.remark)
        line.call = stack_call(tree->catalog, node->call.position);
    line.call.line = node->call.line;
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
    map_free(&tree->callers);
    calls_clear(&tree->calls);
}
