// Turns linker symbols into the names that programmers wrote.
#pragma once

#include <stdbool.h>

// Whether the symbol is in C++'s (Itanium) mangling or in one of Rust's.
bool demangle_applies(const char *symbol);

// Returns a new string: C++ with parameters and without return type, Rust without hashes, anything
// else as it is. Symbol versions (@GLIBC_2.2.5) and the suffixes of clones (.cold) are dropped.
// A very long symbol needs up to 2 MiB of stack.
char *demangle(const char *symbol);
