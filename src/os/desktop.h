// What a command needs to hand its user over to a browser.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Bytes that nobody can guess.
bool os_desktop_random(void *bytes, size_t size);
// Does not wait for the browser. Fails where there is no desktop, or no way to ask it.
bool os_desktop_open(const char *url);
// Whose quoting a command for this system needs: "posix" or "windows".
const char *os_desktop_shell(void);
