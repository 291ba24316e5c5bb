#include "symbols/dwarf_lines.h"

#include "base/sorted.h"
#include "symbols/dwarf_codes.h"
#include "symbols/range_index.h"

typedef struct {
    const char *name;
    uint64_t folder; // a number in `folders`
    char *path;      // made on first use
} Entry;

typedef ARRAY_OF(Entry) Entries;

typedef struct {
    uint64_t address;
    uint32_t file, line;
} Row;

typedef ARRAY_OF(Row) Rows;

// A run of rows with rising addresses.
typedef struct {
    Cursor program;
    Rows rows; // filled on first use
} Sequence;

struct LineTable {
    const char *compiled_in;
    unsigned version;
    uint8_t offset_size, instruction_size, line_range, first_special;
    int8_t line_base;
    const uint8_t *operand_counts;
    Entries folders, files;
    ARRAY_OF(Sequence) sequences;
    RangeIndex by_address;
};

// Before DWARF 5 both lists count from 1, and each ends with an empty name.
static void read_old_entries(LineTable *table, Cursor *header) {
    ARRAY_PUSH(table->folders, (Entry){.name = table->compiled_in});
    for (const char *name; *(name = bytes_text(header));)
        ARRAY_PUSH(table->folders, (Entry){.name = name});
    ARRAY_PUSH(table->files, (Entry){0});
    for (const char *name; *(name = bytes_text(header));) {
        ARRAY_PUSH(table->files, (Entry){.name = name, .folder = cursor_varint(header)});
        cursor_varint(header); // time
        cursor_varint(header); // size
    }
}

typedef struct {
    const char *text;
    uint64_t number;
} Field;

static Field read_field(const LineTable *table, const LineSource *source, Cursor *header,
                        uint64_t form) {
    switch (form) {
    case DW_FORM_string:
        return (Field){.text = bytes_text(header)};
    case DW_FORM_line_strp:
    case DW_FORM_strp: {
        uint64_t offset = bytes_fixed(header, table->offset_size);
        return (Field){.text = source->text(source->context, form == DW_FORM_line_strp, offset)};
    }
    case DW_FORM_udata:
        return (Field){.number = cursor_varint(header)};
    case DW_FORM_data1:
        return (Field){.number = bytes_fixed(header, 1)};
    case DW_FORM_data2:
        return (Field){.number = bytes_fixed(header, 2)};
    case DW_FORM_data4:
        return (Field){.number = bytes_fixed(header, 4)};
    case DW_FORM_data8:
        return (Field){.number = bytes_fixed(header, 8)};
    case DW_FORM_data16:
        cursor_take(header, 16);
        return (Field){0};
    case DW_FORM_block:
        cursor_sized(header);
        return (Field){0};
    default:
        header->failed = true;
        return (Field){0};
    }
}

// In DWARF 5 a list starts with the meaning and the form of each field of its entries.
static void read_entries(LineTable *table, const LineSource *source, Cursor *header,
                         Entries *entries) {
    uint64_t field_count = bytes_fixed(header, 1);
    const Cursor layout = *header;
    for (uint64_t index = 0; index < 2 * field_count; index++)
        cursor_varint(header);
    for (uint64_t left = cursor_varint(header); left > 0 && field_count > 0; left--) {
        Cursor fields = layout;
        Entry entry = {0};
        for (uint64_t index = 0; index < field_count; index++) {
            uint64_t meaning = cursor_varint(&fields);
            Field field = read_field(table, source, header, cursor_varint(&fields));
            if (meaning == DW_LNCT_path)
                entry.name = field.text;
            else if (meaning == DW_LNCT_directory_index)
                entry.folder = field.number;
        }
        if (header->failed)
            return;
        ARRAY_PUSH(*entries, entry);
    }
}

// Leaves `body` at the program.
static bool read_header(LineTable *table, const LineSource *source, Cursor *body) {
    table->version = (unsigned)bytes_fixed(body, 2);
    if (table->version < 2 || table->version > 5)
        return false;
    if (table->version == 5)
        cursor_take(body, 2); // the sizes of addresses and segments
    Cursor header = cursor_take(body, bytes_fixed(body, table->offset_size));
    table->instruction_size = (uint8_t)bytes_fixed(&header, 1);
    cursor_take(&header, table->version >= 4 ? 2 : 1); // operations per instruction, is_stmt
    table->line_base = (int8_t)bytes_fixed(&header, 1);
    table->line_range = (uint8_t)bytes_fixed(&header, 1);
    table->first_special = (uint8_t)bytes_fixed(&header, 1);
    table->operand_counts = cursor_take(&header, table->first_special - 1U).next;
    if (header.failed || table->line_range == 0)
        return false;
    if (table->version < 5) {
        read_old_entries(table, &header);
    } else {
        read_entries(table, source, &header, &table->folders);
        read_entries(table, source, &header, &table->files);
    }
    return true;
}

typedef enum {
    STEP_QUIET,
    STEP_ROW,
    STEP_END,
} Step;

