// Recognises what the C and C++ runtimes allocate for themselves and keep until exit: the buffers
// of standard streams, locales, the emergency pool for exceptions and so on. A program cannot free
// it.
#pragma once

#include "tape/catalog.h"

// A stack with more leaked blocks for each process is no fixed cost of a runtime: setenv in a loop,
// say, or threads that are never joined.
enum {
    RUNTIME_KEPT_MOST_BLOCKS = 500
};

typedef struct {
    const TapeCatalog *catalog;
    uint8_t *frames; // by frame: what has been found out about it
} RuntimeKept;

void runtime_kept_init(RuntimeKept *kept, const TapeCatalog *catalog);
void runtime_kept_free(RuntimeKept *kept);

bool runtime_kept_has(RuntimeKept *kept, uint32_t stack);
