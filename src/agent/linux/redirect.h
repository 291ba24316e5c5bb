// Catches the calls that exporting cannot: an allocator's own entry points, operator new, and
// libraries that look in their own dependencies first (RTLD_DEEPBIND).
//
// It changes the symbol table of the module that defines each function, so that every later lookup
// finds a thunk, and changes the references that are bound already. Exporting these names would
// instead make programs that probe for mallocx, say, believe that jemalloc is there.
#pragma once

// Redirects the modules that are loaded now.
void redirect_start(void);

// The loader is allocating. It does so after it has mapped new libraries and before it binds them,
// which is the moment to redirect them.
void redirect_note_loader_call(void);
