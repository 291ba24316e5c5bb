// The linker sends calls of NAME to __wrap_NAME, and those of __real_NAME to the original.
#include "fuzz.h"

#include "base/memory.h"
#include "os/draft.h"
#include "os/os.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_OFFERS = 4,
    MOST_WORDS = 32
};

static struct {
    const char *name;
    int descriptor;
} offers[MOST_OFFERS];

// libFuzzer opens its own files between inputs.
static _Atomic bool confined;

int __real_open64(const char *path, int flags, mode_t mode);
FILE *__real_fopen64(const char *path, const char *mode);
DIR *__real_opendir(const char *path);
bool __real_os_draft_begin(OsDraft *draft, const char *path, unsigned flags);

static int open_offer(const char *name) {
    for (size_t index = 0; index < MOST_OFFERS && offers[index].name; index++)
        if (strcmp(offers[index].name, name) == 0 &&
            lseek(offers[index].descriptor, 0, SEEK_SET) == 0)
            return dup(offers[index].descriptor);
    errno = ENOENT;
    return -1;
}

int __wrap_open64(const char *path, int flags, mode_t mode) {
    return confined ? open_offer(path) : __real_open64(path, flags, mode);
}

FILE *__wrap_fopen64(const char *path, const char *mode) {
    if (!confined)
        return __real_fopen64(path, mode);
    int descriptor = open_offer(path);
    return descriptor < 0 ? NULL : fdopen(descriptor, mode);
}

DIR *__wrap_opendir(const char *path) {
    errno = ENOENT;
    return confined ? NULL : __real_opendir(path);
}

bool __wrap_os_scratch_open(int *writer, int *reader) {
    *writer = memfd_create("scratch", 0);
    *reader = dup(*writer);
    return *reader >= 0;
}

bool __wrap_os_draft_begin(OsDraft *draft, const char *path, unsigned flags) {
    (void)path;
    return __real_os_draft_begin(draft, "-", flags);
}

void __wrap_os_terminal_say(const char *text) {
    fuzz_touch(text);
}

int fuzz_offer(const char *name, const void *bytes, size_t size) {
    size_t index = 0;
    while (offers[index].name && strcmp(offers[index].name, name) != 0)
        index++;
    FUZZ_REQUIRE(index < MOST_OFFERS - 1);
    if (!offers[index].name) {
        offers[index].name = name;
        offers[index].descriptor = memfd_create(name, 0);
    }
    int descriptor = offers[index].descriptor;
    FUZZ_REQUIRE(ftruncate(descriptor, (off_t)size) == 0 && lseek(descriptor, 0, SEEK_SET) == 0 &&
                 os_file_write(descriptor, bytes, size));
    return descriptor;
}

void fuzz_run(int (*run)(char **arguments), const char *arguments) {
    char *text = memory_copy_text(arguments), *rest = text, *words[MOST_WORDS] = {0};
    for (size_t count = 0; rest && count < MOST_WORDS - 1; count++)
        words[count] = strsep(&rest, " ");
    int status = run(words);
    FUZZ_REQUIRE(status >= 0 && status <= STATUS_ERROR);
    free(text);
}

void fuzz_fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void fuzz_touch(const char *text) {
    volatile size_t length = text ? strlen(text) : 0;
    (void)length;
}

static void prepare(void) {
    // With these, an input could have symbols fetched from a server.
    unsetenv("DEBUGINFOD_URLS");
    unsetenv("_NT_SYMBOL_PATH");
    unsetenv("_NT_ALT_SYMBOL_PATH");
    FUZZ_REQUIRE(freopen("/dev/null", "w", stdout));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static bool prepared;
    if (!prepared)
        prepare();
    prepared = true;
    confined = true;
    fuzz_one(bytes, size);
    confined = false;
    return 0;
}
