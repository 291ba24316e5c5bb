// The container of a PDB: numbered streams, each scattered over blocks of one size.
#pragma once

#include "symbols/bytes.h"

typedef struct {
    uint32_t size;
    size_t blocks; // where its block numbers start in the directory
} MsfStream;

typedef struct {
    int descriptor;
    uint32_t block_size, stream_count;
    MsfStream *streams;
    Buffer directory;
} Msf;

// Borrows the descriptor until the close, which is due after a failure too.
bool msf_open(Msf *msf, int descriptor);
void msf_close(Msf *msf);

// Replaces the buffer's contents with up to `size` bytes: fewer at the stream's end, and none if
// they cannot be read.
Cursor msf_read(const Msf *msf, uint32_t stream, uint64_t offset, uint64_t size, Buffer *buffer);

// A CodeView record, of a symbol or of a type:
//
//     | size of the rest: 2 | kind: 2 | body |
typedef struct {
    uint16_t kind;
    Cursor body;
} PdbRecord;

// Returns false at the end, and where the record is cut.
bool msf_next_record(Cursor *records, PdbRecord *record);
// The record's body lies in the buffer. Its kind is 0 if it cannot be read.
PdbRecord msf_read_record(const Msf *msf, uint32_t stream, uint64_t offset, Buffer *buffer);
