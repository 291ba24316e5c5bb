#include "agent/unwind/cfi.h"

#include <string.h>

// How a pointer is stored: a format in the low bits, and what it is relative to in the high ones.
enum {
    POINTER_FORMAT = 0x0f,
    POINTER_UNSIGNED_VARINT = 0x01,
    POINTER_SIGNED_VARINT = 0x09,
    POINTER_SIGNED = 0x08,
    POINTER_BASE = 0x70,
    POINTER_FROM_ITSELF = 0x10,
    POINTER_TABLE_ENTRY = 0x3b, // four signed bytes, from the start of the table
    POINTER_OMITTED = 0xff
};

// The instructions of DWARF 5, section 6.4.2. The first three hold an operand in their low bits.
enum {
    OP_ADVANCE = 0x40,
    OP_OFFSET = 0x80,
    OP_RESTORE = 0xc0,
    OP_NOP = 0x00,
    OP_SET_LOCATION,
    OP_ADVANCE_1,
    OP_ADVANCE_2,
    OP_ADVANCE_4,
    OP_OFFSET_EXTENDED,
    OP_RESTORE_EXTENDED,
    OP_UNDEFINED,
    OP_SAME_VALUE,
    OP_REGISTER,
    OP_REMEMBER,
    OP_RECALL,
    OP_CFA,
    OP_CFA_REGISTER,
    OP_CFA_OFFSET,
    OP_CFA_EXPRESSION,
    OP_EXPRESSION,
    OP_OFFSET_SIGNED,
    OP_CFA_SIGNED,
    OP_CFA_OFFSET_SIGNED,
    OP_VALUE_OFFSET,
    OP_VALUE_OFFSET_SIGNED,
    OP_VALUE_EXPRESSION,
    OP_ARGUMENTS_SIZE = 0x2e,
    OP_OFFSET_NEGATIVE
};

typedef struct {
    uintptr_t start, end;
} Bounds;

// The instructions being run, with what their common entry (CIE) says about them.
typedef struct {
    const uint8_t *next, *end;
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t pointer_format;
    bool has_augmentation;
    uintptr_t location;
    size_t remembered;
} Program;

static inline uint64_t read_varint(const uint8_t **next, bool is_signed) {
    if (**next < 0x40)
        return *(*next)++;
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*next)++;
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

uint64_t cfi_read_unsigned(const uint8_t **next) {
    return read_varint(next, false);
}

int64_t cfi_read_signed(const uint8_t **next) {
    return (int64_t)read_varint(next, true);
}

uint64_t cfi_read_fixed(const uint8_t **next, size_t size, bool is_signed) {
    uint64_t value = 0;
    for (size_t index = 0; index < size; index++)
        value |= (uint64_t)(*next)[index] << (8 * index);
    bool negative = is_signed && size < 8 && ((*next)[size - 1] & 0x80);
    *next += size;
    return negative ? value | UINT64_MAX << (8 * size) : value;
}

static uintptr_t read_pointer(const uint8_t **next, uint8_t encoding) {
    static const uint8_t sizes[8] = {8, 8, 2, 4, 8, 8, 8, 8};
    if (encoding == POINTER_OMITTED)
        return 0;
    uintptr_t base = (encoding & POINTER_BASE) == POINTER_FROM_ITSELF ? (uintptr_t)*next : 0;
    uint8_t format = encoding & POINTER_FORMAT;
    if (format == POINTER_UNSIGNED_VARINT || format == POINTER_SIGNED_VARINT)
        return base + read_varint(next, format & POINTER_SIGNED);
    return base + cfi_read_fixed(next, sizes[format & 7], format & POINTER_SIGNED);
}

// Sets the program's bounds to the entry that starts here, after its length.
static bool open_entry(Program *program, uintptr_t place, Bounds bounds) {
    if (place < bounds.start || place >= bounds.end)
        return false;
    const uint8_t *entry = (const uint8_t *)place;
    uint64_t length = cfi_read_fixed(&entry, 4, false);
    if (length == UINT32_MAX)
        length = cfi_read_fixed(&entry, 8, false);
    if ((uintptr_t)entry > bounds.end || length > bounds.end - (uintptr_t)entry)
        return false;
    program->next = entry;
    program->end = entry + length;
    return true;
}

// Passes a length and that many bytes. Returns where they start, or NULL if the entry is shorter.
static const uint8_t *take_block(Program *program) {
    uint64_t size = cfi_read_unsigned(&program->next);
    const uint8_t *start = program->next;
    if (start > program->end || size > (uint64_t)(program->end - start))
        return NULL;
    program->next += size;
    return start;
}

