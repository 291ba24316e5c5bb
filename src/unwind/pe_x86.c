// One step in 32-bit code, which has no tables. Frame pointers alone would skip the caller of a
// function that is in its prologue or epilogue, or has no frame, such as the stub of a system call.
// So while the stack pointer is known, the code ahead is read first.
#include "unwind/pe_steps.h"

// clang-format off
enum { PUSH = 0x50, POP = 0x58, PUSH_WORD = 0x68, PUSH_BYTE = 0x6a, WITH_WORD = 0x81,
       WITH_BYTE = 0x83, STORE = 0x89, LOAD = 0x8b, LEA = 0x8d, RETURN_POPPING = 0xc2,
       RETURN = 0xc3, LEAVE = 0xc9, VARIOUS = 0xff };
enum { ADD_TO_SP = 0xc4, SUBTRACT_FROM_SP = 0xec, STORE_SP_IN_BP = 0xe5, LOAD_BP_FROM_SP = 0xec };
// clang-format on

enum {
    WORD = 4,
    MOST_INSTRUCTIONS = 200,
    MOST_BRANCHES = 16
};

// One way through a function.
typedef struct {
    uint64_t ip;
    uint32_t sp;
    uint32_t bp_at;  // where it restores bp from, or 0
    uint32_t popped; // bytes of arguments, once it has returned
    bool pops_known;
} Way;

typedef enum {
    GOES_ON,
    ARRIVED, // the return address is at `sp`
    LOST
} Progress;

static bool overwrites_sp(const uint8_t *code) {
    bool to_register = *code == LOAD || *code == LEA || (*code < 0x40 && (*code & 7) == 3);
    bool to_operand = *code == STORE || *code == WITH_WORD || *code == WITH_BYTE ||
                      (*code < 0x40 && (*code & 7) == 1);
    return *code == LEAVE || *code == POP + PE_SP || (to_register && (code[1] >> 3 & 7) == PE_SP) ||
           (to_operand && code[1] >> 6 == 3 && (code[1] & 7) == PE_SP);
}

static Progress follow(Way *way, const uint8_t *code) {
    if ((*code == STORE && code[1] == STORE_SP_IN_BP) ||
        (*code == LOAD && code[1] == LOAD_BP_FROM_SP)) {
        way->sp += WORD; // a prologue, which has just pushed bp
        return ARRIVED;
    }
    if ((*code == WITH_WORD || *code == WITH_BYTE) &&
        (code[1] == ADD_TO_SP || code[1] == SUBTRACT_FROM_SP)) {
        uint32_t change = (uint32_t)pe_code_operand(code + 2, *code == WITH_WORD ? WORD : 1);
        way->sp += code[1] == ADD_TO_SP ? change : -change;
    } else if (overwrites_sp(code)) {
        return LOST;
    } else if ((*code & ~7) == POP) {
        way->bp_at = *code == POP + PE_BP ? way->sp : way->bp_at;
        way->sp += WORD;
    } else if ((*code & ~7) == PUSH || *code == PUSH_WORD || *code == PUSH_BYTE ||
               (*code == VARIOUS && (code[1] >> 3 & 7) == 6)) {
        way->sp -= WORD;
    }
    return GOES_ON;
}

// What a called function pops is unknown, so a way ends at a call.
static Progress advance(Way *way, const PeCode *code) {
    const uint8_t *opcode = code->bytes + code->instruction.opcode_at;
    Flow flow = code->instruction.flow;
    way->ip = flow == FLOW_JUMP ? code->target : code->next;
    if (flow == FLOW_LEAVE && (*opcode == RETURN || *opcode == RETURN_POPPING)) {
        way->popped = *opcode == RETURN ? 0 : opcode[1] | (uint32_t)opcode[2] << 8;
        way->pops_known = true;
        return ARRIVED;
    }
    if (flow == FLOW_LEAVE && opcode[1] == 0x25) // to an imported function
        return ARRIVED;
    if (flow == FLOW_ON && opcode == code->bytes)
        return follow(way, opcode);
    return flow < FLOW_CALL || flow == FLOW_SYSTEM ? GOES_ON : LOST;
}

// Takes each branch later, and each jump backwards only once.
static bool search(const PeMemory *memory, Way *way) {
    Way waiting[MOST_BRANCHES];
    size_t count = 0;
    uint64_t loop = 0;
    for (int steps = 0; steps < MOST_INSTRUCTIONS; steps++) {
        PeCode code;
        Progress progress = pe_code_read(memory, way->ip, true, &code) ? advance(way, &code) : LOST;
        if (progress == ARRIVED)
            return true;
        if (code.instruction.flow == FLOW_JUMP && code.target < code.next) {
            progress = loop == code.next ? LOST : progress;
            loop = code.next;
        }
        if (code.instruction.flow == FLOW_BRANCH && code.target > code.next &&
            count < MOST_BRANCHES) {
            waiting[count] = *way;
            waiting[count++].ip = code.target;
        }
        if (progress == LOST && count == 0)
            return false;
        if (progress == LOST)
            *way = waiting[--count];
    }
    return false;
}

// The target of a wild call, or a system call's stub whose code is missing.
static bool was_just_called(const PeMemory *memory, const PeFrame *frame) {
    const PeImage *image = memory->find_image(memory->context, frame->registers.ip);
    return frame->is_exact &&
           (!image || (image->is_ntdll &&
                       !memory->read(memory->context, frame->registers.ip, &(uint8_t){0}, 1)));
}

static bool leave_by_code(const PeMemory *memory, PeFrame *frame) {
    uint64_t *registers = frame->registers.general, ip, bp = registers[PE_BP];
    Way way = {.ip = frame->registers.ip, .sp = (uint32_t)registers[PE_SP]};
    if ((!was_just_called(memory, frame) && !search(memory, &way)) || way.sp < registers[PE_SP] ||
        !pe_read_word(memory, way.sp, true, &ip) || !pe_code_may_return_to(memory, ip, true) ||
        (way.bp_at >= registers[PE_SP] && !pe_read_word(memory, way.bp_at, true, &bp)))
        return false;
    frame->registers.ip = ip;
    registers[PE_BP] = bp;
    registers[PE_SP] = (uint64_t)way.sp + WORD + way.popped;
    frame->sp_is_lost = !way.pops_known;
    return true;
}

static bool leave_by_frame_pointer(const PeMemory *memory, PeFrame *frame) {
    uint64_t *registers = frame->registers.general, bp = registers[PE_BP];
    frame->sp_is_lost = true;
    frame->registers.ip = 0;
    if (bp == 0)
        return true;
    if (bp % WORD != 0 || bp < registers[PE_SP] ||
        !pe_read_word(memory, bp, true, &registers[PE_BP]) ||
        !pe_read_word(memory, bp + WORD, true, &frame->registers.ip))
        return false;
    registers[PE_SP] = bp + 2 * WORD;
    return frame->registers.ip == 0 || memory->find_image(memory->context, frame->registers.ip - 1);
}

bool pe_x86_step(const PeMemory *memory, PeFrame *frame) {
    bool stepped = (!frame->sp_is_lost && leave_by_code(memory, frame)) ||
                   leave_by_frame_pointer(memory, frame);
    frame->is_exact = false;
    return stepped;
}
