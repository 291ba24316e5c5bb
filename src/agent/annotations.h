// Passes on what a program says through <heaptape/annotate.h>.
#pragma once

#include <stddef.h>
#include <stdint.h>

// What the header calls. Each system finds the program's pointers to it in its own way.
typedef void AnnotationHook(unsigned what, const char *name, const void *block, size_t size);

// `frame` is as for events_allocate.
void annotations_send(unsigned what, const char *name, const void *block, size_t size,
                      const uintptr_t *frame);
