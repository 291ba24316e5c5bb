// Writes the blocks that were alive at the start of a ring, and then the ring's history.
#pragma once

#include "excerpt/catalog_copy.h"
#include "excerpt/excerpt.h"

// `catalog` is the one that `copy` reads. It gains the ring's marks and samples.
void ring_replay(Excerpt *excerpt, TapeCatalog *catalog, CatalogCopy *copy);
