// Reads lines of the source files that a tape names. A tape can come from anyone, so a file must
// lie in one of the given folders once all links are resolved.
//
// The first folder is the current one. In each of the others, a file is also sought by the ends of
// its path, since the program may have been built elsewhere.
#pragma once

#include "view/view.h"

typedef ARRAY_OF(char *) SourceLines;

// Appends up to `count` lines as new strings, with spaces for tabs. The first line is 1.
bool source_read(const ViewFolders *folders, const char *path, uint32_t first, size_t count,
                 SourceLines *lines, Error *error);
