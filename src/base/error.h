// A failure on its way to the user. The message names the thing, the cause and the remedy.
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

typedef struct {
    char message[4608]; // room for a longest path and a sentence
} Error;

// Sets the message and returns false, so that a caller can `return error_set(...)`.
bool error_set(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
