// The whole terminal, for a view that redraws itself and reads single keys. It takes VT escape
// codes on standard output. A signal that ends or stops the process gives the terminal back first.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Other keys are their characters.
enum {
    OS_KEY_NONE = 256, // the time is up, the screen needs drawing, or os_screen_wake was called
    OS_KEY_HANGUP,     // no more will come
    OS_KEY_ENTER,
    OS_KEY_ESCAPE,
    OS_KEY_UP,
    OS_KEY_DOWN,
    OS_KEY_LEFT,
    OS_KEY_RIGHT,
    OS_KEY_PAGE_UP,
    OS_KEY_PAGE_DOWN,
    OS_KEY_HOME,
    OS_KEY_END
};

typedef struct {
    unsigned columns, rows;
} OsScreenSize;

// Fails unless standard input and output are both a terminal that is ours. Call it once.
bool os_screen_open(void);
// Does nothing if it is not open. Any thread may call it.
void os_screen_close(void);

OsScreenSize os_screen_size(void);
int os_screen_read_key(uint64_t most_microseconds);
// Ends that wait, from any thread.
void os_screen_wake(void);
