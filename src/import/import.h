// Opens whatever a command is given as a tape: a real one, or another tool's file, which is told by
// its content and converted into a temporary tape that vanishes when it is closed.
#pragma once

#include "tape/reader.h"

// As tape_open.
Tape *import_open(const char *path, const Progress *progress, Error *error);

// Whether the file begins like another tool's, and so is no tape that could be edited.
bool import_would_convert(const char *path);
