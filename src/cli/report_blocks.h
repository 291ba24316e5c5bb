// Visits the single blocks that a report shows, in its order, with a progress line until the first.
#pragma once

#include "cli/report.h"
#include "query/blocks.h"

void report_walk_blocks(const Report *report, BlockVisitor *visit, void *context);
