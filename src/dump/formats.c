// Chooses the reader for a dump.
#include "dump/core.h"
#include "dump/dump.h"
#include "dump/minidump.h"
#include "os/os.h"

#include <errno.h>
#include <string.h>

static DumpFormat format_of(int descriptor) {
    uint8_t start[18];
    if (os_file_read(descriptor, 0, start, 4) && memcmp(start, "MDMP", 4) == 0)
        return DUMP_MINIDUMP;
    if (!os_file_read(descriptor, 0, start, sizeof start) || memcmp(start, "\177ELF", 4) != 0)
        return DUMP_NONE;
    // The file's type, in either byte order.
    bool is_core = memcmp(start + 16, "\4\0", 2) == 0 || memcmp(start + 16, "\0\4", 2) == 0;
    return is_core ? DUMP_CORE : DUMP_NONE;
}

DumpFormat dump_recognise(const char *path) {
    uint64_t size;
    int descriptor = os_file_open(path, &size);
    if (descriptor < 0)
        return DUMP_NONE;
    DumpFormat format = format_of(descriptor);
    os_file_close(descriptor);
    return format;
}

static bool read_format(const DumpInput *input, Dump *dump, Error *error) {
    if (dump->format == DUMP_CORE)
        return core_read(input, dump, error);
    if (dump->format == DUMP_MINIDUMP)
        return minidump_read(input, dump, error);
    return error_set(error, "%s is not a dump that heaptape can read.", input->path);
}

bool dump_read(const char *path, const SymbolSearch *search, Dump *dump, Error *error) {
    static const SymbolSearch nowhere_else = {0};
    DumpInput input = {.path = path, .search = search ? search : &nowhere_else};
    input.descriptor = os_file_open(path, &input.size);
    if (input.descriptor < 0)
        return error_set(error, "cannot open %s: %s.", path, strerror(errno));
    dump->format = format_of(input.descriptor);
    bool is_read = read_format(&input, dump, error);
    os_file_close(input.descriptor);
    return is_read;
}
