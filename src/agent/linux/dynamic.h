// Reads the dynamic symbols of loaded modules. Unlike dlsym, it neither allocates, nor locks, nor
// disturbs dlerror, so it works inside the very first malloc.
#pragma once

#include "agent/calls.h"

#include <link.h>

typedef struct {
    uintptr_t bias;
    const Elf64_Dyn *dynamic;
    Elf64_Sym *symbols;
    const char *strings;
    const uint16_t *versions;
    const uint32_t *gnu_hash, *old_hash;
} DynamicImage;

// The value of an entry, or 0; and the same for an entry that holds an address.
uintptr_t dynamic_value(const DynamicImage *image, int64_t tag);
void *dynamic_pointer(const DynamicImage *image, int64_t tag);

// A symbol that this module defines, in its default version if it has one; or NULL.
Elf64_Sym *dynamic_find(const DynamicImage *image, const char *name);
uintptr_t dynamic_address(const DynamicImage *image, const Elf64_Sym *symbol);
// The code of a function that this module defines, or an empty range.
CodeRange dynamic_code(const DynamicImage *image, const char *name);

// These search the modules that the program started with, and are for use during startup.
// Whether the agent comes after the C library, as it does in a program that was already running.
bool dynamic_agent_is_late(void);
// The definition that the program would have used without the agent, or 0.
uintptr_t dynamic_next(const char *name);
// The C library's own definition, or 0. For whatever the agent calls on its own account: another
// module's, such as a sanitizer's, may allocate or may not be ready.
uintptr_t dynamic_in_libc(const char *name);
const DynamicImage *dynamic_libc(void);
bool dynamic_is_libc(const DynamicImage *image);

// dl_iterate_phdr, straight from the C library.
typedef int DynamicVisitor(struct dl_phdr_info *module, size_t size, void *context);
int dynamic_each_module(DynamicVisitor *visit, void *context);
// Between these two, the calling thread visits a copy of the list, and must keep libraries from
// coming and going. dl_iterate_phdr holds a lock that is never released in a child which another
// thread forks meanwhile.
void dynamic_freeze_modules(void);
void dynamic_thaw_modules(void);

const Elf64_Phdr *dynamic_segment(const struct dl_phdr_info *module, uint32_t type);
void dynamic_open_module(DynamicImage *image, const struct dl_phdr_info *module);
// Whether all of the range is code of the module, and not writable.
bool dynamic_is_code(const struct dl_phdr_info *module, CodeRange range);
// All that the module's segments span.
CodeRange dynamic_extent(const struct dl_phdr_info *module);
// The extent of the module that holds `address`, or an empty range.
CodeRange dynamic_extent_around(uintptr_t address);

// Sets `pointer`, a pointer to a function, from an address.
#define DYNAMIC_SET(pointer, address) ((pointer) = (__typeof__(pointer))(address))
