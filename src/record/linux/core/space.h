// The mappings and the memory of a process that is being dumped, and the parts that go into its
// core.
#pragma once

#include "record/linux/core/freeze.h"

enum {
    SPACE_PAGE = 4096
};

typedef struct {
    uint64_t start, end, offset;
    uint32_t permissions; // PF_R and the like
    char *name;
    bool is_file, is_shared;
    bool is_excluded;   // by MADV_DONTDUMP, or as a device's memory
    bool has_own_pages; // that no file has
} SpaceRegion;

// One program header of the core.
typedef struct {
    uint64_t start, end;
    uint32_t permissions;
    bool is_stored;
    bool is_sparse; // a page that is neither resident nor swapped is zero, and is not to be touched
    uint64_t position; // in the file
} SpaceSegment;

typedef struct {
    uint64_t start, end;
} SpaceRange;

typedef ARRAY_OF(SpaceRange) SpaceRanges;

typedef struct {
    pid_t thread;
    int memory, pages; // /proc's mem and pagemap
    ARRAY_OF(SpaceRegion) regions;
    ARRAY_OF(SpaceSegment) segments;
    Elf64_auxv_t facts[128];
    size_t fact_count; // with the last, AT_NULL
} Space;

// Call space_close whatever the outcome.
bool space_open(Space *space, pid_t thread);
void space_close(Space *space);

bool space_read(const Space *space, uint64_t address, void *bytes, size_t size);
// Tells for each page whether it is resident or swapped. Where that is unknown, it says yes.
void space_find_pages(const Space *space, uint64_t start, size_t count, bool *used);
// The region that holds the address or else the next above it, or NULL.
const SpaceRegion *space_region_from(const Space *space, uint64_t address);
// A value of the auxiliary vector, or 0.
uint64_t space_fact(const Space *space, uint64_t type);

// These fill in `segments`, in order of address. The first takes what the kernel would by default.
void space_choose_all(Space *space);
void space_choose_stacks(Space *space, const Frozen *frozen);

// For the two above: adds segments for the region, which store the parts of it in `ranges`. Those
// are whole pages, sorted by their starts, and may overlap.
void space_add_parts(Space *space, const SpaceRegion *region, const SpaceRanges *ranges);
// Whether the region starts with the header of an executable or a library.
bool space_starts_module(const Space *space, const SpaceRegion *region);

// Writes the stored segments at their positions, and leaves holes for pages of zeros. A failure
// sets errno.
bool space_copy(const Space *space, int descriptor);
