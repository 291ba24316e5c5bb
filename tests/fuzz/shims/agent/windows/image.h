#pragma once

#include "agent/target.h"

const void *image_directory(uintptr_t base, unsigned number, size_t *size);
