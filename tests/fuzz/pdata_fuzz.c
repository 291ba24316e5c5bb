// An input is a Windows module as it lies in memory, and then a stack. Both readers of unwind codes
// get it: the one for other processes and minidumps, in each width, and the agent's.
#include "fuzz.h"

#include "agent/system.h"
#include "agent/unwind/rules.h"
#include "agent/windows/image.h"
#include "agent/windows/modules.h"
#include "base/memory.h"
#include "unwind/pe_walk.h"

#include <string.h>

// As in tests/unit/unwind_fixture.h.
enum {
    IMAGE_BASE = 0x400000,
    IMAGE_SIZE = 0x800,
    STACK_BASE = 0x20000,
    STACK_SIZE = 0x200,
    CODE_START = 0x400,
    CODE_END = 0x520,
    STEP = 5,
    MOST_FRAMES = 8
};

static uint8_t *world; // one page
static PeImage image;

static bool read_region(uint64_t offset, size_t size, const uint8_t *region, size_t region_size,
                        void *bytes) {
    if (offset > region_size || size > region_size - offset)
        return false;
    memcpy(bytes, region + offset, size);
    return true;
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size) {
    (void)context;
    return read_region(address - IMAGE_BASE, size, world, IMAGE_SIZE, bytes) ||
           read_region(address - STACK_BASE, size, world + IMAGE_SIZE, STACK_SIZE, bytes);
}

static const PeImage *find_image(void *context, uint64_t address) {
    (void)context;
    return address - IMAGE_BASE < IMAGE_SIZE ? &image : NULL;
}

bool system_readable(uintptr_t address) {
    return address - (uintptr_t)world < UNWIND_PAGE;
}

uintptr_t modules_base_at(uintptr_t address) {
    return system_readable(address) ? (uintptr_t)world : 0;
}

const void *image_directory(uintptr_t base, unsigned number, size_t *size) {
    (void)number;
    *size = image.functions_size;
    bool is_inside = (uint64_t)image.functions + image.functions_size <= IMAGE_SIZE;
    return is_inside && image.functions % 4 == 0 ? (const void *)(base + image.functions) : NULL;
}

void rules_forget(uintptr_t start, uintptr_t end) {
    (void)start, (void)end;
}

static void walk(const PeMemory *memory, uint64_t ip, bool is_32_bit) {
    PeFrame frame = {.registers = {.ip = ip, .is_32_bit = is_32_bit}, .is_exact = true};
    frame.registers.general[PE_SP] = STACK_BASE + 0xb8;
    frame.registers.general[PE_BP] = STACK_BASE + 0xe0;
    for (int count = 0; count < MOST_FRAMES && pe_walk_step(memory, &frame) == PE_STEPPED;)
        count++;
}

static void compile(uint32_t offset) {
    uint32_t rule;
    FUZZ_REQUIRE(rules_compile(NULL, (uintptr_t)world + offset, &rule) && rule != 0 &&
                 rule >> RULE_BITS == 0);
    // The fast walk reads a frame by such a rule without further checks.
    FUZZ_REQUIRE(!(rule & RULE_STEPS) ||
                 (rule_cfa_offset(rule) >= sizeof(uint64_t) &&
                  rule_bp_offset(rule) <= rule_cfa_offset(rule) + TARGET_HOME_SPACE));
}

void fuzz_one(const uint8_t *bytes, size_t size) {
    world = world ? world : aligned_alloc(UNWIND_PAGE, UNWIND_PAGE);
    memcpy(memset(world, 0, UNWIND_PAGE), bytes, MIN_OF(size, UNWIND_PAGE));
    PeMemory memory = {read_memory, find_image, NULL};
    image = (PeImage){.base = IMAGE_BASE, .size = IMAGE_SIZE, .is_ntdll = world[0] & 1};
    pe_image_read_headers(&memory, &image);
    for (uint32_t offset = CODE_START; offset < CODE_END; offset += STEP) {
        walk(&memory, IMAGE_BASE + offset, world[0] & 2);
        compile(offset);
    }
}
