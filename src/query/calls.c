#include "query/calls.h"

#include "query/short_name.h"
#include "query/wrappers.h"

#include <string.h>

enum {
    LONGEST_CYCLE = 32
};

static bool in_focus(Calls *calls, StackPosition at) {
    const char *function =
        stack_has_call(calls->catalog, at) ? stack_function(calls->catalog, at) : NULL;
    if (!function)
        return false;
    if (map_get(&calls->verdicts, (uintptr_t)function) == 0) {
        bool found = false;
        Error ignored; // the query has searched every name already
        pattern_search(calls->focus, function, &found, &ignored);
        map_set(&calls->verdicts, (uintptr_t)function, 1U + found);
    }
    return map_get(&calls->verdicts, (uintptr_t)function) - 1;
}

void calls_init(Calls *calls, const TapeCatalog *catalog, Pattern *focus, bool invert) {
    *calls = (Calls){.catalog = catalog,
                     .focus = focus,
                     .invert = invert,
                     .by_stack = memory_zeroed(catalog->stacks.count, sizeof *calls->by_stack)};
    ARRAY_PUSH(calls->nodes, (CallNode){0});
    if (!focus)
        return;
    calls->matches = memory_zeroed(catalog->stacks.count, sizeof *calls->matches);
    for (uint32_t stack = 1; stack < catalog->stacks.count; stack++) {
        calls->matches[stack] = calls->matches[catalog->stacks.items[stack].parent];
        for (uint32_t symbol = stack_frame(catalog, stack)->symbol_count; symbol-- > 0;)
            if (in_focus(calls, (StackPosition){stack, symbol}))
                calls->matches[stack] = (StackPosition){stack, symbol};
    }
}

void calls_clear(Calls *calls) {
    calls->nodes.count = 1;
    map_free(&calls->children);
    while (calls->entered.count > 0)
        calls->by_stack[calls->entered.items[--calls->entered.count]] = 0;
}

void calls_free(Calls *calls) {
    string_pool_free(&calls->names);
    map_free(&calls->names_by_call);
    map_free(&calls->names_by_function);
    map_free(&calls->verdicts);
    map_free(&calls->children);
    free(calls->matches);
    free(calls->by_stack);
    free(calls->nodes.items);
    free(calls->entered.items);
}

const char *calls_remark(const TapeCatalog *catalog, StackPosition at) {
    if (stack_has_call(catalog, at))
        return NULL;
    if (at.stack == 0)
        return "(no stack)";
    return stack_ending(catalog, at.stack) == STACK_CUT ? "(cut here: deeper than the limit)"
                                                        : "(unfinished: no unwind information)";
}

static uint32_t find_name(Calls *calls, StackPosition at) {
    StackCall call = stack_call(calls->catalog, at);
    uint32_t number = map_get(&calls->names_by_function, (uintptr_t)call.function);
    if (number != 0)
        return number;
    char *name = call.function ? short_name(call.function) : stack_call_address(&call);
    number = string_pool_add(&calls->names, name, strlen(name));
    free(name);
    if (call.function)
        map_set(&calls->names_by_function, (uintptr_t)call.function, number);
    return number;
}

uint32_t calls_name(Calls *calls, StackPosition at) {
    const char *remark = calls_remark(calls->catalog, at);
    if (remark)
        return string_pool_add(&calls->names, remark, strlen(remark));
    uint64_t id = stack_call_id(calls->catalog, at);
    uint32_t name = map_get(&calls->names_by_call, id);
    if (name == 0) {
        name = find_name(calls, at);
        map_set(&calls->names_by_call, id, name);
    }
    return name;
}