static Step step_extended(Cursor *program, Row *state) {
    Cursor operation = cursor_sized(program);
    uint64_t code = bytes_fixed(&operation, 1);
    if (code == DW_LNE_set_address)
        state->address = bytes_fixed(&operation, cursor_left(&operation));
    return code == DW_LNE_end_sequence ? STEP_END : STEP_QUIET;
}

static ALWAYS_INLINE Step step(const LineTable *table, Cursor *program, Row *state) {
    unsigned code = *program->next++;
    if (code >= table->first_special) {
        code -= table->first_special;
        state->address += (uint64_t)(code / table->line_range) * table->instruction_size;
        state->line += (uint32_t)(table->line_base + (int)(code % table->line_range));
        return STEP_ROW;
    }
    switch (code) {
    case 0:
        return step_extended(program, state);
    case DW_LNS_copy:
        return STEP_ROW;
    case DW_LNS_advance_pc:
        state->address += cursor_varint(program) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)bytes_signed(program);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        state->address +=
            (uint64_t)((255U - table->first_special) / table->line_range) * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += bytes_fixed(program, 2);
        break;
    default:
        for (unsigned left = table->operand_counts[code - 1]; left > 0; left--)
            cursor_varint(program);
    }
    return STEP_QUIET;
}

// Runs one sequence and returns its extent, which is empty if it is cut short. `rows` may be NULL.
static CodeSpan run_sequence(const LineTable *table, Cursor *program, Rows *rows) {
    Row state = {.file = 1, .line = 1};
    uint64_t low = UINT64_MAX;
    while (cursor_left(program) > 0) {
        Step result = step(table, program, &state);
        if (result == STEP_END)
            return (CodeSpan){low, state.address};
        if (result == STEP_QUIET)
            continue;
        low = MIN_OF(low, state.address);
        // Of several rows at one address, the last describes the instruction.
        if (rows && rows->count > 0 && rows->items[rows->count - 1].address == state.address)
            rows->count--;
        if (rows)
            ARRAY_PUSH(*rows, state);
    }
    return (CodeSpan){0};
}

LineTable *line_table_read(const LineSource *source) {
    LineTable *table = memory_zeroed(1, sizeof *table);
    table->compiled_in = source->folder;
    Cursor start = source->load(source->context, source->offset, 12);
    uint64_t length = bytes_length(&start, &table->offset_size);
    Cursor program =
        source->load(source->context, source->offset + (table->offset_size == 8 ? 12 : 4), length);
    if (start.failed || !read_header(table, source, &program))
        return table;
    while (cursor_left(&program) > 0) {
        Sequence sequence = {.program = program};
        CodeSpan extent = run_sequence(table, &program, NULL);
        if (code_span_holds(source->code, extent.low)) {
            range_index_add(&table->by_address, extent.low, extent.high, table->sequences.count);
            ARRAY_PUSH(table->sequences, sequence);
        }
    }
    return table;
}

void line_table_free(LineTable *table) {
    if (!table)
        return;
    for (size_t index = 0; index < table->files.count; index++)
        free(table->files.items[index].path);
    for (size_t index = 0; index < table->sequences.count; index++)
        free(table->sequences.items[index].rows.items);
    free(table->folders.items);
    free(table->files.items);
    free(table->sequences.items);
    range_index_free(&table->by_address);
    free(table);
}

bool line_table_find(LineTable *table, uint64_t address, const char **file, uint32_t *line) {
    const Range *range = range_index_find(&table->by_address, address);
    if (!range)
        return false;
    Sequence *sequence = &table->sequences.items[range->value];
    if (sequence->rows.count == 0)
        run_sequence(table, &sequence->program, &sequence->rows);
    const Row *rows = sequence->rows.items;
    size_t after = SORTED_COUNT_UP_TO(sequence->rows, address, address);
    if (after == 0)
        return false;
    *file = line_table_file(table, rows[after - 1].file);
    *line = rows[after - 1].line;
    return true;
}

// Drops "." parts and doubled slashes. ".." stays, since it may follow a symbolic link.
static void append_path(Buffer *path, const char *text) {
    if (!text)
        return;
    if (text[0] && text[1] == ':' && (text[2] == '/' || text[2] == '\\'))
        path->size = 0; // it starts with a drive
    if (text[0] == '/') {
        path->size = 0;
        buffer_put(path, "/", 1);
    }
    while (*(text += strspn(text, "/"))) {
        size_t length = strcspn(text, "/");
        if (length != 1 || text[0] != '.') {
            if (path->size > 0 && path->bytes[path->size - 1] != '/')
                buffer_put(path, "/", 1);
            buffer_put(path, text, length);
        }
        text += length;
    }
}

const char *line_table_file(LineTable *table, uint64_t number) {
    Entry *file = number < table->files.count ? &table->files.items[number] : NULL;
    if (!file || !file->name || !*file->name)
        return NULL;
    if (!file->path) {
        Buffer path = {0};
        if (file->folder != 0) // folder 0 is the compiler's own
            append_path(&path, table->compiled_in);
        if (file->folder < table->folders.count)
            append_path(&path, table->folders.items[file->folder].name);
        append_path(&path, file->name);
        buffer_put(&path, "", 1);
        file->path = (char *)path.bytes;
    }
    return file->path;
}
