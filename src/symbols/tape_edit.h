// Loads a tape's catalog, and writes the tape again with the symbols that the catalog has by then.
// All other chunks are copied as they are, those of unknown kinds too.
#pragma once

#include "tape/catalog.h"
#include "tape/source.h"

typedef struct {
    TapeCatalog catalog;
    SourceState state;  // what stands at `sound_end`; SOURCE_SOUND for a finished tape
    uint64_t sound_end; // the offset after the last sound chunk
    const char *path;
    TapeSource source;
} TapeEdit;

// `done` runs from 0 to 1.
typedef void TapeEditProgress(const char *path, double done);

// Checks every chunk. `path` is borrowed until the close.
bool tape_edit_open(TapeEdit *edit, const char *path, TapeEditProgress *progress, Error *error);
void tape_edit_close(TapeEdit *edit);

// Replaces the file in one step; after a failure it is as it was. Only for a finished tape: the
// writer of a growing one would go on with a file that has lost its name.
bool tape_edit_replace(TapeEdit *edit, TapeEditProgress *progress, Error *error);
// Writes the sound part to a new file. The copy of an incomplete tape is marked as incomplete too.
bool tape_edit_copy(TapeEdit *edit, const char *path, TapeEditProgress *progress, Error *error);
