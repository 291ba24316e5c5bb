// Which functions of a unit hold an address, and which scope holds an entry.
// A unit is indexed when first asked about, and a function's inlined calls likewise.
#pragma once

#include "symbols/elf/dwarf_store.h"

typedef ARRAY_OF(DebugEntry) DebugEntries;

// Sets `chain` to the function at `address` and then the calls inlined there, outermost first.
void scopes_at(Unit *unit, uint64_t address, DebugEntries *chain);

// Finds the namespace, type or function directly around the entry. False at the top of the unit.
bool scopes_parent(const DebugEntry *entry, DebugEntry *parent);

// Accepts NULL.
void scopes_free(struct Scopes *scopes);