static bool read_common_entry(Program *program, CfiState *state) {
    const uint8_t **next = &program->next;
    *next += 4;
    uint8_t version = *(*next)++;
    const char *augmentation = (const char *)*next;
    *next += strlen(augmentation) + 1 + (version >= 4 ? 2 : 0);
    program->code_factor = cfi_read_unsigned(next);
    program->data_factor = cfi_read_signed(next);
    if ((version == 1 ? *(*next)++ : cfi_read_unsigned(next)) != CFI_IP)
        return false;
    program->has_augmentation = *augmentation == 'z';
    if (!program->has_augmentation)
        return *augmentation == '\0';
    const uint8_t *data = take_block(program);
    while (data && data <= *next && *++augmentation) {
        if (*augmentation == 'S') {
            state->signal_frame = true;
        } else if (*augmentation == 'R') {
            program->pointer_format = *data++;
        } else if (*augmentation == 'P') {
            uint8_t encoding = *data++;
            read_pointer(&data, encoding);
        } else if (*augmentation == 'L') {
            data++;
        } else {
            break;
        }
    }
    return data && data <= *next;
}

static void set_rule(CfiState *state, uint64_t number, CfiRule rule, int64_t value) {
    if (number < CFI_REGISTERS) {
        state->row.rules[number] = (uint8_t)rule;
        state->row.values[number] = value;
    }
}

static void restore_rule(CfiState *state, uint64_t number) {
    if (number < CFI_REGISTERS)
        set_rule(state, number, state->initial.rules[number], state->initial.values[number]);
}

// Returns it with its length, or NULL.
static const uint8_t *take_expression(Program *program) {
    const uint8_t *expression = program->next;
    return take_block(program) ? expression : NULL;
}

static int64_t read_factored(Program *program, bool is_signed) {
    return (int64_t)(read_varint(&program->next, is_signed) * (uint64_t)program->data_factor);
}

static bool run_register_rule(Program *program, uint8_t operation, CfiState *state) {
    uint64_t number = cfi_read_unsigned(&program->next);
    switch (operation) {
    case OP_OFFSET_EXTENDED:
    case OP_OFFSET_SIGNED:
        set_rule(state, number, CFI_AT_OFFSET,
                 read_factored(program, operation == OP_OFFSET_SIGNED));
        return true;
    case OP_OFFSET_NEGATIVE:
        set_rule(state, number, CFI_AT_OFFSET,
                 (int64_t)(0 - (uint64_t)read_factored(program, false)));
        return true;
    case OP_VALUE_OFFSET:
    case OP_VALUE_OFFSET_SIGNED:
        set_rule(state, number, CFI_IS_OFFSET,
                 read_factored(program, operation == OP_VALUE_OFFSET_SIGNED));
        return true;
    case OP_RESTORE_EXTENDED:
        restore_rule(state, number);
        return true;
    case OP_UNDEFINED:
    case OP_SAME_VALUE:
        set_rule(state, number, operation == OP_UNDEFINED ? CFI_UNDEFINED : CFI_SAME, 0);
        return true;
    case OP_REGISTER:
        set_rule(state, number, CFI_IN_REGISTER, (int64_t)cfi_read_unsigned(&program->next));
        return true;
    case OP_EXPRESSION:
    case OP_VALUE_EXPRESSION: {
        const uint8_t *expression = take_expression(program);
        set_rule(state, number, operation == OP_EXPRESSION ? CFI_AT_EXPRESSION : CFI_IS_EXPRESSION,
                 (int64_t)expression);
        return expression != NULL;
    }
    default:
        return operation == OP_ARGUMENTS_SIZE;
    }
}

static bool run_extended(Program *program, uint8_t operation, CfiState *state) {
    CfiRow *row = &state->row;
    const uint8_t **next = &program->next;
    switch (operation) {
    case OP_NOP:
        return true;
    case OP_SET_LOCATION:
        program->location = read_pointer(next, program->pointer_format);
        return true;
    case OP_ADVANCE_1:
    case OP_ADVANCE_2:
    case OP_ADVANCE_4:
        program->location += program->code_factor *
                             cfi_read_fixed(next, (size_t)1 << (operation - OP_ADVANCE_1), false);
        return true;
    case OP_REMEMBER:
        if (program->remembered == CFI_REMEMBERED_ROWS)
            return false;
        state->remembered[program->remembered++] = *row;
        return true;
    case OP_RECALL:
        if (program->remembered == 0)
            return false;
        *row = state->remembered[--program->remembered];
        return true;
    case OP_CFA:
    case OP_CFA_SIGNED:
    case OP_CFA_REGISTER:
        row->cfa_expression = NULL;
        row->cfa_register = cfi_read_unsigned(next);
        if (operation != OP_CFA_REGISTER)
            row->cfa_offset = operation == OP_CFA ? (int64_t)cfi_read_unsigned(next)
                                                  : read_factored(program, true);
        return true;
    case OP_CFA_OFFSET:
        row->cfa_offset = (int64_t)cfi_read_unsigned(next);
        return true;
    case OP_CFA_OFFSET_SIGNED:
        row->cfa_offset = read_factored(program, true);
        return true;
    case OP_CFA_EXPRESSION:
        row->cfa_expression = take_expression(program);
        return row->cfa_expression != NULL;
    default:
        return run_register_rule(program, operation, state);
    }
}

