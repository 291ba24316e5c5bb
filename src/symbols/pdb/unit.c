// A unit's symbols are a list of records. One that opens a scope starts with the offsets of its
// parent and of the record that closes it. Most are variables, so only the few of use are kept.
#include "symbols/pdb/unit.h"

#include "symbols/pdb/lines.h"

enum {
    SYMBOL_THUNK = 0x1102,
    SYMBOL_LOCAL_FUNCTION = 0x110f,
    SYMBOL_GLOBAL_FUNCTION = 0x1110,
    SYMBOL_MOVED_CODE = 0x1132,
    SYMBOL_LOCAL_FUNCTION_BY_ID = 0x1146,
    SYMBOL_GLOBAL_FUNCTION_BY_ID = 0x1147,
    SYMBOL_INLINED_CALL = 0x114d,
    SYMBOL_COUNTED_INLINED_CALL = 0x115d,
    SIGNATURE_SIZE = 4,
    DEEPEST_INLINING = 1024,
};

typedef struct {
    uint32_t start, end; // the offsets of its first and last records
    uint32_t inlinee;
    uint32_t steps, steps_size; // in the unit's `kept`
} Call;

typedef struct {
    uint64_t address;
    size_t name; // in the unit's `kept`
    size_t first_call, end_call;
    uint32_t end; // the offset of its last record
    uint32_t moved_parts;
} Function;

struct PdbUnit {
    PdbLayout *layout;
    PdbLines lines;
    ARRAY_OF(Function) functions;
    ARRAY_OF(Call) calls; // each before those inside it
    RangeIndex parts;     // the value is a part's number << 32 | its function's
    Map by_address;       // 1 + the number of the function that starts there
    Buffer kept;
};

static void add_function(PdbUnit *unit, Cursor body, uint64_t address, uint32_t size,
                         const char *name) {
    if (address != 0)
        range_index_add(&unit->parts, address, address + size, unit->functions.count);
    ARRAY_PUSH(unit->functions, (Function){.address = address,
                                           .name = unit->kept.size,
                                           .first_call = unit->calls.count,
                                           .end_call = unit->calls.count,
                                           .end = bytes_32_at(body, 4)});
    map_set(&unit->by_address, address, (uint32_t)unit->functions.count);
    buffer_put(&unit->kept, name, strlen(name) + 1);
}

static uint64_t address_at(const PdbUnit *unit, Cursor body, size_t offset, size_t section) {
    return pdb_layout_address(unit->layout, bytes_16_at(body, section), bytes_32_at(body, offset));
}

// | parent | end | size | flags | offset | function's offset | section: 2 | function's section: 2 |
static void add_moved_code(PdbUnit *unit, Cursor body) {
    uint32_t number = map_get(&unit->by_address, address_at(unit, body, 20, 26));
    uint64_t address = address_at(unit, body, 16, 24);
    if (number == 0 || address == 0)
        return;
    uint64_t part = ++unit->functions.items[number - 1].moved_parts;
    range_index_add(&unit->parts, address, address + bytes_32_at(body, 8),
                    part << 32 | (number - 1));
}

// | parent | end | inlinee | for one kind, a count | steps... |
static void add_call(PdbUnit *unit, PdbRecord record, uint32_t start) {
    if (unit->functions.count == 0)
        return;
    Function *function = &unit->functions.items[unit->functions.count - 1];
    if (start > function->end)
        return;
    Cursor steps = bytes_after(record.body, record.kind == SYMBOL_INLINED_CALL ? 12 : 16);
    ARRAY_PUSH(unit->calls, (Call){start, bytes_32_at(record.body, 4), bytes_32_at(record.body, 8),
                                   (uint32_t)unit->kept.size, (uint32_t)cursor_left(&steps)});
    buffer_put(&unit->kept, steps.next, cursor_left(&steps));
    function->end_call = unit->calls.count;
}

