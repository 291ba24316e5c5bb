// One step in 64-bit code, by the tables of .pdata. Their codes undo a prologue from its last
// instruction to its first. They say nothing of epilogues, which are run to their end instead.
#include "unwind/pe_steps.h"

// clang-format off
enum { PUSH, ALLOCATE_LARGE, ALLOCATE_SMALL, SET_FRAME, SAVE, SAVE_FAR, EPILOGUE, SPARE,
       SAVE_VECTOR, SAVE_VECTOR_FAR, MACHINE_FRAME, OPERATIONS };
enum { REX = 0x40, REX_WIDE = 0x48, POP = 0x58, WITH_WORD = 0x81, WITH_BYTE = 0x83, LEA = 0x8d,
       ADD_TO_SP = 0xc4, VARIOUS = 0xff, JUMP_THROUGH_TABLE = 0x25 };
// clang-format on

enum {
    FLAG_CHAINED = 4,
    MOST_CHAINED = 32,
    LONGEST_EPILOGUE = 24, // instructions
    MOST_LEAF_PUSHES = 3
};

typedef struct {
    uint32_t begin, end, info;
} Function;

typedef struct {
    uint8_t version_and_flags, prologue_size, count, frame;
    uint16_t codes[256];
} UnwindInfo;

typedef enum {
    FOUND,
    ABSENT,
    UNREADABLE
} Lookup;

typedef struct {
    const PeMemory *memory;
    PeFrame *frame;
    uint64_t *registers;
    uint64_t base; // of the module
} Walk;

static bool fetch(const Walk *walk, uint64_t address, void *bytes, size_t size) {
    return walk->memory->read(walk->memory->context, address, bytes, size);
}

static bool pop(const Walk *walk, uint64_t *word) {
    walk->registers[PE_SP] += sizeof *word;
    return fetch(walk, walk->registers[PE_SP] - sizeof *word, word, sizeof *word);
}

// `walk->base` is 0 afterwards for an address in no module.
static Lookup find_function(Walk *walk, uint64_t address, Function *function) {
    const PeImage *found = walk->memory->find_image(walk->memory->context, address);
    PeImage image = found ? *found : (PeImage){.has_headers = true};
    walk->base = image.base;
    for (size_t low = 0, high = image.functions_size / sizeof *function; low < high;) {
        size_t middle = (low + high) / 2;
        if (!fetch(walk, image.base + image.functions + middle * sizeof *function, function,
                   sizeof *function))
            return UNREADABLE;
        if (address - image.base < function->begin)
            high = middle;
        else if (address - image.base >= function->end)
            low = middle + 1;
        else
            return FOUND;
    }
    return image.has_headers ? ABSENT : UNREADABLE;
}

static unsigned operation_of(uint16_t code) {
    return code >> 8 & 15;
}

// Too many for any table, for an operation that is unknown.
static size_t slots_of(uint16_t code) {
    static const uint16_t slots[16] = {1, 2, 1, 1, 2, 3, 1, 3, 2, 3, 1, 256, 256, 256, 256, 256};
    return slots[operation_of(code)] + (size_t)(operation_of(code) == ALLOCATE_LARGE && code >> 12);
}

// In bytes: the size of an allocation, or the offset of a saved register.
static uint64_t operand_of(const uint16_t *code) {
    return slots_of(*code) == 3   ? code[1] | (uint64_t)code[2] << 16
           : slots_of(*code) == 2 ? code[1] * UINT64_C(8)
                                  : (*code >> 12) * UINT64_C(8) + 8;
}

// What the offsets of saved registers count from. `done` is how many bytes of the function have
// run.
static uint64_t find_saves(const Walk *walk, const UnwindInfo *info, uint32_t done) {
    bool has_frame = (info->frame & 15) != 0;
    for (size_t index = 0; has_frame && index < info->count; index += slots_of(info->codes[index]))
        has_frame =
            operation_of(info->codes[index]) != SET_FRAME || (info->codes[index] & 255) <= done;
    return has_frame ? walk->registers[info->frame & 15] - (info->frame & 0xf0)
                     : walk->registers[PE_SP];
}

static bool undo(const Walk *walk, const uint16_t *code, uint64_t saves) {
    uint64_t *sp = &walk->registers[PE_SP], *named = &walk->registers[*code >> 12];
    uint64_t machine_frame = *sp + (*code >> 12) * sizeof *sp; // perhaps behind an error code
    switch (operation_of(*code)) {
    case PUSH:
        return pop(walk, named);
    case ALLOCATE_LARGE:
    case ALLOCATE_SMALL:
        *sp += operand_of(code);
        return true;
    case SET_FRAME:
        *sp = saves;
        return true;
    case SAVE:
    case SAVE_FAR:
        return fetch(walk, saves + operand_of(code), named, sizeof *named);
    case MACHINE_FRAME:
        walk->frame->is_exact = true;
        return fetch(walk, machine_frame, &walk->frame->registers.ip, sizeof *sp) &&
               fetch(walk, machine_frame + 3 * sizeof *sp, sp, sizeof *sp);
    default:
        return true;
    }
}

static bool undo_all(const Walk *walk, const UnwindInfo *info, uint32_t done) {
    uint64_t saves = find_saves(walk, info, done);
    for (size_t index = 0; index < info->count; index += slots_of(info->codes[index])) {
        const uint16_t *code = &info->codes[index];
        if (slots_of(*code) > info->count - index ||
            ((*code & 255) <= done && !undo(walk, code, saves)))
            return false;
    }
    return true;
}

