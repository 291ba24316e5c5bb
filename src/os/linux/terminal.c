#include "os/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

void os_terminal_prepare(void) {}

void os_terminal_say(const char *text) {
    fputs(text, stderr);
}

bool os_terminal_has_unicode(void) {
    return false;
}

// SIGPIPE would have ended the process, unless the user wants to hear of it.
bool os_terminal_reader_left(void) {
    return false;
}

unsigned os_terminal_width(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

bool os_terminal_is_ours(int descriptor) {
    const char *kind = getenv("TERM");
    if (!isatty(descriptor) || (kind && strcmp(kind, "dumb") == 0))
        return false;
    pid_t foreground = tcgetpgrp(descriptor);
    return foreground < 0 || foreground == getpgrp();
}
