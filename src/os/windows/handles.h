// Between the descriptors and errno of portable code, and the system's handles and error codes.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <windows.h>

// With these, an open file keeps nobody from reading, writing, renaming or deleting it.
#define HANDLES_SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

// The handle stays the descriptor's. Gives INVALID_HANDLE_VALUE for one that is not open.
HANDLE handles_of(int descriptor);
// Takes over the handle. Gives -1 and sets errno on failure, or for INVALID_HANDLE_VALUE.
int handles_to_descriptor(HANDLE handle);

// CreateFileW for a path of any length, sharing everything. No child inherits the handle.
HANDLE handles_open(const char *path, DWORD access, DWORD flags);
// Creates a file for writing and `more_access`. It is private unless `security` is given.
HANDLE handles_create(const char *path, DWORD more_access, DWORD flags,
                      PSECURITY_DESCRIPTOR security);

// Sets errno from GetLastError, and returns false.
bool handles_fail(void);

// In the system's steps of 100 ns.
static inline uint64_t handles_ticks(FILETIME time) {
    return (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

// The system counts from 1601.
static inline uint64_t handles_nanoseconds_since_1970(FILETIME time) {
    const uint64_t start = UINT64_C(116444736000000000);
    return handles_ticks(time) > start ? (handles_ticks(time) - start) * 100 : 0;
}
