#include "unwind_fixture.h"

#include "unwind/pe_walk.h"

static World world;
static PeImage image;

static bool read_part(const uint8_t *part, uint64_t offset, size_t room, void *bytes, size_t size) {
    if (offset > room || size > room - offset)
        return false;
    memcpy(bytes, part + offset, size);
    return true;
}

static bool read_world(void *context, uint64_t address, void *bytes, size_t size) {
    (void)context;
    return read_part(world.image, address - IMAGE_BASE, IMAGE_SIZE, bytes, size) ||
           read_part(world.stack, address - STACK_BASE, STACK_SIZE, bytes, size);
}

static const PeImage *find_image(void *context, uint64_t address) {
    (void)context;
    return address - IMAGE_BASE < IMAGE_SIZE ? &image : NULL;
}

static const PeMemory memory = {read_world, find_image, NULL};

static void load(void) {
    image = (PeImage){.base = IMAGE_BASE};
    pe_image_read_headers(&memory, &image);
}

static PeFrame interrupted(uint32_t at, uint64_t sp, uint64_t bp, uint64_t bx) {
    return (PeFrame){{IMAGE_BASE + at, {[PE_SP] = sp, [PE_BP] = bp, [PE_BX] = bx}, false},
                     .is_exact = true};
}

static void assert_called_by_outer(PeFrame frame) {
    assert_int_equal(pe_walk_step(&memory, &frame), PE_STEPPED);
    assert_int_equal(frame.registers.ip, RETURN_TO_OUTER);
    assert_int_equal(frame.registers.general[PE_SP], OUTER_SP);
    assert_int_equal(frame.registers.general[PE_BP], OUTER_BP);
    assert_int_equal(frame.registers.general[PE_BX], OUTER_BX);
    assert_int_equal(pe_walk_step(&memory, &frame), PE_OUTERMOST);
}

TEST(every_instruction_finds_its_caller) {
    const uint64_t bp = OUTER_SP - 32, junk = 7;
    const struct {
        uint64_t at, depth, bp, bx;
    } places[] = {{INNER, 8, OUTER_BP, OUTER_BX},      {INNER + 1, 16, OUTER_BP, OUTER_BX},
                  {INNER + 2, 24, OUTER_BP, OUTER_BX}, {INNER + 6, 64, OUTER_BP, OUTER_BX},
                  {INNER + 11, 64, bp, junk},          {INNER + 11, 160, bp, junk}, // after alloca
                  {INNER + 16, 160, bp, junk},         {COLD, 160, bp, junk},
                  {COLD + 1, 160, bp, junk},           {INNER + 18, 160, bp, junk},
                  {INNER + 22, 24, bp, junk},          {INNER + 23, 16, bp, OUTER_BX},
                  {INNER + 24, 8, OUTER_BP, OUTER_BX}, {INNER + 26, 8, OUTER_BP, OUTER_BX}};
    world_make(&world);
    load();
    for (size_t index = 0; index < COUNT_OF(places); index++)
        assert_called_by_outer(interrupted((uint32_t)places[index].at,
                                           OUTER_SP - places[index].depth, places[index].bp,
                                           places[index].bx));
}

TEST(an_exception_leads_to_an_interrupted_leaf) {
    world_make(&world);
    load();
    world_put_word(&world, STACK_BASE, IMAGE_BASE + LEAF);
    world_put_word(&world, STACK_BASE + 24, OUTER_SP - 72);
    PeFrame frame = interrupted(TRAP, STACK_BASE, OUTER_SP - 32, 0);
    assert_int_equal(pe_walk_step(&memory, &frame), PE_STEPPED);
    assert_true(frame.is_exact);
    assert_int_equal(frame.registers.ip, IMAGE_BASE + LEAF);
    assert_int_equal(pe_walk_step(&memory, &frame), PE_STEPPED);
    assert_called_by_outer(frame);
}

TEST(a_narrow_frame_is_found_in_prologue_and_epilogue) {
    const uint32_t top = STACK_BASE + 0x180, outer_bp = top + 32;
    const struct {
        uint32_t at, depth, bp;
    } places[] = {
        {0, 0, outer_bp}, {1, 4, outer_bp}, {3, 4, top - 4}, {6, 20, top - 4}, {7, 0, outer_bp}};
    world_make(&world);
    load();
    // push ebp; mov ebp, esp; sub esp, 16; leave; ret
    PUT(world.image, LEAF, uint8_t, 0x55, 0x89, 0xe5, 0x83, 0xec, 0x10, 0xc9, 0xc3);
    PUT(world.stack, top - 4 - STACK_BASE, uint32_t, outer_bp, RETURN_TO_OUTER);
    for (size_t index = 0; index < COUNT_OF(places); index++) {
        PeFrame frame =
            interrupted(LEAF + places[index].at, top - places[index].depth, places[index].bp, 0);
        frame.registers.is_32_bit = true;
        assert_int_equal(pe_walk_step(&memory, &frame), PE_STEPPED);
        assert_int_equal(frame.registers.ip, RETURN_TO_OUTER);
        assert_int_equal(frame.registers.general[PE_BP], outer_bp);
    }
}

TEST(damage_ends_a_walk) {
    size_t endings[3] = {0};
    for (uint64_t round = 0, seed = 1; round < 100000; round++) {
        world_make(&world);
        for (uint64_t count = 1 + round % 200; count > 0; count--)
            world_damage((uint8_t *)&world, sizeof world, &seed);
        load();
        PeFrame frame = interrupted((uint32_t)(OUTER + random_next(&seed) % 0x110),
                                    OUTER_SP - random_next(&seed) % 10 * 8, OUTER_SP - 32, 0);
        frame.registers.is_32_bit = round % 3 == 0;
        PeStep step = PE_STEPPED;
        for (int steps = 0; step == PE_STEPPED && steps < STACK_SIZE; steps++) {
            uint64_t sp = frame.registers.general[PE_SP];
            step = pe_walk_step(&memory, &frame);
            assert_true(step != PE_STEPPED || frame.is_exact ||
                        frame.registers.general[PE_SP] > sp);
        }
        endings[step]++;
    }
    assert_true(endings[PE_OUTERMOST] > 1000 && endings[PE_UNFINISHED] > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_finds_its_caller),
        cmocka_unit_test(an_exception_leads_to_an_interrupted_leaf),
        cmocka_unit_test(a_narrow_frame_is_found_in_prologue_and_epilogue),
        cmocka_unit_test(damage_ends_a_walk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
