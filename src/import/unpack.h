// The bytes of a file that is plain, gzip or zstd, as its first bytes tell.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Unpacker Unpacker;

// Borrows the descriptor of a regular file of this size.
Unpacker *unpack_open(int descriptor, uint64_t size);
void unpack_close(Unpacker *unpacker);

// Returns how many bytes it stored, and 0 once there are no more. `room` is from 1 to 1 GiB.
size_t unpack_read(Unpacker *unpacker, void *bytes, size_t room);
// Why the bytes ended early, such as "its gzip data is cut short", or NULL if they did not.
const char *unpack_failure(const Unpacker *unpacker);
// The share of the file that has been read, from 0 to 1.
double unpack_done(const Unpacker *unpacker);
