// What unwinding needs of the files that processes have mapped, copied as soon as they are mapped.
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "kernel/code_table.h"
#include "wire/records.h"

typedef struct {
    uint64_t offset, address, size;
} CodeSegment;

typedef struct {
    uint64_t key;
    size_t users;
    ARRAY_OF(CodeSegment) segments; // those that are executable
    uint8_t build_id[WIRE_MAX_BUILD_ID];
    uint32_t build_id_size;
    bool is_loader, is_agent;

    CodeTable unwinding;
    Map rules; // by an address in the file's own terms
} CodeFile;

// Zero is empty.
typedef struct {
    ARRAY_OF(CodeFile *) all;
    Map places; // by key: the index, plus 1
    size_t next_sweep;
} CodeFiles;

typedef struct {
    uint32_t pid;
    uint64_t start, end, offset, inode;
    const char *path;
} CodeMapping;

// Returns NULL for what is no ELF file, or cannot be read. Raise `users` to keep the file.
CodeFile *code_files_find(CodeFiles *files, const CodeMapping *mapping);
// The load bias, for a mapping of the file.
uint64_t code_file_bias(const CodeFile *file, const CodeMapping *mapping);
void code_files_free(CodeFiles *files);
