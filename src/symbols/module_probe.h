// Quick questions about an open executable or library. Safe from any thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Whether the file carries exactly this build id. With a size of 0, whether it carries none.
bool module_probe_has_build_id(int descriptor, const uint8_t *build_id, size_t size);

// Names the allocator that is linked into this file ("jemalloc", "tcmalloc", "mimalloc"), even
// with prefixed or stripped symbols, or returns NULL. A file that only calls one has none.
// Windows modules are not examined.
const char *module_probe_allocator(int descriptor);