// If calling `name` from `parent` ends the second round of a cycle, returns the end of the first.
static uint32_t fold(const CallNode *nodes, uint32_t parent, uint32_t name) {
    uint32_t earlier = parent;
    for (size_t length = 1; length <= LONGEST_CYCLE && earlier != CALLS_ROOT; length++) {
        size_t equal = nodes[earlier].name == name;
        for (uint32_t one = parent, other = nodes[earlier].parent;
             equal > 0 && equal < length && other != CALLS_ROOT &&
             nodes[one].name == nodes[other].name;
             one = nodes[one].parent, other = nodes[other].parent)
            equal++;
        if (equal == length)
            return earlier;
        earlier = nodes[earlier].parent;
    }
    return CALLS_ROOT;
}

static uint32_t child_of(Calls *calls, uint32_t parent, uint32_t name, StackPosition at,
                         bool folds) {
    uint64_t key = (uint64_t)parent << 32 | name;
    uint32_t child = map_get(&calls->children, key);
    uint32_t line = stack_has_call(calls->catalog, at) ? stack_line(calls->catalog, at) : 0;
    if (child == CALLS_ROOT) {
        child = folds ? fold(calls->nodes.items, parent, name) : CALLS_ROOT;
        if (child == CALLS_ROOT) {
            child = (uint32_t)calls->nodes.count;
            ARRAY_PUSH(calls->nodes, (CallNode){at, name, parent, line, false});
        } else {
            calls->nodes.items[child].recursive = true;
        }
        map_set(&calls->children, key, child);
    }
    if (calls->nodes.items[child].line != line)
        calls->nodes.items[child].line = 0;
    return child;
}

// The runtime's way to `main`, or to a thread's function, would head every tree and say nothing.
static bool can_be_root(Calls *calls, StackPosition at) {
    if (calls->focus && !calls->invert)
        return in_focus(calls, at);
    if (!stack_has_call(calls->catalog, at))
        return true;
    StackCall call = stack_call(calls->catalog, at);
    return !(call.function && strcmp(call.function, "_start") == 0) &&
           !(call.module && wrappers_is_library_module(call.module));
}

// Follows the calls of one frame inwards from `node`, as far as `last`.
static uint32_t descend(Calls *calls, uint32_t node, StackPosition last) {
    uint32_t count = last.stack ? stack_frame(calls->catalog, last.stack)->symbol_count : 0;
    for (uint32_t symbol = MAX_OF(count, 1); symbol-- > last.symbol;) {
        StackPosition at = {last.stack, symbol};
        if (node != CALLS_ROOT || can_be_root(calls, at))
            node = child_of(calls, node, calls_name(calls, at), at, true);
    }
    return node;
}

static uint32_t node_at(Calls *calls, StackPosition position) {
    const TapeStack *stacks = calls->catalog->stacks.items;
    size_t known = calls->entered.count;
    uint32_t stack = stacks[position.stack].parent;
    for (; stack != 0 && !calls->by_stack[stack]; stack = stacks[stack].parent)
        ARRAY_PUSH(calls->entered, stack);
    uint32_t node = stack ? calls->by_stack[stack] - 1 : CALLS_ROOT;
    for (size_t index = calls->entered.count; index-- > known;) {
        stack = calls->entered.items[index];
        node = descend(calls, node, (StackPosition){stack, 0});
        calls->by_stack[stack] = node + 1;
    }
    node = descend(calls, node, position);
    return node != CALLS_ROOT
               ? node
               : child_of(calls, CALLS_ROOT, calls_name(calls, position), position, false);
}

static StackPosition innermost_shown(const Calls *calls, const Sites *sites, uint32_t stack) {
    StackPosition site = sites_of(sites, stack);
    if (calls->invert)
        return calls->matches ? calls->matches[stack] : site;
    if (calls->matches && stack_is_inside(calls->matches[stack], site))
        return (StackPosition){stack, 0};
    StackPosition callee = stack_named_callee(calls->catalog, stack, site);
    return callee.stack ? callee : site;
}

uint32_t calls_add(Calls *calls, const Sites *sites, uint32_t stack) {
    return node_at(calls, innermost_shown(calls, sites, stack));
}
