// Records one file or socket call. Nothing is held while it runs, and the last error is kept.
#pragma once

#include "agent/windows/io_handles.h"

// Set `span.kind`, `handle` and what else applies, and leave the rest zero.
typedef struct {
    WireCall span;    // a token makes it an overlapped call
    WireAddress peer; // if the call names one
    HANDLE handle;    // NULL if the call is yet to make it
    bool is_socket;
    const OBJECT_ATTRIBUTES *path; // to name it by, while there is no handle
    // The rest is private.
    uint32_t generation;
    bool may_change;
} IoCall;

// Whether the calling thread's calls are to be recorded now.
bool io_calls_wanted(void);

void io_calls_begin(IoCall *call);
// Not for an overlapped call that is still pending.
void io_calls_end(IoCall *call, uint64_t size, uint32_t error);
// The program has learnt of the end of whichever call has this token, if any has.
void io_calls_complete(const void *token, uint64_t size, NTSTATUS status);
// The same, if its OVERLAPPED shows that the call has ended.
void io_calls_review(const OVERLAPPED *overlapped);
// Says once in each recording that calls are missing. `said` starts as 0.
void io_calls_warn(_Atomic uint32_t *said, const char *cause);

// The end of a file is no error.
uint32_t io_calls_error_of(NTSTATUS status);
// Copies memory that may be gone: once an overlapped call has ended, another thread may free all
// that belongs to it. Leaves `copy` alone if so.
bool io_calls_read(void *copy, const void *source, size_t size);
