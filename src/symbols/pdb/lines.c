#include "symbols/pdb/lines.h"

enum {
    SUBSECTION_LINES = 0xf2,
    SUBSECTION_FILES = 0xf4,
    SUBSECTION_INLINEES = 0xf6,
    TABLE_HEADER_SIZE = 12,
    BLOCK_HEADER_SIZE = 12,
    LINE_MASK = 0xffffff,
    // These tell a debugger how to step through code that has no line.
    LINE_STEP_OVER = 0xfeefee,
    LINE_STEP_INTO = 0xf00f00,
};

static uint32_t offset_of(const PdbLines *lines, const uint8_t *position) {
    return (uint32_t)(position - lines->bytes.bytes);
}

// | offset | section: 2 | flags: 2 | code size | blocks... |
static void add_table(PdbLines *lines, Cursor table) {
    uint64_t low = pdb_layout_address(lines->layout, bytes_16_at(table, 4), bytes_32_at(table, 0));
    if (low != 0)
        range_index_add(&lines->tables, low, low + bytes_32_at(table, 8),
                        offset_of(lines, table.next));
}

// After a flag, each is:  | id | file | line | if the flag is set: count, further files... |
static void add_inlinees(PdbLines *lines, Cursor list) {
    bool has_further_files = bytes_32(&list) != 0;
    while (cursor_left(&list) >= 12) {
        uint32_t id = bytes_32(&list);
        map_set(&lines->inlinees, id, offset_of(lines, cursor_take(&list, 8).next));
        if (has_further_files)
            cursor_take(&list, 4 * (uint64_t)bytes_32(&list));
    }
}

void pdb_lines_read(PdbLines *lines, PdbLayout *layout, const PdbUnitPlace *place) {
    *lines = (PdbLines){.layout = layout};
    Cursor rest =
        msf_read(&layout->msf, place->stream, (uint64_t)place->symbols_size + place->old_lines_size,
                 place->lines_size, &lines->bytes);
    while (cursor_left(&rest) >= 8) {
        uint32_t kind = bytes_32(&rest), size = bytes_32(&rest);
        Cursor body = cursor_take(&rest, size);
        cursor_take(&rest, (0 - size) % 4);
        if (kind == SUBSECTION_LINES)
            add_table(lines, body);
        else if (kind == SUBSECTION_FILES)
            lines->files = body;
        else if (kind == SUBSECTION_INLINEES)
            add_inlinees(lines, body);
    }
}

void pdb_lines_free(PdbLines *lines) {
    buffer_free(&lines->bytes);
    range_index_free(&lines->tables);
    map_free(&lines->inlinees);
}

static void set_position(PdbLines *lines, uint32_t file, uint32_t line, SourceFrame *frame) {
    Cursor entry = bytes_after(lines->files, file);
    frame->file =
        cursor_left(&entry) >= 4 ? pdb_layout_file_name(lines->layout, bytes_32(&entry)) : NULL;
    frame->line = frame->file && line <= LINE_MASK ? line : 0;
}

// A block has the rows of one file:  | file | row count | block size | offset, line... | columns |
void pdb_lines_find(PdbLines *lines, uint32_t address, SourceFrame *frame) {
    const Range *range = range_index_find(&lines->tables, address);
    if (!range)
        return;
    Cursor rest = bytes_after(bytes_of(&lines->bytes), range->value - 4);
    Cursor blocks = bytes_after(cursor_take(&rest, bytes_32(&rest)), TABLE_HEADER_SIZE);
    uint32_t sought = (uint32_t)(address - range->low), best = 0, file = UINT32_MAX, line = 0;
    while (bytes_32_at(blocks, 8) >= BLOCK_HEADER_SIZE) {
        Cursor block = cursor_take(&blocks, bytes_32_at(blocks, 8));
        Cursor rows = bytes_after(block, BLOCK_HEADER_SIZE);
        rows = cursor_take(&rows, 8 * (uint64_t)bytes_32_at(block, 4));
        for (size_t count = bytes_count_up_to(rows, 8, sought); count > 0; count--) {
            uint32_t number = bytes_32_at(rows, 8 * count - 4) & LINE_MASK;
            if (number == LINE_STEP_OVER || number == LINE_STEP_INTO)
                continue;
            if (bytes_32_at(rows, 8 * count - 8) >= best) {
                best = bytes_32_at(rows, 8 * count - 8);
                file = bytes_32_at(block, 0);
                line = number;
            }
            break;
        }
    }
    set_position(lines, file, line, frame);
}

