// What the search for the symbols of Windows modules needs from the system that it runs on.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

extern const char SYSTEM_SEPARATOR;

// Whether this is an absolute path of this system that names no other machine. Only such a path is
// opened on the word of a tape or a module: Windows would log in to any server that it is shown.
bool system_path_is_local(const char *path);

// Returns a new string, or NULL if the variable is not set.
char *system_variable(const char *name);
// Where downloads go unless the user names a cache. Returns a new string, or NULL if unknown.
char *system_cache_folder(void);

// Joins the two, in the letter case of an existing file. Returns a new string.
char *system_path_find(const char *folder, const char *name);
// Does nothing if it cannot.
void system_folder_make(const char *path);

// A second descriptor for the same file, which no child inherits; or -1.
int system_descriptor_copy(int descriptor);

// Either function gives the download up by returning false. `total` is 0 if unknown.
typedef struct {
    bool (*take)(void *context, const void *bytes, size_t size);
    bool (*proceed)(void *context, uint64_t total);
    void *context;
} FetchReceiver;

typedef enum {
    FETCH_DONE,
    FETCH_ABSENT, // the server has no such file
    FETCH_FAILED, // the error holds the cause alone, as part of a sentence
} FetchResult;

enum {
    FETCH_CONNECT_SECONDS = 10,
    FETCH_STALL_SECONDS = 30
};

// Gets an http or https URL, following redirects. The library for it is loaded on the first call.
FetchResult system_fetch(const char *url, const FetchReceiver *receiver, Error *error);
