// Split DWARF: finds the full unit, in a .dwp package or a .dwo file, that a skeleton stands for.
#pragma once

#include "symbols/elf/dwarf_store.h"
#include "symbols/elf/places.h"

typedef struct SplitUnits SplitUnits;

// `debug` is the file that holds the skeletons, and `sections` are its own. All three arguments
// must outlive the result. Nothing is opened yet.
SplitUnits *split_units_open(const Places *places, const ElfFile *debug, DebugSections *sections);
// Accepts NULL.
void split_units_close(SplitUnits *splits);

// Returns NULL if the unit is no skeleton, or if no file holds a unit with its id.
Unit *split_units_find(SplitUnits *splits, Unit *skeleton);
