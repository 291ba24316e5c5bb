// Converts heaptrack's interpreted file, formats 0 to 3, and winheaptrack's dialect of format 0.
#pragma once

#include "base/progress.h"
#include "import/lines.h"
#include "tape/writer.h"

// Reads up to the first record, and says whether such a file could begin with it.
bool heaptrack_recognise(Lines *lines, Line *first);

// Converts `first` and the lines after it, and gives the time of the last. Damage is no failure: it
// leaves a warning on the tape. A raw file, a newer format or a lookalike is one.
bool heaptrack_convert(Lines *lines, Line first, const char *path, TapeWriter *writer,
                       const Progress *progress, uint64_t *duration, Error *error);
