#include "symbols/elf/dwarf_scopes.h"

#include "symbols/range_index.h"

#include <dwarf.h>

enum {
    DEEPEST_NESTING = 1024
};

#define NO_CALL SIZE_MAX

typedef struct {
    void *entry;
    size_t outer; // the inlined call that holds this one, or NO_CALL
    size_t after; // the first range that is neither this call's nor inside it
} Call;

// One range of an inlined call. A call's ranges come before those inside it.
typedef struct {
    uint64_t low, high;
    size_t call;
} Inlined;

typedef struct {
    void *entry;
    bool expanded;
    size_t first_inlined, end_inlined;
} Function;

typedef struct Scopes {
    Unit *unit;
    Dwarf_CU *handle;
    const uint8_t *end;
    ARRAY_OF(Function) functions;
    RangeIndex by_address;
    ARRAY_OF(Call) calls;
    ARRAY_OF(Inlined) inlined;
    size_t open_call;      // whose children are being visited
    RangeIndex containers; // the bytes of each scope's children; the value is the scope's entry
} Scopes;

static DebugEntry entry_of(const Scopes *scopes, const void *position) {
    return (DebugEntry){{.addr = (void *)position, .cu = scopes->handle}, scopes->unit};
}

// Returns where the entry's children end, or NULL if it did not go through them.
typedef const uint8_t *Visitor(Scopes *scopes, DebugEntry *entry, unsigned depth);

// Returns where the children end, or NULL if there are none. Without DW_AT_sibling, which clang
// omits, dwarf_siblingof parses a whole subtree; so it is not called for one that was just visited.
static const uint8_t *visit_children(Scopes *scopes, DebugEntry *parent, Visitor *visit,
                                     unsigned depth) {
    DebugEntry child = {.unit = scopes->unit};
    if (depth > DEEPEST_NESTING || dwarf_child(&parent->die, &child.die) != 0)
        return NULL;
    for (;;) {
        const uint8_t *next = visit(scopes, &child, depth + 1);
        if (!next) {
            Dwarf_Die sibling = {0};
            if (dwarf_siblingof(&child.die, &sibling) < 0)
                return scopes->end;
            next = sibling.addr; // after the last child, the zero that closes the list
        }
        if (!next || next <= (const uint8_t *)child.die.addr || next >= scopes->end)
            return scopes->end;
        if (*next == 0)
            return next + 1;
        child = entry_of(scopes, next);
    }
}

static void add_function(Scopes *scopes, DebugEntry *entry) {
    // dwarf_hasattr reads only the abbreviation, and most functions are mere declarations.
    if (!dwarf_hasattr(&entry->die, DW_AT_low_pc) && !dwarf_hasattr(&entry->die, DW_AT_ranges))
        return;
    for (RangeWalk walk = {.entry = entry}; entry_next_range(&walk);)
        if (code_span_holds(scopes->unit->code, walk.low))
            range_index_add(&scopes->by_address, walk.low, walk.high, scopes->functions.count);
    ARRAY_PUSH(scopes->functions, (Function){.entry = entry->die.addr});
}

static const uint8_t *visit_scope(Scopes *scopes, DebugEntry *entry, unsigned depth) {
    switch (dwarf_tag(&entry->die)) {
    case DW_TAG_subprogram:
        add_function(scopes, entry);
        if (dwarf_hasattr(&entry->die, DW_AT_declaration) &&
            dwarf_hasattr(&entry->die, DW_AT_object_pointer))
            return NULL;
        break;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        break;
    case DW_TAG_lexical_block:
        return visit_children(scopes, entry, visit_scope, depth);
    default:
        return NULL;
    }
    const uint8_t *start = entry->die.addr;
    const uint8_t *end = visit_children(scopes, entry, visit_scope, depth);
    if (end)
        range_index_add(&scopes->containers, (uintptr_t)start + 1, (uintptr_t)end,
                        (uintptr_t)start);
    return end;
}

static Scopes *scopes_of(Unit *unit) {
    if (unit->scopes)
        return unit->scopes;
    Scopes *scopes = unit->scopes = memory_zeroed(1, sizeof *scopes);
    scopes->unit = unit;
    scopes->end = unit_load(unit);
    DebugEntry root;
    if (unit_root(unit, &root)) {
        scopes->handle = root.die.cu;
        visit_children(scopes, &root, visit_scope, 0);
    }
    return scopes;
}

static const uint8_t *visit_inlined(Scopes *scopes, DebugEntry *entry, unsigned depth) {
    int tag = dwarf_tag(&entry->die);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
        return visit_children(scopes, entry, visit_inlined, depth);
    if (tag != DW_TAG_inlined_subroutine)
        return NULL;
    size_t call = scopes->calls.count, outer = scopes->open_call;
    ARRAY_PUSH(scopes->calls, (Call){.entry = entry->die.addr, .outer = outer});
    for (RangeWalk walk = {.entry = entry}; entry_next_range(&walk);)
        ARRAY_PUSH(scopes->inlined, (Inlined){walk.low, walk.high, call});
    scopes->open_call = call;
    const uint8_t *end = visit_children(scopes, entry, visit_inlined, depth);
    scopes->open_call = outer;
    scopes->calls.items[call].after = scopes->inlined.count;
    return end;
}

static size_t innermost_call(const Scopes *scopes, const Function *function, uint64_t address) {
    size_t call = NO_CALL;
    for (size_t index = function->first_inlined, end = function->end_inlined; index < end;
         index++) {
        const Inlined *range = &scopes->inlined.items[index];
        if (address >= range->low && address < range->high) {
            call = range->call;
            end = scopes->calls.items[call].after;
        }
    }
    return call;
}

// The outer calls count even if their own ranges miss the address. Before DWARF 5, gcc can write an
// empty range at a unit's first byte, and that reads as the end of the list.
static void push_calls(const Scopes *scopes, size_t call, DebugEntries *chain) {
    if (call == NO_CALL)
        return;
    push_calls(scopes, scopes->calls.items[call].outer, chain);
    ARRAY_PUSH(*chain, entry_of(scopes, scopes->calls.items[call].entry));
}

void scopes_at(Unit *unit, uint64_t address, DebugEntries *chain) {
    Scopes *scopes = scopes_of(unit);
    const Range *range = range_index_find(&scopes->by_address, address);
    chain->count = 0;
    if (!range)
        return;
    Function *function = &scopes->functions.items[range->value];
    ARRAY_PUSH(*chain, entry_of(scopes, function->entry));
    if (!function->expanded) {
        function->expanded = true;
        function->first_inlined = scopes->inlined.count;
        scopes->open_call = NO_CALL;
        visit_children(scopes, &chain->items[0], visit_inlined, 0);
        function->end_inlined = scopes->inlined.count;
    }
    push_calls(scopes, innermost_call(scopes, function, address), chain);
}

bool scopes_parent(const DebugEntry *entry, DebugEntry *parent) {
    Scopes *scopes = scopes_of(entry->unit);
    const Range *range = range_index_find(&scopes->containers, (uintptr_t)entry->die.addr);
    if (range)
        *parent = entry_of(scopes, (const uint8_t *)entry->die.addr -
                                       ((uintptr_t)entry->die.addr - range->value));
    return range != NULL;
}

void scopes_free(Scopes *scopes) {
    if (!scopes)
        return;
    free(scopes->functions.items);
    free(scopes->calls.items);
    free(scopes->inlined.items);
    range_index_free(&scopes->by_address);
    range_index_free(&scopes->containers);
    free(scopes);
}
