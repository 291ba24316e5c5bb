#include "query/context.h"

enum {
    LOOK_AHEAD = 32, // cells
    LONGEST_GAP = 16
};

// One of the row's stacks, and how far out it has been followed.
typedef struct {
    StackPosition position;
    uint64_t weight;
    uint32_t stack;
    bool after_gap;
} Path;

typedef ARRAY_OF(Path) Paths;

// Equal for calls from one function, as far as that can be known.
static uint64_t function_id(const TapeCatalog *catalog, StackPosition position) {
    const char *name = stack_function(catalog, position);
    return name ? (uintptr_t)name : ~stack_call_id(catalog, position);
}

static StackPosition next_function(const QueryResult *result, const Path *path, StackPosition at) {
    const TapeCatalog *catalog = result->catalog;
    bool has_own = sites_has_own(&result->sites, path->stack);
    uint64_t function = function_id(catalog, at);
    do
        at = has_own ? sites_own_caller(&result->sites, catalog, at) : stack_caller(catalog, at);
    while (stack_has_call(catalog, at) && function_id(catalog, at) == function);
    return at;
}

static bool is_nameless_in(const TapeCatalog *catalog, StackPosition at, uint32_t module) {
    return stack_has_call(catalog, at) && stack_frame(catalog, at.stack)->symbol_count == 0 &&
           stack_frame(catalog, at.stack)->module == module;
}

// Returns false if the path has no further caller.
static bool step_path(const QueryResult *result, Path *path) {
    const TapeCatalog *catalog = result->catalog;
    if (!stack_has_call(catalog, path->position))
        return false;
    uint32_t module = stack_frame(catalog, path->position.stack)->module;
    StackPosition next = next_function(result, path, path->position), telling = next;
    for (size_t gap = 0; gap < LONGEST_GAP && is_nameless_in(catalog, telling, module); gap++)
        telling = next_function(result, path, telling);
    path->after_gap = telling.stack != next.stack && stack_has_call(catalog, telling) &&
                      !is_nameless_in(catalog, telling, module);
    path->position = path->after_gap ? telling : next;
    return stack_has_call(catalog, path->position);
}

static void step_outwards(const QueryResult *result, Paths *paths) {
    size_t kept = 0;
    for (size_t index = 0; index < paths->count; index++)
        if (step_path(result, &paths->items[index]))
            paths->items[kept++] = paths->items[index];
    paths->count = kept;
}

// Keeps the paths that stand in the heaviest function, and returns their weight.
static uint64_t keep_heaviest_function(const TapeCatalog *catalog, Paths *paths) {
    Map numbers = {0};
    uint64_t *weights = memory_zeroed(paths->count + 1, sizeof *weights);
    uint64_t heaviest = 0, most = 0;
    for (size_t index = 0; index < paths->count; index++) {
        uint64_t function = function_id(catalog, paths->items[index].position);
        uint32_t number = map_get(&numbers, function);
        if (number == 0) {
            number = (uint32_t)numbers.count + 1;
            map_set(&numbers, function, number);
        }
        weights[number] += paths->items[index].weight;
        if (index == 0 || weights[number] > most) {
            most = weights[number];
            heaviest = function;
        }
    }
    size_t kept = 0;
    for (size_t index = 0; index < paths->count; index++)
        if (function_id(catalog, paths->items[index].position) == heaviest)
            paths->items[kept++] = paths->items[index];
    paths->count = kept;
    map_free(&numbers);
    free(weights);
    return most;
}

static const Path *heaviest_path(const Paths *paths) {
    const Path *heaviest = paths->items;
    for (size_t index = 1; index < paths->count; index++)
        if (paths->items[index].weight > heaviest->weight)
            heaviest = &paths->items[index];
    return heaviest;
}

static StackPosition callee_of(const TapeCatalog *catalog, const Path *path) {
    return stack_named_callee(catalog, path->stack, path->position);
}

// The part of the paths' weight that goes through the same function as `callee`.
static uint64_t weight_through(const TapeCatalog *catalog, const Paths *paths,
                               StackPosition callee) {
    uint64_t weight = 0;
    for (size_t index = 0; stack_has_call(catalog, callee) && index < paths->count; index++) {
        StackPosition other = callee_of(catalog, &paths->items[index]);
        if (stack_has_call(catalog, other) &&
            function_id(catalog, other) == function_id(catalog, callee))
            weight += paths->items[index].weight;
    }
    return weight;
}

Context context_of_row(const QueryResult *result, const QueryRow *row, QueryColumn column) {
    Paths paths = {0};
    uint64_t whole = 0;
    bool negative = (int64_t)row->figures.of[column] < 0;
    const uint32_t *next = result->grouping.next_cell;
    const TallyCell *cells = result->tally.cells.items;
    uint32_t later = row->first_cell;
    for (size_t step = 0; step < LOOK_AHEAD && later != TAPE_NONE; step++)
        later = next[later];
    for (uint32_t index = row->first_cell; index != TAPE_NONE; index = next[index]) {
        if (later != TAPE_NONE) {
            __builtin_prefetch(&cells[later].figures.of[column]);
            __builtin_prefetch(&cells[later].stack);
            later = next[later];
        }
        const TallyCell *cell = &cells[index];
        uint64_t figure = cell->figures.of[column];
        uint64_t weight = ((int64_t)figure < 0) == negative ? query_magnitude(figure) : 0;
        whole += weight;
        if (weight > 0 || paths.count == 0)
            ARRAY_PUSH(paths,
                       (Path){sites_of(&result->sites, cell->stack), weight, cell->stack, false});
    }
    const Path *heaviest = heaviest_path(&paths);
    Context context = {.weight = whole,
                       .site = heaviest->position,
                       .callee = callee_of(result->catalog, heaviest)};
    context.callee_weight = weight_through(result->catalog, &paths, context.callee);
    while (context.caller_count < CONTEXT_MOST_CALLERS) {
        step_outwards(result, &paths);
        if (paths.count == 0)
            break;
        uint64_t weight = keep_heaviest_function(result->catalog, &paths);
        heaviest = heaviest_path(&paths);
        context.callers[context.caller_count++] =
            (ContextCaller){heaviest->position, weight, heaviest->after_gap};
    }
    free(paths.items);
    return context;
}
