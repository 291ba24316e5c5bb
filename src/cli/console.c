#include "cli/console.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "os/os.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ERROR_DESCRIPTOR = 2,
    PROGRESS_DELAY = 500000,
    PROGRESS_INTERVAL = 100000
};

static uint64_t next_progress;
static bool progress_shown;

static char *printable_message(const char *format, va_list arguments) {
    Error line;
    vsnprintf(line.message, sizeof line.message, format, arguments);
    return text_printable(line.message);
}

void console_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = printable_message(format, arguments);
    va_end(arguments);
    console_end_progress();
    char *line = memory_format("heaptape: %s\n", message);
    os_terminal_say(line);
    free(line);
    free(message);
}

void console_progress(const char *format, ...) {
    uint64_t now = os_monotonic_time();
    if (next_progress == 0)
        next_progress = now + PROGRESS_DELAY;
    if (now < next_progress)
        return;
    next_progress = now + PROGRESS_INTERVAL;
    if (!os_terminal_is_ours(ERROR_DESCRIPTOR))
        return;
    va_list arguments;
    va_start(arguments, format);
    char *message = printable_message(format, arguments);
    va_end(arguments);
    // With wrapping off, a narrow terminal cuts the line and does not scroll.
    char *line =
        memory_format("%s\033[?7lheaptape: %s\033[?7h", progress_shown ? "\r\033[K" : "", message);
    os_terminal_say(line);
    progress_shown = true;
    free(line);
    free(message);
}

void console_end_progress(void) {
    if (progress_shown)
        os_terminal_say("\r\033[K");
    progress_shown = false;
}

bool console_finish_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    int cause = errno;
    if (!os_terminal_reader_left())
        console_say("cannot write to standard output: %s.", strerror(cause));
    return false;
}
