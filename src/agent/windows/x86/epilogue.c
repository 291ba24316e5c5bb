#include "agent/windows/x86/epilogue.h"

#include "agent/inline/decode.h"
#include "agent/system.h"

#include <string.h>

enum {
    MOST_INSTRUCTIONS = 400,
    MOST_BRANCHES = 24,
    PAGE = 4096,
    WORD = 4,
    SP = 4,
    BP = 5
};

// clang-format off
enum { PUSH = 0x50, POP = 0x58, PUSH_WORD = 0x68, PUSH_BYTE = 0x6a, WITH_WORD = 0x81, WITH_BYTE = 0x83,
       LOAD = 0x8b, POP_MEMORY = 0x8f, RETURN_POPPING = 0xc2, RETURN = 0xc3, VARIOUS = 0xff };
enum { ADD_TO_SP = 0xc4, SUBTRACT_FROM_SP = 0xec };
// clang-format on

_Atomic uint64_t epilogue_cache[EPILOGUE_CACHE];

// One way through a function. Offsets are bytes from the stack pointer at its start.
typedef struct {
    const uint8_t *code;
    int32_t sp, bp_at;
    bool lost; // sp has changed by an unknown amount
} Way;

static bool is_readable(uintptr_t address, uintptr_t *known_page) {
    if (address / PAGE != *known_page && !system_readable(address))
        return false;
    *known_page = address / PAGE;
    return true;
}

static int32_t operand(const uint8_t *bytes, bool is_word) {
    int32_t value = *bytes - (*bytes & 128) * 2;
    if (is_word)
        memcpy(&value, bytes, sizeof value);
    return value;
}

// Arithmetic, moves and the like that have sp as their target.
static bool overwrites_sp(const uint8_t *code) {
    static const char alone[] = "\x60\x61\x94\x9c\x9d\xbc\xc8\xc9";
    bool is_arithmetic = *code < 0x40 && (*code & 5) == 1;
    bool to_register = (is_arithmetic && (*code & 2)) || *code == LOAD || *code == 0x8d;
    bool to_operand = (is_arithmetic && !(*code & 2)) || *code == 0x89 || *code == 0x87 ||
                      *code == WITH_WORD || *code == WITH_BYTE;
    return (*code != 0 && strchr(alone, *code)) || (to_register && (code[1] >> 3 & 7) == SP) ||
           (to_operand && (code[1] & 0xc7) == (0xc0 | SP)) || *code == POP + SP;
}

static void follow(Way *way, const uint8_t *code) {
    bool is_immediate = *code == WITH_WORD || *code == WITH_BYTE;
    if (is_immediate && (code[1] == ADD_TO_SP || code[1] == SUBTRACT_FROM_SP)) {
        int32_t change = operand(code + 2, *code == WITH_WORD) % (EPILOGUE_NONE * WORD);
        way->lost |= change != operand(code + 2, *code == WITH_WORD);
        way->sp += code[1] == ADD_TO_SP ? change : -change;
    } else if (overwrites_sp(code)) {
        way->lost = true;
    } else if ((*code & ~7) == POP || *code == POP_MEMORY) {
        way->bp_at = *code == POP + BP ? way->sp : way->bp_at;
        way->sp += WORD;
    } else if ((*code & ~7) == PUSH || *code == PUSH_WORD || *code == PUSH_BYTE ||
               (*code == VARIOUS && (code[1] >> 3 & 7) == 6)) {
        way->sp -= WORD;
    } else if (*code == LOAD && (code[1] == 0x6c || code[1] == 0xac) && code[2] == 0x24) {
        way->bp_at = way->sp + operand(code + 3, code[1] == 0xac); // mov bp, [sp + offset]
    }
}

static Epilogue arrive(Way way, const uint8_t *code) {
    uint32_t popped = *code == RETURN_POPPING ? (code[1] | (uint32_t)code[2] << 8) / WORD : 0;
    bool is_known = !way.lost && way.sp >= 0 && way.sp % WORD == 0 && way.sp / WORD < EPILOGUE_NONE;
    bool has_bp = is_known && way.bp_at >= 0 && way.bp_at < way.sp;
    return (Epilogue){is_known ? (uint32_t)way.sp / WORD : EPILOGUE_NONE,
                      has_bp ? (uint32_t)way.bp_at / WORD : EPILOGUE_NONE,
                      MIN_OF(popped, EPILOGUE_NO_ARGUMENTS)};
}

// What a called function pops is unknown, so a way past one tells only the arguments.
static bool search(uintptr_t ip, bool passes_calls, Epilogue *epilogue) {
    Way waiting[MOST_BRANCHES], way = {(const uint8_t *)ip, 0, -1, passes_calls};
    size_t count = 0;
    uintptr_t page = 0;
    for (int steps = 0; steps < MOST_INSTRUCTIONS; steps++) {
        Instruction next = {.flow = FLOW_TRAP};
        if (!is_readable((uintptr_t)way.code, &page) ||
            !is_readable((uintptr_t)way.code + DECODE_LONGEST, &page) ||
            !decode_instruction(way.code, DECODE_LONGEST, false, &next))
            next.flow = FLOW_TRAP;
        const uint8_t *code = way.code + next.opcode_at;
        if (next.flow == FLOW_LEAVE && (*code == RETURN || *code == RETURN_POPPING)) {
            *epilogue = arrive(way, code);
            return true;
        }
        if (next.flow == FLOW_ON && next.opcode_at == 0)
            follow(&way, code);
        uintptr_t target = decode_is_direct(&next) ? decode_target(way.code, &next) : 0;
        if (next.flow == FLOW_BRANCH && target > (uintptr_t)way.code && count < MOST_BRANCHES)
            waiting[count++] = (Way){(const uint8_t *)target, way.sp, way.bp_at, way.lost};
        way.code = next.flow == FLOW_JUMP ? (const uint8_t *)target : way.code + next.length;
        bool calls = next.flow == FLOW_CALL || next.flow == FLOW_INDIRECT_CALL;
        if (next.flow >= FLOW_LEAVE || (calls && !passes_calls)) {
            if (count == 0)
                return false;
            way = waiting[--count];
        }
    }
    return false;
}

Epilogue epilogue_read(uintptr_t ip) {
    EpilogueEntry entry = {{(uint32_t)ip, {EPILOGUE_NONE, EPILOGUE_NONE, EPILOGUE_NO_ARGUMENTS}}};
    if (!search(ip, false, &entry.epilogue))
        search(ip, true, &entry.epilogue);
    epilogue_cache[ip % EPILOGUE_CACHE] = entry.word;
    return entry.epilogue;
}

bool epilogue_follows_call(uintptr_t ip) {
    enum {
        LONGEST_CALL = 7
    };
    static _Atomic uintptr_t known[EPILOGUE_CACHE];
    if (atomic_load_explicit(&known[ip % EPILOGUE_CACHE], memory_order_relaxed) == ip)
        return true;
    if (!system_readable(ip - LONGEST_CALL) || !system_readable(ip - 1))
        return false;
    for (size_t length = 2; length <= LONGEST_CALL; length++) {
        Instruction call;
        if (decode_instruction((const uint8_t *)ip - length, length, false, &call) &&
            call.length == length && (call.flow == FLOW_CALL || call.flow == FLOW_INDIRECT_CALL)) {
            known[ip % EPILOGUE_CACHE] = ip;
            return true;
        }
    }
    return false;
}
