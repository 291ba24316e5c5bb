// Finds the threads and lanes that --process, --thread, --heap and the other labels name.
#pragma once

#include "query/question.h"
#include "tape/catalog.h"

// A lane's label. Where it has none, its heap is "malloc" and any other "(none)". Of a waker, this
// is only the name.
const char *owners_label(const TapeCatalog *catalog, uint32_t lane, QueryKey key);

// Sets `*threads` to a new array by thread, or to NULL if all are wanted. An id or a name that the
// tape does not have is an error, which lists those that it has.
bool owners_select(const TapeCatalog *catalog, const QueryFilter *filter, bool **threads,
                   Error *error);
