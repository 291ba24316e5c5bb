#include "wire/linux/time_offset.h"

#include "wire/linux/syscall.h"

#include <fcntl.h>

static uint64_t read_number(const char **text) {
    while (**text == ' ')
        ++*text;
    bool negative = **text == '-';
    uint64_t value = 0;
    for (*text += negative; **text >= '0' && **text <= '9'; ++*text)
        value = value * 10 + (uint64_t)(**text - '0');
    return negative ? 0 - value : value;
}

// The first line is the clock's name or number, seconds and nanoseconds.
uint64_t time_offset_read(void) {
    char line[64] = "";
    long file = RAW(SYS_openat, AT_FDCWD, "/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    RAW(SYS_read, file, line, sizeof line - 1);
    RAW(SYS_close, file);
    const char *text = line;
    while (*text && *text != ' ')
        text++;
    uint64_t seconds = read_number(&text);
    return seconds * 1000000000 + read_number(&text);
}