static void add_symbol(PdbUnit *unit, PdbRecord record, uint32_t start) {
    Cursor body = record.body;
    switch (record.kind) {
    case SYMBOL_LOCAL_FUNCTION:
    case SYMBOL_GLOBAL_FUNCTION:
    case SYMBOL_LOCAL_FUNCTION_BY_ID:
    case SYMBOL_GLOBAL_FUNCTION_BY_ID:
        // | parent | end | next | size | 12 bytes | offset | section: 2 | flags: 1 | name |
        add_function(unit, body, address_at(unit, body, 28, 32), bytes_32_at(body, 12),
                     bytes_text_at(body, 35));
        break;
    case SYMBOL_THUNK:
        // | parent | end | next | offset | section: 2 | size: 2 | kind: 1 | name |
        add_function(unit, body, address_at(unit, body, 12, 16), bytes_16_at(body, 18),
                     bytes_text_at(body, 21));
        break;
    case SYMBOL_MOVED_CODE:
        add_moved_code(unit, body);
        break;
    case SYMBOL_INLINED_CALL:
    case SYMBOL_COUNTED_INLINED_CALL:
        add_call(unit, record, start);
        break;
    default:
        break;
    }
}

PdbUnit *pdb_unit_read(PdbLayout *layout, const PdbUnitPlace *place) {
    PdbUnit *unit = memory_zeroed(1, sizeof *unit);
    unit->layout = layout;
    Buffer bytes = {0};
    Cursor records = bytes_after(
        msf_read(&layout->msf, place->stream, 0, place->symbols_size, &bytes), SIGNATURE_SIZE);
    for (;;) {
        uint32_t start = (uint32_t)(bytes.size - cursor_left(&records));
        PdbRecord record;
        if (!msf_next_record(&records, &record))
            break;
        add_symbol(unit, record, start);
    }
    buffer_free(&bytes);
    map_free(&unit->by_address);
    pdb_lines_read(&unit->lines, layout, place);
    return unit;
}

void pdb_unit_free(PdbUnit *unit) {
    if (!unit)
        return;
    pdb_lines_free(&unit->lines);
    free(unit->functions.items);
    free(unit->calls.items);
    range_index_free(&unit->parts);
    buffer_free(&unit->kept);
    free(unit);
}

bool pdb_unit_has_function_at(PdbUnit *unit, uint32_t address) {
    return range_index_find(&unit->parts, address) != NULL;
}

// Appends the calls that hold the spot, outermost first.
static void push_calls(PdbUnit *unit, PdbInlinees *inlinees, const Function *function, PdbSpot spot,
                       SourceFrames *frames) {
    uint32_t end = function->end, skip_to = 0;
    for (size_t index = function->first_call;
         index < function->end_call && frames->count < DEEPEST_INLINING; index++) {
        const Call *call = &unit->calls.items[index];
        if (call->start > end)
            return;
        if (call->start < skip_to)
            continue;
        SourceFrame frame = {0};
        Cursor steps = cursor_over(unit->kept.bytes + call->steps, call->steps_size);
        if (pdb_lines_find_inlined(&unit->lines, call->inlinee, steps, spot, &frame)) {
            frame.function = pdb_inlinees_name(inlinees, call->inlinee);
            ARRAY_PUSH(*frames, frame);
            end = call->end;
        } else {
            skip_to = call->end;
        }
    }
}

static void reverse(SourceFrame *frames, size_t count) {
    for (size_t index = 0; index < count / 2; index++) {
        SourceFrame outer = frames[index];
        frames[index] = frames[count - 1 - index];
        frames[count - 1 - index] = outer;
    }
}

void pdb_unit_lookup(PdbUnit *unit, PdbInlinees *inlinees, uint32_t address, SourceFrames *frames) {
    SourceFrame frame = {0};
    pdb_lines_find(&unit->lines, address, &frame);
    const Range *part = range_index_find(&unit->parts, address);
    if (!part) {
        if (frame.file)
            ARRAY_PUSH(*frames, frame);
        return;
    }
    const Function *function = &unit->functions.items[(uint32_t)part->value];
    const char *name = (const char *)unit->kept.bytes + function->name;
    frame.function = *name ? string_pool_keep(&unit->layout->texts, name) : NULL;
    size_t first = frames->count;
    ARRAY_PUSH(*frames, frame);
    PdbSpot spot = {(uint32_t)(part->value >> 32), (uint32_t)(address - part->low)};
    push_calls(unit, inlinees, function, spot, frames);
    reverse(frames->items + first, frames->count - first);
}
