// Finds out from outside which of a process's memory is resident, and how much the machine has.
// No call here keeps the process from changing its mappings for more than some microseconds, but
// any may have to wait for the process.
#pragma once

#include "tape/catalog.h"

// In bytes. The first three make up the resident size.
typedef struct {
    uint64_t anonymous, files, shared, swapped;
} PagesTotals;

// Returns false if the process has gone.
bool pages_totals(uint32_t pid, PagesTotals *totals);

typedef enum {
    PAGES_ANONYMOUS,
    PAGES_HEAP, // of the system's allocator
    PAGES_STACK,
    PAGES_FILE,    // privately mapped, so a page that is written to becomes anonymous
    PAGES_RECORDER // shared with the collector
} PagesKind;

typedef struct {
    uint64_t start, end;
    PagesKind kind;
} PagesArea;

typedef struct {
    ARRAY_OF(PagesArea) areas; // the recorder's and those that can have anonymous pages, in order
    uint64_t page_size;
    int descriptor;
} Pages;

// Returns false, with nothing to close, if the system does not show this process's pages.
bool pages_open(Pages *pages, uint32_t pid);
void pages_close(Pages *pages);

// Resident bytes.
typedef struct {
    uint64_t own;    // anonymous, and in this process alone
    uint64_t common; // anonymous, and either shared since a fork or only ever read
    uint64_t backed; // by a file or shared memory
} PagesCount;

// Adds those in the range, which need not be whole pages. Takes time in proportion to its length.
bool pages_count(const Pages *pages, uint64_t start, uint64_t end, PagesCount *count);

// Fills in all but the time. Returns false if the system does not tell.
bool pages_of_machine(TapeMachine *machine);
