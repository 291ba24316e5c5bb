// Tells, from names alone, the code that allocates for others from the code that wants the memory.
#pragma once

#include <stdbool.h>

typedef enum {
    ROLE_OWN,       // the program's own work
    ROLE_SUSPECT,   // named like an allocator or a container; its callers decide (see sites.h)
    ROLE_LIBRARY,   // a container or a language's runtime, which may call the program back
    ROLE_ALLOCATOR, // hands out memory, and so do the helpers that it calls
} Role;

// `function` is a demangled name.
Role wrappers_function_role(const char *function);
// Whether all code in this source file, or in this executable or library, is ROLE_LIBRARY at least.
bool wrappers_is_library_file(const char *path);
bool wrappers_is_library_module(const char *path);
