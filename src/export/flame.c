#include "export/flame.h"

#include "base/units.h"
#include "export/names.h"

#include <stdio.h>

typedef struct {
    Flame *flame;
    const TapeCatalog *catalog;
    Pattern *focus;
    Map call_names;          // by call: its name times 2, plus 1 if the focus matches it
    Map children;            // by parent and name
    ARRAY_OF(uint32_t) path; // names, innermost first
} Builder;

static uint32_t name_of(Builder *builder, const char *text) {
    return string_pool_add(&builder->flame->names, text, strlen(text));
}

static bool describe_call(Builder *builder, StackPosition position, uint32_t *description,
                          Error *error) {
    uint64_t id = stack_call_id(builder->catalog, position);
    *description = map_get(&builder->call_names, id);
    if (*description != 0)
        return true;
    StackCall call = stack_call(builder->catalog, position);
    bool focused = false;
    if (builder->focus && call.function &&
        !pattern_search(builder->focus, call.function, &focused, error))
        return false;
    char *name = names_call(&call);
    *description = name_of(builder, name) * 2 + focused;
    free(name);
    map_set(&builder->call_names, id, *description);
    return true;
}

static bool find_path(Builder *builder, StackPosition position, Error *error) {
    const TapeCatalog *catalog = builder->catalog;
    size_t focused_length = builder->path.count = 0;
    for (; stack_has_call(catalog, position); position = stack_caller(catalog, position)) {
        uint32_t description;
        if (!describe_call(builder, position, &description, error))
            return false;
        ARRAY_PUSH(builder->path, description / 2);
        if (description % 2)
            focused_length = builder->path.count;
    }
    if (focused_length > 0)
        builder->path.count = focused_length;
    else if (position.stack != 0)
        ARRAY_PUSH(builder->path,
                   name_of(builder, names_ending(catalog->stacks.items[position.stack].frame)));
    else if (builder->path.count == 0)
        ARRAY_PUSH(builder->path, name_of(builder, NAMES_NO_STACK));
    return true;
}

static void add_path(Builder *builder, bool invert, uint64_t value) {
    Flame *flame = builder->flame;
    uint32_t node = 0;
    for (size_t step = 0, count = builder->path.count; step < count; step++) {
        uint32_t name = builder->path.items[invert ? step : count - 1 - step];
        uint64_t key = (uint64_t)node << 32 | name;
        uint32_t child = map_get(&builder->children, key);
        if (child == 0) {
            child = (uint32_t)flame->nodes.count;
            ARRAY_PUSH(flame->nodes, (FlameNode){.parent = node, .name = name});
            map_set(&builder->children, key, child);
        }
        node = child;
    }
    flame->nodes.items[node].own += value;
}

static void sum_totals(Flame *flame, Export *export) {
    uint64_t shrinkage = 0;
    for (size_t index = flame->nodes.count; index-- > 1;) {
        FlameNode *node = &flame->nodes.items[index];
        if (export->query->sort == QUERY_IMPACT && (int64_t)node->own < 0) {
            shrinkage -= node->own;
            node->own = 0;
        }
        node->total += node->own;
        flame->nodes.items[node->parent].total += node->total;
    }
    if (shrinkage > 0)
        snprintf(export->note, sizeof export->note,
                 "A flame graph has no negative widths, so stacks that shrank, by %s in all, are "
                 "left out. Export --type AOFI to see what was released.",
                 units_size(shrinkage).text);
}

bool flame_build(Flame *flame, Export *export, Error *error) {
    const TallyCells *cells = &export->result->tally.cells;
    Builder builder = {flame, export->catalog, .focus = export->query->filter.focus};
    *flame = (Flame){0};
    ARRAY_PUSH(flame->nodes, (FlameNode){0});
    bool sound = true;
    for (size_t index = 0; sound && index < cells->count; index++) {
        uint64_t value = cells->items[index].figures.of[export->query->sort];
        uint32_t stack = cells->items[index].stack;
        StackPosition start = export->invert && !builder.focus
                                  ? sites_of(&export->result->sites, stack)
                                  : (StackPosition){stack, 0};
        if (value != 0 && (sound = find_path(&builder, start, error)))
            add_path(&builder, export->invert, value);
        progress_report(&export->progress, (double)index / (double)cells->count);
    }
    map_free(&builder.call_names);
    map_free(&builder.children);
    free(builder.path.items);
    if (sound)
        sum_totals(flame, export);
    else
        flame_free(flame);
    return sound;
}

void flame_free(Flame *flame) {
    free(flame->nodes.items);
    string_pool_free(&flame->names);
}