static bool read_info(const Walk *walk, uint64_t address, UnwindInfo *info) {
    const size_t head = offsetof(UnwindInfo, codes);
    return fetch(walk, address, info, head) && (info->version_and_flags & 7) - 1U < 2 &&
           (info->count == 0 ||
            fetch(walk, address + head, info->codes, info->count * sizeof *info->codes));
}

static bool leave_function(const Walk *walk, Function function) {
    uint32_t done = (uint32_t)(walk->frame->registers.ip - walk->base) - function.begin;
    walk->frame->is_exact = false;
    for (int links = 0; links < MOST_CHAINED; links++, done = UINT32_MAX) {
        uint64_t next = walk->base + function.info - 1; // an odd address names another entry
        if (function.info % 2 == 0) {
            UnwindInfo info;
            if (!read_info(walk, walk->base + function.info, &info) || !undo_all(walk, &info, done))
                return false;
            if (!(info.version_and_flags >> 3 & FLAG_CHAINED))
                return walk->frame->is_exact || pop(walk, &walk->frame->registers.ip);
            next = walk->base + function.info + offsetof(UnwindInfo, codes[0]) +
                   ((info.count + 1U) & ~1U) * sizeof *info.codes;
        }
        if (!fetch(walk, next, &function, sizeof function))
            return false;
    }
    return false;
}

// Runs `add rsp`, `lea rsp` or `pop`. Returns false for any other instruction.
static bool run(const Walk *walk, const PeCode *code) {
    const uint8_t *opcode = code->bytes + code->instruction.opcode_at;
    uint8_t rex = code->instruction.opcode_at == 1 ? code->bytes[0] : REX;
    if (code->instruction.opcode_at > 1 || (rex & 0xf0) != REX)
        return false;
    if ((*opcode & ~7) == POP)
        return pop(walk, &walk->registers[(*opcode & 7) + (rex & 1) * 8]);
    if (rex == REX_WIDE && (*opcode == WITH_WORD || *opcode == WITH_BYTE) &&
        opcode[1] == ADD_TO_SP) {
        walk->registers[PE_SP] += pe_code_operand(opcode + 2, *opcode == WITH_WORD ? 4 : 1);
        return true;
    }
    unsigned mode = opcode[1] >> 6, from = opcode[1] & 7;
    if ((rex & ~1) != REX_WIDE || *opcode != LEA || (opcode[1] >> 3 & 7) != PE_SP || mode == 0 ||
        (from == PE_SP && opcode[2] != 0x24))
        return false;
    walk->registers[PE_SP] = walk->registers[from + (rex & 1) * 8] +
                             pe_code_operand(opcode + 2 + (from == PE_SP), mode == 1 ? 1 : 4);
    return true;
}

// Compilers mark an indirect jump that is a call, and not a `switch`, with a needless prefix.
static bool returns(const PeCode *code, bool has_run) {
    const uint8_t *opcode = code->bytes + code->instruction.opcode_at;
    return code->instruction.flow == FLOW_LEAVE &&
           (*opcode != VARIOUS || has_run || opcode[1] == JUMP_THROUGH_TABLE ||
            (code->bytes[0] & ~7) == REX_WIDE);
}

// Returns whether the frame was in an epilogue, and now has only its return address left. It also
// moves on along direct jumps: the tables at a jump's target hold, whether it is a call or not.
static bool finish_epilogue(const Walk *walk) {
    PeFrame trial = *walk->frame;
    Walk ahead = {walk->memory, &trial, trial.registers.general, 0};
    bool has_run = false;
    PeCode code;
    for (int count = 0; count < LONGEST_EPILOGUE; count++) {
        if (!pe_code_read(walk->memory, trial.registers.ip, false, &code))
            return false;
        bool jumps = code.instruction.flow == FLOW_JUMP, ends = returns(&code, has_run);
        if (!jumps && !ends && !run(&ahead, &code))
            return false;
        trial.registers.ip = jumps ? code.target : code.next;
        has_run = !jumps;
        if (jumps || ends)
            *walk->frame = trial;
        if (ends)
            return true;
    }
    return false;
}

// A function without an entry should leave the stack alone, but mingw's stack probe does not.
static bool leave_leaf(const Walk *walk) {
    walk->frame->is_exact = false;
    for (int pushes = 0; pushes <= (walk->base ? MOST_LEAF_PUSHES : 0); pushes++)
        if (pop(walk, &walk->frame->registers.ip) &&
            pe_code_may_return_to(walk->memory, walk->frame->registers.ip, false))
            return true;
    return false;
}

bool pe_x64_step(const PeMemory *memory, PeFrame *frame) {
    Walk walk = {memory, frame, frame->registers.general, 0};
    if (frame->is_exact && finish_epilogue(&walk)) {
        frame->is_exact = false;
        return pop(&walk, &frame->registers.ip);
    }
    Function function;
    Lookup lookup = find_function(&walk, frame->registers.ip - !frame->is_exact, &function);
    return lookup == FOUND ? leave_function(&walk, function)
                           : lookup == ABSENT && frame->is_exact && leave_leaf(&walk);
}
