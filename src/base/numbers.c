#include "base/numbers.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>

enum {
    BLOCK = 64
};

// Early AMD processors have pext, but take hundreds of cycles for it.
static bool has_fast_pext(void) {
    return __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam15h") &&
           !__builtin_cpu_is("amdfam17h");
}

// A bit for each byte that ends a varint.
static ALWAYS_INLINE uint64_t find_ends(const uint8_t *bytes) {
    uint64_t more = 0;
    for (size_t at = 0; at < BLOCK; at += sizeof(__m128i))
        more |= (uint64_t)_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)(bytes + at))) << at;
    return ~more;
}

// Stops near the end of the input, and before a block with a varint of more than 8 bytes.
__attribute__((target("bmi,bmi2"))) static uint64_t *read_blocks(Cursor *input, uint64_t *out,
                                                                 const uint64_t *wanted) {
    const uint8_t *next = input->next, *limit = input->end;
    while (out < wanted && (size_t)(limit - next) >= BLOCK + sizeof(uint64_t)) {
        uint64_t ends = find_ends(next), runs = ~ends;
        runs &= runs >> 1;
        runs &= runs >> 2;
        if (runs & runs >> 4)
            break;
        const uint8_t *block = next;
        for (; ends != 0; ends = _blsr_u64(ends)) {
            uint64_t word;
            memcpy(&word, next, sizeof word);
            word &= _blsmsk_u64(~word & 0x8080808080808080U);
            *out++ = _pext_u64(word, 0x7f7f7f7f7f7f7f7fU);
            next = block + _tzcnt_u64(ends) + 1;
        }
    }
    input->next = next;
    return out;
}

static uint64_t *read_quickly(Cursor *input, uint64_t *out, const uint64_t *wanted) {
    return has_fast_pext() ? read_blocks(input, out, wanted) : out;
}
#else
static uint64_t *read_quickly(Cursor *input, uint64_t *out, const uint64_t *wanted) {
    (void)input, (void)wanted;
    return out;
}
#endif

void numbers_open(Numbers *numbers, Cursor input) {
    numbers->next = numbers->end = numbers->decoded;
    numbers->input = input;
    numbers->zeros = 0;
}

const uint64_t *numbers_prepare(Numbers *numbers, size_t count) {
    size_t ready = (size_t)(numbers->end - numbers->next);
    if (ready >= count)
        return numbers->next;
    numbers->next = memmove(numbers->decoded, numbers->next, ready * sizeof *numbers->decoded);
    const uint64_t *wanted = numbers->decoded + count;
    uint64_t *out = read_quickly(&numbers->input, numbers->decoded + ready, wanted);
    Cursor input = numbers->input;
    while (out < wanted && cursor_left(&input) > 0)
        *out++ = cursor_varint(&input);
    for (; out < wanted; numbers->zeros++)
        *out++ = 0;
    numbers->input = input;
    numbers->end = out;
    return numbers->next;
}
