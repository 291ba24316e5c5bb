#include "base_support.h"
#include "wire/linux/program.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LOADER "/lib64/ld-linux-x86-64.so.2"

// As much of a program as is needed to judge it. Nothing runs it.
typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    Elf64_Dyn dynamic[3];
    char interpreter[64], strings[64];
} Image;

// `name` is the value of the one dynamic entry with `tag`. `interpreter` may be NULL.
static Image image_of(const char *interpreter, int64_t tag, const char *name) {
    const uint64_t base = 0x400000;
    Image image = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                              .e_machine = EM_X86_64,
                              .e_phoff = offsetof(Image, segments),
                              .e_phnum = interpreter ? 3 : 2},
                   .segments = {{.p_type = PT_LOAD, .p_vaddr = base, .p_filesz = sizeof image},
                                {.p_type = PT_DYNAMIC,
                                 .p_offset = offsetof(Image, dynamic),
                                 .p_filesz = sizeof image.dynamic},
                                {.p_type = PT_INTERP, .p_offset = offsetof(Image, interpreter)}},
                   .dynamic = {{tag, {1}}, {DT_STRTAB, {base + offsetof(Image, strings)}}}};
    snprintf(image.interpreter, sizeof image.interpreter, "%s", interpreter ? interpreter : "");
    snprintf(image.strings + 1, sizeof image.strings - 1, "%s", name);
    return image;
}

static WireObstacle inspect_image(Image image) {
    file_write("image", &image, sizeof image);
    return program_inspect(AT_FDCWD, "image");
}

static void write_script(const char *path, const char *text, mode_t mode) {
    file_write(path, text, strlen(text));
    assert_int_equal(chmod(path, mode), 0);
}

static void expect_found(const char *name, const char *search, const char *expected) {
    char path[PROGRAM_MAX_PATH];
    assert_int_equal(program_find(name, search, path), 0);
    assert_string_equal(path, expected);
}

TEST(finds_programs_as_execvp_does) {
    assert_int_equal(mkdir("plain", 0700) | mkdir("bin", 0700) | mkdir("tool", 0700), 0);
    write_script("plain/tool", "", 0600);
    write_script("bin/tool", "", 0700);
    write_script("local", "", 0700);
    expect_found("tool", "absent:plain:.:bin", "bin/tool");
    expect_found("bin/tool", "absent", "bin/tool");
    expect_found("local", "bin:", "local");
    expect_found("sh", NULL, "/bin/sh");

    char path[PROGRAM_MAX_PATH], long_name[PROGRAM_MAX_PATH + 1] = {0};
    memset(long_name, 'x', PROGRAM_MAX_PATH);
    errno = EDOM;
    assert_int_equal(program_find("tool", "plain:absent", path), EACCES);
    assert_int_equal(program_find("./bin", NULL, path), EACCES);
    assert_int_equal(program_find("local", "bin", path), ENOENT);
    assert_int_equal(program_find("", "bin", path), ENOENT);
    assert_int_equal(program_find("tool", long_name, path), ENOENT);
    assert_int_equal(program_find(long_name, "bin", path), ENAMETOOLONG);
    assert_int_equal(errno, EDOM);
}

TEST(names_what_keeps_the_agent_out) {
    Image usual = image_of(LOADER, DT_NEEDED, "libc.so.6"), narrow = usual, foreign = usual;
    narrow.header.e_ident[EI_CLASS] = ELFCLASS32;
    foreign.header.e_machine = EM_AARCH64;
    assert_int_equal(inspect_image(usual), WIRE_OBSTACLE_NONE);
    assert_int_equal(inspect_image(narrow), WIRE_OBSTACLE_32_BIT);
    assert_int_equal(inspect_image(foreign), WIRE_OBSTACLE_MACHINE);
    assert_int_equal(inspect_image(image_of(NULL, DT_DEBUG, "")), WIRE_OBSTACLE_STATIC);
    assert_int_equal(inspect_image(image_of("/lib/ld-musl-x86_64.so.1", DT_NEEDED, "libc.so")),
                     WIRE_OBSTACLE_OTHER_LIBC);
    assert_int_equal(inspect_image(image_of(LOADER, DT_NEEDED, "libasan.so.8")),
                     WIRE_OBSTACLE_SANITIZER);
    assert_int_equal(program_inspect(AT_FDCWD, "/bin/sh"), WIRE_OBSTACLE_NONE);
    assert_int_equal(program_inspect(AT_FDCWD, LOADER), WIRE_OBSTACLE_NONE);
}

TEST(follows_scripts_and_descriptors) {
    inspect_image(image_of(NULL, DT_DEBUG, ""));
    write_script("inner", "#! \t./image -x\necho\n", 0700);
    write_script("outer", "#!./inner", 0700);
    assert_int_equal(program_inspect(AT_FDCWD, "outer"), WIRE_OBSTACLE_STATIC);
    int folder = open(".", O_PATH), file = open("image", O_RDONLY);
    assert_int_equal(program_inspect(folder, "image"), WIRE_OBSTACLE_STATIC);
    assert_int_equal(program_inspect(file, ""), WIRE_OBSTACLE_STATIC);
    assert_int_equal(close(folder) | close(file), 0);
}

TEST(what_cannot_be_judged_has_no_obstacle) {
    write_script("loop", "#!./loop\n", 0700);
    write_script("bare", "#!\n", 0700);
    write_script("text", "echo\n", 0700);
    assert_int_equal(mkfifo("pipe", 0700), 0);
    const char *paths[] = {"loop", "bare", "text", "pipe", ".", "absent"};
    errno = EDOM;
    for (size_t index = 0; index < COUNT_OF(paths); index++)
        assert_int_equal(program_inspect(AT_FDCWD, paths[index]), WIRE_OBSTACLE_NONE);
    assert_int_equal(errno, EDOM);
    Image image = image_of(LOADER, DT_NEEDED, "libc.so.6");
    for (size_t size = sizeof image.header; size < sizeof image; size++) {
        file_write("image", &image, size);
        assert_int_equal(program_inspect(AT_FDCWD, "image"), WIRE_OBSTACLE_NONE);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_programs_as_execvp_does),
        cmocka_unit_test(names_what_keeps_the_agent_out),
        cmocka_unit_test(follows_scripts_and_descriptors),
        cmocka_unit_test(what_cannot_be_judged_has_no_obstacle),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
