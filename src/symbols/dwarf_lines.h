// The line table of one compilation unit, DWARF 2 to 5.
//
// libdw's reader merges all sequences into one list, in which the rows of discarded functions can
// no longer be told from real ones. This one keeps sequences apart, and runs only those in use.
#pragma once

#include "symbols/dwarf_bytes.h"

typedef struct {
    // Gives a part of .debug_line. The last one that it gives must outlive the table.
    Cursor (*load)(void *context, uint64_t offset, uint64_t size);
    // Gives a text of .debug_line_str or else of .debug_str, which must outlive the table; or NULL.
    const char *(*text)(void *context, bool of_lines, uint64_t offset);
    void *context;
    uint64_t offset;    // in .debug_line
    const char *folder; // where the compiler ran, or NULL; must outlive the table
    CodeSpan code;
} LineSource;

typedef struct LineTable LineTable;

// A damaged table yields what precedes the damage, which may be nothing.
LineTable *line_table_read(const LineSource *source);
// Accepts NULL.
void line_table_free(LineTable *table);

// Leaves the results alone if no row covers the address.
bool line_table_find(LineTable *table, uint64_t address, const char **file, uint32_t *line);
// The full path of a file by its number, or NULL. It lives as long as the table.
const char *line_table_file(LineTable *table, uint64_t number);
