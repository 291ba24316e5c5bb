// Turns the linker symbols and exports of Windows modules into the names that programmers wrote.
#pragma once

// What is added to the names of C functions.
typedef enum {
    DECORATION_X64,        // name@@8, for one calling convention
    DECORATION_X86_SYMBOL, // that, and _name, _name@8 and @name@8
    DECORATION_X86_EXPORT, // the same, but _name is the name itself
} Decoration;

// Returns a new string. A name of Microsoft's C++ comes out as a PDB spells it, with its scopes and
// template arguments but without parameters; one of GCC or Rust as from demangle(). What cannot be
// read comes back as it is.
char *undecorate(const char *symbol, Decoration decoration);
