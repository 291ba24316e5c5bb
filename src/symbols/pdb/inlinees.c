#include "symbols/pdb/inlinees.h"

enum {
    TYPE_STREAM = 2,
    ID_STREAM = 4,
    TABLE_HEADER_SIZE = 56,
    MOST_PIECES = 64, // of one long text
};

enum {
    RECORD_CLASS = 0x1504,
    RECORD_STRUCTURE = 0x1505,
    RECORD_UNION = 0x1506,
    RECORD_INTERFACE = 0x1519,
    RECORD_FUNCTION = 0x1601,
    RECORD_METHOD = 0x1602,
    RECORD_TEXT_PIECES = 0x1604,
    RECORD_TEXT = 0x1605,
    RECORD_WIDE_CLASS = 0x1608,
    RECORD_WIDE_STRUCTURE = 0x1609,
};

static void open_table(PdbRecordTable *table, const Msf *msf, uint32_t stream) {
    Cursor header = msf_read(msf, stream, 0, TABLE_HEADER_SIZE, &table->bytes);
    table->stream = stream;
    table->header_size = bytes_32_at(header, 4);
    table->first = bytes_32_at(header, 8);
    table->end = bytes_32_at(header, 12);
    msf_read(msf, bytes_16_at(header, 20), bytes_32_at(header, 40), bytes_32_at(header, 44),
             &table->landmarks);
}

void pdb_inlinees_open(PdbInlinees *inlinees, PdbLayout *layout) {
    *inlinees = (PdbInlinees){.layout = layout};
    open_table(&inlinees->types, &layout->msf, TYPE_STREAM);
    open_table(&inlinees->ids, &layout->msf, ID_STREAM);
}

void pdb_inlinees_close(PdbInlinees *inlinees) {
    buffer_free(&inlinees->types.landmarks);
    buffer_free(&inlinees->types.bytes);
    buffer_free(&inlinees->ids.landmarks);
    buffer_free(&inlinees->ids.bytes);
    map_free(&inlinees->names);
}

// The record is valid until the table's next one. Its kind is 0 if there is none.
static PdbRecord find_record(const Msf *msf, PdbRecordTable *table, uint32_t number) {
    if (number < table->first || number >= table->end)
        return (PdbRecord){0};
    Cursor landmarks = bytes_of(&table->landmarks);
    size_t passed = bytes_count_up_to(landmarks, 8, number);
    if (table->loaded != passed + 1) {
        uint32_t start = passed ? bytes_32_at(landmarks, 8 * passed - 4) : 0;
        uint32_t end = bytes_32_at(landmarks, 8 * passed + 4);
        msf_read(msf, table->stream, (uint64_t)table->header_size + start,
                 end > start ? end - start : UINT32_MAX, &table->bytes);
        table->loaded = passed + 1;
    }
    Cursor records = bytes_of(&table->bytes);
    uint32_t next = passed ? bytes_32_at(landmarks, 8 * passed - 8) : table->first;
    for (PdbRecord record; msf_next_record(&records, &record); next++)
        if (next == number)
            return record;
    return (PdbRecord){0};
}

// A small number stands for itself. Others follow a code for their width.
static void skip_number(Cursor *body) {
    static const uint8_t widths[] = {1, 2, 2, 4, 4, 4, 8, 10, 16, 8, 8};
    unsigned code = bytes_16(body);
    if (code >= 0x8000 && code - 0x8000 < sizeof widths)
        cursor_take(body, widths[code - 0x8000]);
}

static void append_class(PdbInlinees *inlinees, uint32_t type, Buffer *name) {
    PdbRecord record = find_record(&inlinees->layout->msf, &inlinees->types, type);
    switch (record.kind) {
    case RECORD_CLASS:
    case RECORD_STRUCTURE:
    case RECORD_INTERFACE:
        cursor_take(&record.body, 16);
        break;
    case RECORD_UNION:
        cursor_take(&record.body, 8);
        break;
    case RECORD_WIDE_CLASS:
    case RECORD_WIDE_STRUCTURE:
        cursor_take(&record.body, 16);
        skip_number(&record.body); // of members
        break;
    default:
        return;
    }
    skip_number(&record.body); // its size
    buffer_append(name, bytes_text(&record.body));
}

static PdbRecord find_id(PdbInlinees *inlinees, uint32_t id, uint16_t kind) {
    PdbRecord record = find_record(&inlinees->layout->msf, &inlinees->ids, id);
    return record.kind == kind ? record : (PdbRecord){0};
}

// A text is:  | the id of a list of texts that come first, or 0 | the rest |
static void append_namespace(PdbInlinees *inlinees, uint32_t id, Buffer *name) {
    uint32_t list = bytes_32_at(find_id(inlinees, id, RECORD_TEXT).body, 0);
    uint32_t count = bytes_32_at(find_id(inlinees, list, RECORD_TEXT_PIECES).body, 0);
    for (uint32_t index = 1; index <= count && index <= MOST_PIECES; index++) {
        uint32_t piece = bytes_32_at(find_id(inlinees, list, RECORD_TEXT_PIECES).body, 4 * index);
        buffer_append(name, bytes_text_at(find_id(inlinees, piece, RECORD_TEXT).body, 4));
    }
    buffer_append(name, bytes_text_at(find_id(inlinees, id, RECORD_TEXT).body, 4));
}

// Both kinds are:  | namespace or class | type | name |
static void append_function(PdbInlinees *inlinees, uint32_t id, Buffer *name) {
    PdbRecord record = find_record(&inlinees->layout->msf, &inlinees->ids, id);
    if (record.kind == RECORD_METHOD)
        append_class(inlinees, bytes_32_at(record.body, 0), name);
    else if (record.kind == RECORD_FUNCTION)
        append_namespace(inlinees, bytes_32_at(record.body, 0), name);
    else
        return;
    if (name->size > 0)
        buffer_append(name, "::");
    buffer_append(name, bytes_text_at(find_id(inlinees, id, record.kind).body, 8));
}

const char *pdb_inlinees_name(PdbInlinees *inlinees, uint32_t id) {
    StringPool *texts = &inlinees->layout->texts;
    uint32_t number = map_get(&inlinees->names, id);
    if (number == 0) {
        Buffer name = {0};
        append_function(inlinees, id, &name);
        buffer_put(&name, "", 1);
        number = string_pool_add(texts, (char *)name.bytes, name.size - 1);
        map_set(&inlinees->names, id, number);
        buffer_free(&name);
    }
    const char *name = string_pool_text(texts, number);
    return *name ? name : NULL;
}
