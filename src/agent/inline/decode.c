#include "agent/inline/decode.h"

// What follows each opcode. "Sized" is 2 or 4 bytes, by the operand size.
//
//     .  nothing             m  ModRM                r  ModRM that names only registers
//     b  a byte              B  ModRM, a byte        g  ModRM, and for `test` a byte
//     z  sized               Z  ModRM, sized         G  ModRM, and for `test` sized
//     w  2 bytes             e  3 bytes              v  sized, or 8 bytes
//     j  a short distance    J  a long distance      o  an address
//     f  a far address       p  it is a prefix       x  unknown
static const char plain_forms[] = "mmmmbz..mmmmbz.x"
                                  "mmmmbz..mmmmbz.."
                                  "mmmmbzp.mmmmbzp."
                                  "mmmmbzp.mmmmbzp."
                                  "................"
                                  "................"
                                  "..mmppppzZbB...."
                                  "jjjjjjjjjjjjjjjj"
                                  "BZBBmmmmmmmmmmmm"
                                  "..........f....."
                                  "oooo....bz......"
                                  "bbbbbbbbvvvvvvvv"
                                  "BBw.mmBZe.w..b.."
                                  "mmmmbbx.mmmmmmmm"
                                  "jjjjbbbbJJfj...."
                                  "p.pp..gG......mm";

// After 0f.
static const char escaped_forms[] = "mmmmx.....x.xm.B"
                                    "mmmmmmmmmmmmmmmm"
                                    "rrrrxxxxmmmmmmmm"
                                    "......x.xxxxxxxx"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "BBBBmmm.xmxxmmmm"
                                    "JJJJJJJJJJJJJJJJ"
                                    "mmmmmmmmmmmmmmmm"
                                    "...mBmmm...mBmmm"
                                    "mmmmmmmmmmBmmmmm"
                                    "mmBmBBBm........"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm"
                                    "mmmmmmmmmmmmmmmm";

typedef enum {
    MAP_PLAIN,
    MAP_ESCAPED,
    MAP_OTHER
} OpcodeMap;

typedef struct {
    const uint8_t *code;
    size_t room, at; // `at` may pass `room`; such bytes read as 0
    bool is_64_bit, small_operand, small_address, repeats;
    uint8_t rex, opcode, modrm;
    OpcodeMap map;
} Decoder;

static uint8_t peek(const Decoder *decoder) {
    return decoder->at < decoder->room ? decoder->code[decoder->at] : 0;
}

static uint8_t take(Decoder *decoder) {
    uint8_t byte = peek(decoder);
    decoder->at++;
    return byte;
}

static void take_prefixes(Decoder *decoder) {
    for (;; decoder->at++) {
        uint8_t byte = peek(decoder);
        bool is_rex = decoder->is_64_bit && byte >> 4 == 4;
        if (!is_rex && plain_forms[byte] != 'p')
            return;
        decoder->rex = is_rex ? byte : 0; // it counts only as the last prefix
        decoder->small_operand |= byte == 0x66;
        decoder->small_address |= byte == 0x67;
        decoder->repeats |= byte == 0xf2 || byte == 0xf3;
    }
}

static bool is_gone_in_64_bit(uint8_t opcode) {
    return (opcode < 0x40 && (opcode & 7) >= 6) || opcode == 0x60 || opcode == 0x61 ||
           opcode == 0x82 || opcode == 0x9a || opcode == 0xce || opcode == 0xd4 || opcode == 0xd5 ||
           opcode == 0xea;
}

static bool starts_vector_prefix(const Decoder *decoder) {
    if (decoder->opcode == 0x8f)
        return (peek(decoder) & 0x1f) >= 8;
    // In 32-bit code these are older instructions, unless their operand would be a register.
    return (decoder->opcode == 0xc4 || decoder->opcode == 0xc5 || decoder->opcode == 0x62) &&
           (decoder->is_64_bit || peek(decoder) >= 0xc0);
}

static char take_vector_opcode(Decoder *decoder) {
    uint8_t prefix = decoder->opcode;
    unsigned map = prefix == 0xc5 ? 1 : peek(decoder) & (prefix == 0x62 ? 7 : 0x1f);
    decoder->at += prefix == 0xc5 ? 1 : prefix == 0x62 ? 3 : 2;
    decoder->opcode = take(decoder);
    decoder->map = MAP_OTHER;
    if (prefix == 0x8f)
        return map <= 10 ? "BmZ"[map - 8] : 'x';
    if (map == 1 && decoder->opcode == 0x77)
        return '.';
    if (map == 1)
        return escaped_forms[decoder->opcode] == 'B' ? 'B' : 'm';
    return map == 3 ? 'B' : map == 2 || (prefix == 0x62 && (map == 5 || map == 6)) ? 'm' : 'x';
}

// Returns the form.
static char take_opcode(Decoder *decoder) {
    decoder->opcode = take(decoder);
    if (starts_vector_prefix(decoder))
        return take_vector_opcode(decoder);
    if (decoder->opcode != 0x0f)
        return decoder->is_64_bit && is_gone_in_64_bit(decoder->opcode)
                   ? 'x'
                   : plain_forms[decoder->opcode];
    uint8_t second = decoder->opcode = take(decoder);
    decoder->map = MAP_ESCAPED;
    if (second != 0x38 && second != 0x3a)
        return escaped_forms[second];
    decoder->opcode = take(decoder);
    decoder->map = MAP_OTHER;
    return second == 0x38 ? 'm' : 'B';
}

