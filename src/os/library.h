// Libraries that are loaded on demand.
#pragma once

#include "base/error.h"

// Loads libNAME of that major version for good. Returns NULL, and the cause, on failure.
void *os_library_load(const char *name, int version, Error *error);
void *os_library_find(void *library, const char *symbol);
