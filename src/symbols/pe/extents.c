#include "symbols/pe/extents.h"

enum {
    ENTRY_SIZE = 12, // | start | end | address of the unwind information |
    UNWIND_HEADER_SIZE = 4,
    UNWIND_IS_CHAINED = 4 << 3,
    LONGEST_UNWIND = UNWIND_HEADER_SIZE + 2 * 256 + ENTRY_SIZE,
    LONGEST_CHAIN = 32,
    LONGEST_GUESS = 4096,  // bytes of a function that only its code vouches for
    LONGEST_PROLOGUE = 16, // before the frame is set up
};

static Cursor table_of(PeExtents *extents) {
    const PeFile *file = extents->file;
    if (!extents->loaded && file->machine == PE_MACHINE_X64)
        pe_file_read_address(file, file->functions.address, file->functions.size, &extents->table);
    extents->loaded = true;
    return bytes_of(&extents->table);
}

// The last entry that starts at or before the address. Its fields read as 0 if there is none.
static Cursor entry_before(PeExtents *extents, uint32_t address) {
    Cursor table = table_of(extents);
    size_t count = bytes_count_up_to(table, ENTRY_SIZE, address);
    return count ? bytes_after(table, (count - 1) * ENTRY_SIZE) : (Cursor){0};
}

// Returns false unless the entry continues another one, which then takes its place.
static bool follow_chain(PeExtents *extents, Cursor *entry) {
    uint32_t unwind = bytes_32_at(*entry, 8);
    Cursor bytes =
        pe_file_read_address(extents->file, unwind & ~1U, LONGEST_UNWIND, &extents->scratch);
    if (unwind & 1) {
        *entry = bytes;
        return true;
    }
    // | flags: 1 | prologue size: 1 | code count: 1 | frame: 1 | codes, in pairs | entry |
    unsigned codes = bytes_16_at(bytes, 2) & 0xff;
    *entry = bytes_after(bytes, UNWIND_HEADER_SIZE + 2 * (codes + codes % 2));
    return bytes_16_at(bytes, 0) & UNWIND_IS_CHAINED;
}

uint32_t pe_extents_home(PeExtents *extents, uint32_t address) {
    Cursor entry = entry_before(extents, address);
    if (address >= bytes_32_at(entry, 4))
        return address;
    for (unsigned step = 0; step < LONGEST_CHAIN && follow_chain(extents, &entry); step++)
        address = bytes_32_at(entry, 0);
    return address;
}

bool pe_extents_may_reach(PeExtents *extents, uint32_t start, uint32_t address) {
    const PeSection *section = pe_file_section_at(extents->file, address);
    if (!section || !section->is_code || start < section->address)
        return false;
    Cursor entry = entry_before(extents, address);
    uint32_t end = bytes_32_at(entry, 4);
    // Between the entries lie the functions that call no other and need none.
    return start >= (address < end ? bytes_32_at(entry, 0) : end);
}

static bool starts_with(Cursor code, const char *bytes) {
    return cursor_left(&code) >= strlen(bytes) && memcmp(code.next, bytes, strlen(bytes)) == 0;
}

// A frame being set up, in either encoding; or padding, after a return or on its own.
static bool looks_like_boundary(Cursor code, size_t offset) {
    static const char *const paddings[] = {"\xcc\xcc", "\xc3\xcc", "\xc3\x90\x90"};
    code = bytes_after(code, offset);
    for (size_t index = 0; index < COUNT_OF(paddings); index++)
        if (starts_with(code, paddings[index]))
            return true;
    return offset >= LONGEST_PROLOGUE &&
           (starts_with(code, "\x55\x8b\xec") || starts_with(code, "\x55\x89\xe5"));
}

bool pe_extents_reach(PeExtents *extents, uint32_t start, uint32_t address) {
    if (!pe_extents_may_reach(extents, start, address))
        return false;
    if (address < bytes_32_at(entry_before(extents, address), 4))
        return true;
    if (address - start > LONGEST_GUESS)
        return false;
    size_t distance = address - start;
    Cursor code = pe_file_read_address(extents->file, start, distance + 3, &extents->scratch);
    for (size_t offset = 0; offset < distance; offset++)
        if (looks_like_boundary(code, offset))
            return false;
    return true;
}

void pe_extents_free(PeExtents *extents) {
    buffer_free(&extents->table);
    buffer_free(&extents->scratch);
}
