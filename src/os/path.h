// What the C library would do with a path, were its paths UTF-8 and of any length everywhere.
// Failures leave their cause in errno.
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef enum {
    OS_PATH_MISSING, // or out of reach
    OS_PATH_FILE,
    OS_PATH_FOLDER,
    OS_PATH_STREAM, // a pipe or a device that takes bytes in order
    OS_PATH_OTHER
} OsPathKind;

// Follows links.
OsPathKind os_path_kind(const char *path);
// The absolute path without links, as a new string; NULL if there is no such file.
char *os_path_resolve(const char *path);
// For two such paths.
bool os_path_is_under(const char *path, const char *folder);
// For writing. Returns a descriptor, or -1.
int os_path_open_stream(const char *path);
// Opens a file or a stream for reading, in binary mode.
FILE *os_path_read(const char *path);
bool os_path_remove(const char *path);
// In no order, and perhaps with "." and "..".
void os_path_list(const char *folder, void (*visit)(void *context, const char *name),
                  void *context);