// Epilogues are most of a long function's entry. They alternate two instructions of the shortest
// forms, which are taken in pairs.
static void run_pops(Program *program, uintptr_t address, CfiRow *row) {
    const uint8_t *next = program->next;
    uintptr_t location = program->location;
    for (; program->end - next >= 3 && (next[0] & 0xc0) == OP_ADVANCE && next[1] == OP_CFA_OFFSET &&
           next[2] < 0x80;
         next += 3) {
        uintptr_t later = location + (next[0] & 0x3f) * program->code_factor;
        if (later > address)
            break;
        location = later;
        row->cfa_offset = next[2];
    }
    program->next = next;
    program->location = location;
}

static bool run(Program *program, uintptr_t address, CfiState *state) {
    while (program->next < program->end && program->location <= address) {
        uint8_t operation = *program->next & 0xc0, operand = *program->next & 0x3f;
        program->next++;
        if (operation == OP_ADVANCE)
            program->location += operand * program->code_factor;
        else if (operation == OP_OFFSET)
            set_rule(state, operand, CFI_AT_OFFSET, read_factored(program, false));
        else if (operation == OP_RESTORE)
            restore_rule(state, operand);
        else if (!run_extended(program, operand, state))
            return false;
        else if (operand == OP_CFA_OFFSET)
            run_pops(program, address, &state->row);
    }
    return true;
}

static CfiResult run_entry(uintptr_t entry, Bounds bounds, uintptr_t address, CfiState *state) {
    Program own = {0}, program = {0};
    if (!open_entry(&own, entry, bounds))
        return CFI_MISSING;
    uintptr_t link = (uintptr_t)own.next;
    uintptr_t common = link - cfi_read_fixed(&own.next, 4, false);
    state->signal_frame = false;
    if (!open_entry(&program, common, bounds) || !read_common_entry(&program, state))
        return CFI_MISSING;
    uintptr_t start = read_pointer(&own.next, program.pointer_format);
    if (address - start >= read_pointer(&own.next, program.pointer_format & POINTER_FORMAT))
        return CFI_MISSING;
    if (program.has_augmentation && !take_block(&own))
        return CFI_MISSING;
    state->function = start;
    state->row = state->initial = (CfiRow){.cfa_register = CFI_REGISTERS};
    if (!run(&program, UINTPTR_MAX, state))
        return CFI_MISSING;
    state->initial = state->row;
    program.next = own.next;
    program.end = own.end;
    program.location = start;
    return run(&program, address, state) ? CFI_FOUND : CFI_MISSING;
}

CfiResult cfi_find_row(const CfiTable *source, uintptr_t address, CfiState *state) {
    const uint8_t *table = source->header;
    Bounds bounds = {source->start, source->end};
    if (!table || (uintptr_t)table < bounds.start || (uintptr_t)table >= bounds.end ||
        table[0] != 1 || table[3] != POINTER_TABLE_ENTRY)
        return CFI_MISSING;
    const uint8_t *next = table + 4;
    read_pointer(&next, table[1]);
    size_t count = read_pointer(&next, table[2]);
    const struct { int32_t start, entry; } *entries = (const void *)next;
    if ((uintptr_t)next % sizeof(int32_t) != 0 || (uintptr_t)next > bounds.end ||
        count > (bounds.end - (uintptr_t)next) / sizeof *entries)
        return CFI_MISSING;
    int64_t wanted = (int64_t)(address - (uintptr_t)table);
    size_t after = 0;
    // No branch depends on an entry, and both of the next candidates are fetched meanwhile.
    for (size_t left = count; left > 0; left /= 2) {
        size_t half = left / 2, beyond = left - half;
        __builtin_prefetch(&entries[after + half / 2]);
        __builtin_prefetch(&entries[after + beyond + half / 2]);
        after += beyond & (0 - (size_t)(entries[after + half].start <= wanted));
    }
    if (after > 0 &&
        run_entry((uintptr_t)table + entries[after - 1].entry, bounds, address, state) == CFI_FOUND)
        return CFI_FOUND;
    return after < count && entries[after].start - 1LL == wanted ? CFI_BEFORE_FUNCTION
                                                                 : CFI_MISSING;
}
