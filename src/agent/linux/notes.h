// Reads the ELF notes of a loaded module.
#pragma once

#include <link.h>
#include <stdint.h>

// Returns the contents of the first such note, and its size, or NULL.
const uint8_t *notes_find(const struct dl_phdr_info *module, const char *owner, uint32_t type,
                          size_t *size);