// An inlined call's table is a list of steps, each a code and one or two numbers.
enum {
    STEP_END,
    STEP_SET_OFFSET,
    STEP_SET_PART,
    STEP_ROW,
    STEP_ROW_LENGTH,
    STEP_SET_FILE,
    STEP_ADD_LINES,
    STEP_ROW_WITH_LINES = 11,
    STEP_ROW_WITH_LENGTH,
};

// The first byte's top bits give the width: 0 for one byte, 10 for two, 110 for four.
static uint32_t read_packed(Cursor *steps) {
    uint32_t value = (uint32_t)bytes_fixed(steps, 1);
    unsigned further = value < 0x80 ? 0 : value < 0xc0 ? 1 : 3;
    for (value &= further == 0 ? 0x7f : further == 1 ? 0x3f : 0x1f; further > 0; further--)
        value = value << 8 | (uint32_t)bytes_fixed(steps, 1);
    return value;
}

static uint32_t with_sign(uint32_t number) {
    return number & 1 ? 0 - (number >> 1) : number >> 1;
}

typedef struct {
    PdbSpot start;
    uint32_t file, line;
} Row;

typedef struct {
    PdbSpot sought;
    Row next, last;
    bool open; // the last row has no length yet, and so reaches to the next one
} Walk;

// Ends the last row, and returns whether it holds what is sought.
static bool end_row(Walk *walk, uint32_t end) {
    bool holds = walk->open && walk->last.start.part == walk->sought.part &&
                 walk->last.start.offset <= walk->sought.offset && walk->sought.offset < end;
    walk->open = false;
    return holds;
}

static bool begin_row(Walk *walk, uint32_t distance) {
    walk->next.start.offset += distance;
    if (end_row(walk, walk->next.start.offset))
        return true;
    walk->last = walk->next;
    walk->open = true;
    return false;
}

// Returns true once the last row is the one.
static bool take_step(Walk *walk, uint32_t code, Cursor *steps) {
    uint32_t number = read_packed(steps);
    switch (code) {
    case STEP_SET_OFFSET:
        walk->next.start.offset = number;
        return false;
    case STEP_SET_PART:
        walk->next.start = (PdbSpot){number, 0};
        return end_row(walk, UINT32_MAX);
    case STEP_ROW:
        return begin_row(walk, number);
    case STEP_ROW_LENGTH:
        walk->next.start.offset += number;
        return end_row(walk, walk->next.start.offset);
    case STEP_SET_FILE:
        walk->next.file = number;
        return false;
    case STEP_ADD_LINES:
        walk->next.line += with_sign(number);
        return false;
    case STEP_ROW_WITH_LINES:
        walk->next.line += with_sign(number >> 4);
        return begin_row(walk, number & 0xf);
    case STEP_ROW_WITH_LENGTH:
        return begin_row(walk, read_packed(steps)) ||
               end_row(walk, walk->next.start.offset + number);
    default: // columns and the like
        return false;
    }
}

bool pdb_lines_find_inlined(PdbLines *lines, uint32_t inlinee, Cursor steps, PdbSpot spot,
                            SourceFrame *frame) {
    uint32_t origin = map_get(&lines->inlinees, inlinee);
    Cursor bytes = bytes_of(&lines->bytes);
    Walk walk = {.sought = spot,
                 .next = {.file = bytes_32_at(bytes, origin),
                          .line = bytes_32_at(bytes, (uint64_t)origin + 4)}};
    for (uint32_t code; (code = read_packed(&steps)) != STEP_END;) {
        if (take_step(&walk, code, &steps)) {
            if (origin != 0)
                set_position(lines, walk.last.file, walk.last.line, frame);
            return true;
        }
    }
    return false;
}
