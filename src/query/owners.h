// Finds the threads that --process, --thread and --heap name.
#pragma once

#include "query/question.h"
#include "tape/catalog.h"

#define OWNERS_HEAP_NAME "malloc"

// Sets `*threads` to a new array by thread, or to NULL if all are wanted. An id or a name that the
// tape does not have is an error, which lists those that it has.
bool owners_select(const TapeCatalog *catalog, const QueryFilter *filter, bool **threads,
                   Error *error);
