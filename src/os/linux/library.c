#include "os/library.h"

#include <dlfcn.h>
#include <stdio.h>

void *os_library_load(const char *name, int version, Error *error) {
    char file[128];
    snprintf(file, sizeof file, "lib%s.so.%d", name, version);
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        error_set(error, "%s", dlerror());
    return library;
}

void *os_library_find(void *library, const char *symbol) {
    return dlsym(library, symbol);
}
