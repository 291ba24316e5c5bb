// Looks up the functions, files and lines of frames on a thread of its own, while recording goes
// on.
#pragma once

#include "symbols/symbol_file.h"
#include "tape/chunk.h"

typedef struct Symbolizer Symbolizer;

Symbolizer *symbolizer_start(Error *error);

// Modules are numbered from 0 in the order of these calls, as on the tape. Takes over the
// descriptors of `source`, and copies the rest.
void symbolizer_add_module(Symbolizer *symbolizer, const SymbolSource *source);
// Closes the module's files, once the frames so far are done.
void symbolizer_close_module(Symbolizer *symbolizer, uint32_t module);
// Takes over these descriptors for the frames of a closed module that are still to come.
void symbolizer_reopen_module(Symbolizer *symbolizer, uint32_t module, int descriptor, int root);
// `offset` is that of a return address.
void symbolizer_add_frame(Symbolizer *symbolizer, uint32_t frame, uint32_t module, uint64_t offset);
// For a frame whose function is known without a file.
void symbolizer_name_frame(Symbolizer *symbolizer, uint32_t frame, const char *function);
// Hands what was added to the thread.
void symbolizer_submit(Symbolizer *symbolizer);

// Returns the results so far, or NULL. They must follow every added frame and module on the tape.
Chunk *symbolizer_take(Symbolizer *symbolizer);

// Each counts the frames since the start.
uint64_t symbolizer_submitted(Symbolizer *symbolizer);
uint64_t symbolizer_done(Symbolizer *symbolizer);
bool symbolizer_is_busy(Symbolizer *symbolizer);
// Waits up to a tenth of a second for all that was submitted. Returns whether it is done.
bool symbolizer_wait(Symbolizer *symbolizer, uint64_t *frames_done, uint64_t *frames);
// Drops what is not yet done, and frees the symbolizer.
void symbolizer_stop(Symbolizer *symbolizer);
