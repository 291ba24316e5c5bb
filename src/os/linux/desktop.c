#include "os/desktop.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

bool os_desktop_random(void *bytes, size_t size) {
    return getrandom(bytes, size, 0) == (ssize_t)size;
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

bool os_desktop_open(const char *url) {
    // Without a display, xdg-open would start a browser for the terminal.
    if (!is_set("BROWSER") && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY"))
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    // In a session of its own, the browser outlasts a Ctrl-C.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const char *chosen = getenv("BROWSER");
    const char *const programs[] = {chosen && *chosen ? chosen : "xdg-open", "xdg-open"};
    bool started = false;
    for (size_t index = 0; !started && index < 2; index++) {
        char *const arguments[] = {(char *)programs[index], (char *)url, NULL};
        pid_t child;
        started =
            posix_spawnp(&child, programs[index], &actions, &attributes, arguments, environ) == 0;
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

const char *os_desktop_shell(void) {
    return "posix";
}
