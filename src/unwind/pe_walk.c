#include "unwind/pe_steps.h"

#include "base/compiler.h"

#include <string.h>

enum {
    PAGE = 4096,
    LONGEST_CALL = 7,
    HEADERS_AT = 0x3c,
    SIGNATURE = 0x4550,
    MAGIC_32 = 0x10b,
    MAGIC_64 = 0x20b
};

// The start of IMAGE_NT_HEADERS. The directories follow at a distance that depends on the width.
typedef struct {
    uint32_t signature;
    uint8_t file_header[20];
    uint16_t magic;
    uint8_t skipped[54];
    uint32_t image_size;
} Headers;

typedef struct {
    uint32_t count;
    struct {
        uint32_t address, size;
    } exports, imports, resources, functions;
} Directories;

void pe_image_read_headers(const PeMemory *memory, PeImage *image) {
    uint32_t at;
    Headers headers;
    Directories directories;
    image->has_headers =
        memory->read(memory->context, image->base + HEADERS_AT, &at, sizeof at) &&
        memory->read(memory->context, image->base + at, &headers, sizeof headers) &&
        headers.signature == SIGNATURE &&
        (headers.magic == MAGIC_32 || headers.magic == MAGIC_64) &&
        memory->read(memory->context, image->base + at + (headers.magic == MAGIC_32 ? 116 : 132),
                     &directories, sizeof directories);
    if (!image->has_headers)
        return;
    image->size = headers.image_size;
    image->exports = directories.count > 0 ? directories.exports.address : 0;
    image->functions = directories.functions.address;
    image->functions_size = directories.count > 3 ? directories.functions.size : 0;
}

bool pe_read_word(const PeMemory *memory, uint64_t address, bool is_32_bit, uint64_t *word) {
    *word = 0;
    return memory->read(memory->context, address, word, is_32_bit ? 4 : 8);
}

uint64_t pe_code_operand(const uint8_t *bytes, size_t size) {
    int32_t value = *bytes - (*bytes & 128) * 2;
    if (size == sizeof value)
        memcpy(&value, bytes, sizeof value);
    return (uint64_t)(int64_t)value;
}

bool pe_code_read(const PeMemory *memory, uint64_t address, bool is_32_bit, PeCode *code) {
    *code = (PeCode){0};
    size_t room = sizeof code->bytes;
    if (!memory->read(memory->context, address, code->bytes, room)) {
        room = MIN_OF(room, PAGE - address % PAGE);
        if (!memory->read(memory->context, address, code->bytes, room))
            return false;
    }
    const Instruction *instruction = &code->instruction;
    if (!decode_instruction(code->bytes, room, !is_32_bit, &code->instruction))
        return false;
    code->next = address + instruction->length;
    if (decode_is_direct(instruction))
        code->target = code->next + pe_code_operand(code->bytes + instruction->distance_at,
                                                    instruction->distance_size);
    return true;
}

bool pe_code_may_return_to(const PeMemory *memory, uint64_t address, bool is_32_bit) {
    const PeImage *image = memory->find_image(memory->context, address - 1);
    if (!image || address - image->base < LONGEST_CALL)
        return false;
    uint8_t bytes[LONGEST_CALL];
    if (!memory->read(memory->context, address - sizeof bytes, bytes, sizeof bytes))
        return true;
    for (size_t length = 2; length <= sizeof bytes; length++) {
        Instruction call;
        if (decode_instruction(bytes + sizeof bytes - length, length, !is_32_bit, &call) &&
            call.length == length && (call.flow == FLOW_CALL || call.flow == FLOW_INDIRECT_CALL))
            return true;
    }
    return false;
}

// Every thread starts in ntdll. A chain of frame pointers can also break off with a zero.
PeStep pe_walk_step(const PeMemory *memory, PeFrame *frame) {
    const PeImage *image = memory->find_image(memory->context, frame->registers.ip - 1);
    bool in_ntdll = image && image->is_ntdll, is_32_bit = frame->registers.is_32_bit;
    uint64_t sp = frame->registers.general[PE_SP];
    if (!(is_32_bit ? pe_x86_step : pe_x64_step)(memory, frame))
        return PE_UNFINISHED;
    if (frame->registers.ip == 0 && !frame->is_exact)
        return in_ntdll || !is_32_bit ? PE_OUTERMOST : PE_UNFINISHED;
    return frame->is_exact || frame->registers.general[PE_SP] > sp ? PE_STEPPED : PE_UNFINISHED;
}
