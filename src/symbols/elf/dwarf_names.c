#include "symbols/elf/dwarf_names.h"

#include "symbols/demangle.h"
#include "symbols/elf/dwarf_scopes.h"

#include <dwarf.h>

// Damaged references may form a circle.
enum {
    LONGEST_CHAIN = 16,
    DEEPEST_SCOPE = 32,
};

typedef struct {
    const char *mangled, *plain;
    DebugEntry declaration; // the end of the chain, which lies inside the right scopes
} Naming;

static const char *mangled_name(DebugEntry *entry) {
    const char *name = entry_text(entry, DW_AT_linkage_name);
    if (!name)
        name = entry_text(entry, DW_AT_MIPS_linkage_name);
    // In C a linkage name is an assembler label, such as __GI___strdup.
    return name && demangle_applies(name) ? name : NULL;
}

// An inlined call refers to an abstract function, and that to its declaration.
static Naming naming_of(const DebugEntry *entry) {
    Naming naming = {.declaration = *entry};
    for (unsigned step = 0; step < LONGEST_CHAIN; step++) {
        DebugEntry *current = &naming.declaration, next;
        if ((naming.mangled = mangled_name(current)) != NULL)
            break;
        if (!naming.plain)
            naming.plain = entry_text(current, DW_AT_name);
        if (!entry_follow(current, DW_AT_abstract_origin, &next) &&
            !entry_follow(current, DW_AT_specification, &next))
            break;
        *current = next;
    }
    return naming;
}

bool names_is_mangled(DebugEntry *entry) {
    return naming_of(entry).mangled != NULL;
}

static const char *keep(Names *names, const void *position, char *text) {
    uint32_t number = string_pool_add(&names->texts, text, strlen(text));
    free(text);
    map_set(&names->by_position, (uintptr_t)position, number);
    return string_pool_text(&names->texts, number);
}

static const char *known(const Names *names, const void *position) {
    return string_pool_text(&names->texts, map_get(&names->by_position, (uintptr_t)position));
}

const char *names_of_symbol(Names *names, const char *symbol) {
    const char *name = known(names, symbol);
    return name ? name : keep(names, symbol, demangle(symbol));
}

// `member` is the name of the thing inside the scope that is being named.
static const char *name_of_nameless(DebugEntry *scope, const char *member) {
    if (dwarf_tag(&scope->die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return strncmp(member, "operator()", strlen("operator()")) == 0 ? "{lambda}" : "{unnamed type}";
}

static const char *qualified_name(Names *names, DebugEntry *entry, const char *member,
                                  unsigned depth) {
    const char *name = known(names, entry->die.addr);
    if (name)
        return name;
    Naming naming = naming_of(entry);
    if (naming.mangled)
        return names_of_symbol(names, naming.mangled);
    if (!naming.plain && !member)
        return NULL;
    name = naming.plain ? naming.plain : name_of_nameless(entry, member);
    DebugEntry parent;
    if (depth == DEEPEST_SCOPE || !scopes_parent(&naming.declaration, &parent))
        return name;
    const char *scope = qualified_name(names, &parent, name, depth + 1);
    return keep(names, entry->die.addr, memory_format("%s::%s", scope, name));
}

const char *names_of_entry(Names *names, DebugEntry *entry) {
    return qualified_name(names, entry, NULL, 0);
}

void names_free(Names *names) {
    string_pool_free(&names->texts);
    map_free(&names->by_position);
}
