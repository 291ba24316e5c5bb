// The steps by which a finished file takes another's place. Failures leave their cause in errno.
#pragma once

#include <stdbool.h>

// The file behind any links, as an absolute path. Returns a new string, or NULL.
char *replacement_resolve(const char *path);
// A name in the folder of `target` that is not in use. Returns a new string.
char *replacement_name_beside(const char *target);
// Works also while either file is open, if its readers allow deletion.
bool replacement_move(const char *path, const char *target);
