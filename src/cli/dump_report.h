// `heaptape report` for a core file or a minidump.
#pragma once

#include "cli/options.h"
#include "dump/blocks.h"
#include "dump/stacks.h"

typedef struct {
    const char *path;
    Dump dump;
    DumpStacks stacks;
    const char *tape_path;
    Tape *tape; // NULL without one
    DumpBlocks blocks;
} DumpReport;

extern const OptionTable dump_report_options;

// Whether the arguments of `report` name a dump.
bool dump_report_is_asked(char **arguments);
// Returns the exit status.
int dump_report_run(char **arguments);

void dump_report_print_text(const DumpReport *report);
void dump_report_print_json(const DumpReport *report);

// "lines", "functions", "none", or NULL for a module that is on no stack.
const char *dump_report_symbols(const ModuleOutcome *outcome);

typedef struct {
    char text[2 * TAPE_MAX_BUILD_ID + 1];
} DumpBuildId;

// In hexadecimal; for a Windows module, as a symbol store names its PDB's folder, or else its own.
DumpBuildId dump_report_build_id(const TapeModule *module);
// Whether a module that is on a stack has no lines there. The kernel's own is not counted.
bool dump_report_lacks_symbols(const DumpModule *module, const ModuleOutcome *outcome);
