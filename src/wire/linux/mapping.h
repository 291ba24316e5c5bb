// Maps pieces of the arena without a descriptor. An anchor is the arena's first page, inaccessible;
// mremap can make a second mapping of it that reaches further.
#pragma once

#include "wire/linux/syscall.h"

#include <stddef.h>
#include <sys/mman.h>

// From a descriptor, or, if that is negative, from a System V segment. Returns NULL on failure.
void *mapping_anchor(int descriptor, int segment);

// Maps `size` bytes at `offset` for reading and writing, or returns NULL.
void *mapping_piece(void *anchor, uint64_t offset, size_t size);
