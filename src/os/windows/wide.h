// Between the program's strings, which are all UTF-8, and the system's, which are UTF-16.
// Each function returns a new string, never NULL, and leaves GetLastError as it was.
#pragma once

#include <stddef.h>

// What is not valid in its encoding becomes U+FFFD.
wchar_t *wide_from_text(const char *text);
char *wide_to_text(const wchar_t *wide);

// The system's words for a result of GetLastError, without a full stop.
char *wide_error_text(unsigned long code);

// The absolute path, in a form that the system takes whatever its length.
wchar_t *wide_from_path(const char *path);
// Takes the \\?\ or \??\ off a path that has a plain form too, in place.
void wide_simplify_path(char *path);
// The path of a file beside the running program.
wchar_t *wide_path_beside_program(const wchar_t *name);
