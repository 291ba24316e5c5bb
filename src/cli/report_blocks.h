// Visits the single blocks that a report shows, in its order, with a progress line until the first.
#pragma once

#include "cli/report.h"
#include "query/blocks.h"

void report_walk_blocks(const Report *report, BlockVisitor *visit, void *context);

// Ends a line with a stack's site, after `used` columns. Adds the whole stack if that is a key.
void report_print_origin(const Report *report, uint32_t stack, size_t used);
// Prints the line of a span, or without one the heading.
void report_print_span(const Report *report, const QueryBlock *span);
