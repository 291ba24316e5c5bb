#include "kernel/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

size_t proc_read(int folder, char *text, size_t room, const char *format, ...) {
    char path[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    int file = openat(folder, path, O_RDONLY | O_CLOEXEC);
    size_t length = 0;
    for (ssize_t got; file >= 0 && length + 1 < room &&
                      (got = TEMP_FAILURE_RETRY(read(file, text + length, room - 1 - length))) > 0;)
        length += (size_t)got;
    if (file >= 0)
        close(file);
    text[length] = '\0';
    return length;
}
