// Functions, lines and inlined calls from the DWARF that mingw's compilers leave in a module.
#pragma once

#include "symbols/pe/pe_file.h"

typedef struct DwarfFrames DwarfFrames;

// Returns NULL if the module has no DWARF. `file` must outlive the result.
DwarfFrames *dwarf_frames_open(const PeFile *file);
// Accepts NULL.
void dwarf_frames_close(DwarfFrames *dwarf);

// Appends the frames at this offset from the base, innermost first. Their texts live until the
// close. Returns whether the last one's name is whole; if not, the function's symbol may say more.
bool dwarf_frames_lookup(DwarfFrames *dwarf, uint32_t offset, SourceFrames *frames);