static void take_distance(Decoder *decoder, Instruction *instruction, uint8_t size) {
    instruction->distance_at = (uint8_t)decoder->at;
    instruction->distance_size = size;
    decoder->at += size;
}

static bool take_modrm(Decoder *decoder, Instruction *instruction) {
    decoder->modrm = take(decoder);
    unsigned mode = decoder->modrm >> 6, base = decoder->modrm & 7;
    if (mode == 3)
        return true;
    if (decoder->small_address && !decoder->is_64_bit) {
        decoder->at += mode == 0 && base == 6 ? 2 : mode;
        return true;
    }
    if (decoder->is_64_bit && mode == 0 && base == 5) {
        take_distance(decoder, instruction, 4);
        return !decoder->small_address;
    }
    if (base == 4)
        base = take(decoder) & 7;
    decoder->at += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
    return true;
}

static unsigned extension_of(const Decoder *decoder) {
    return decoder->modrm >> 3 & 7;
}

static size_t immediate_size(const Decoder *decoder, char form) {
    bool large = (decoder->rex & 8) != 0;
    size_t sized = decoder->small_operand && !large ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
    case 'r':
    case 'j':
        return 1;
    case 'z':
    case 'Z':
    case 'J':
        return sized;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'v':
        return large ? 8 : sized;
    case 'o':
        return (decoder->is_64_bit ? 8U : 4U) >> decoder->small_address;
    case 'f':
        return sized + 2;
    case 'g':
    case 'G':
        return extension_of(decoder) > 1 ? 0 : form == 'g' ? 1 : sized;
    default:
        return 0;
    }
}

static Flow plain_flow(const Decoder *decoder) {
    static const uint8_t by_extension[8] = {
        [2] = FLOW_INDIRECT_CALL, [3] = FLOW_SYSTEM, [4] = FLOW_LEAVE, [5] = FLOW_LEAVE};
    static const uint8_t by_opcode[256] = {
        [0x9a] = FLOW_SYSTEM,      [0xc2] = FLOW_LEAVE,       [0xc3] = FLOW_LEAVE,
        [0xca] = FLOW_LEAVE,       [0xcb] = FLOW_LEAVE,       [0xcc] = FLOW_TRAP,
        [0xcd] = FLOW_SYSTEM,      [0xcf] = FLOW_LEAVE,       [0xe0] = FLOW_RARE_BRANCH,
        [0xe1] = FLOW_RARE_BRANCH, [0xe2] = FLOW_RARE_BRANCH, [0xe3] = FLOW_RARE_BRANCH,
        [0xe8] = FLOW_CALL,        [0xe9] = FLOW_JUMP,        [0xea] = FLOW_LEAVE,
        [0xeb] = FLOW_JUMP,        [0xf4] = FLOW_TRAP};
    if (decoder->opcode == 0xff)
        return by_extension[extension_of(decoder)];
    if (decoder->opcode == 0xc7 && decoder->modrm == 0xf8)
        return FLOW_RARE_BRANCH;
    return decoder->opcode >> 4 == 7 ? FLOW_BRANCH : by_opcode[decoder->opcode];
}

static Flow flow_of(const Decoder *decoder) {
    if (decoder->map != MAP_ESCAPED)
        return decoder->map == MAP_PLAIN ? plain_flow(decoder) : FLOW_ON;
    if (decoder->opcode == 0x05 || decoder->opcode == 0x34)
        return FLOW_SYSTEM;
    return decoder->opcode >> 4 == 8 ? FLOW_BRANCH : decoder->opcode == 0x0b ? FLOW_TRAP : FLOW_ON;
}

static bool is_filler(const Decoder *decoder) {
    if (decoder->repeats || decoder->rex)
        return false;
    return decoder->map == MAP_PLAIN ? decoder->opcode == 0x90 || decoder->opcode == 0xcc
                                     : decoder->map == MAP_ESCAPED && decoder->opcode == 0x1f;
}

bool decode_instruction(const uint8_t *code, size_t room, bool is_64_bit,
                        Instruction *instruction) {
    Decoder decoder = {.code = code,
                       .room = room < DECODE_LONGEST ? room : DECODE_LONGEST,
                       .is_64_bit = is_64_bit};
    take_prefixes(&decoder);
    char form = take_opcode(&decoder);
    *instruction = (Instruction){.opcode_at = (uint8_t)(decoder.at - 1)};
    bool has_modrm = form == 'm' || form == 'B' || form == 'Z' || form == 'g' || form == 'G';
    if (form == 'x' || (has_modrm && !take_modrm(&decoder, instruction)))
        return false;
    instruction->flow = (uint8_t)flow_of(&decoder);
    size_t size = immediate_size(&decoder, form);
    if (!decode_is_direct(instruction))
        decoder.at += size;
    else if (size != 2) // processors disagree about such a jump
        take_distance(&decoder, instruction, (uint8_t)size);
    else
        return false;
    instruction->length = (uint8_t)decoder.at;
    instruction->is_filler = is_filler(&decoder);
    return decoder.at <= decoder.room;
}

uintptr_t decode_target(const uint8_t *code, const Instruction *instruction) {
    const uint8_t *bytes = code + instruction->distance_at;
    uintptr_t distance = bytes[instruction->distance_size - 1] & 0x80 ? UINTPTR_MAX : 0;
    for (size_t index = instruction->distance_size; index-- > 0;)
        distance = distance << 8 | bytes[index];
    return (uintptr_t)code + instruction->length + distance;
}
