#include "os/screen.h"

#include "base/compiler.h"
#include "os/os.h"
#include "os/windows/handles.h"
#include "os/windows/terminal.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    INPUT_DESCRIPTOR = 0,
    OUTPUT_DESCRIPTOR = 1,
    LONGEST_WAIT_MILLISECONDS = 60000
};

// The alternate screen, the cursor, and wrapping.
static const char entrance[] = "\033[?1049h\033[?25l\033[?7l";
static const char departure[] = "\033[m\033[?7h\033[?25h\033[?1049l";

static DWORD original_mode;
static _Atomic bool is_taken;
static HANDLE keyboard, bell;

void os_screen_close(void) {
    if (!atomic_exchange(&is_taken, false))
        return;
    os_file_write(OUTPUT_DESCRIPTOR, departure, sizeof departure - 1);
    FlushConsoleInputBuffer(keyboard);
    SetConsoleMode(keyboard, original_mode);
    // The view may end the process without its exit handlers.
    terminal_restore();
}

static BOOL WINAPI give_back_and_die(DWORD event) {
    (void)event;
    os_screen_close();
    return FALSE;
}

bool os_screen_open(void) {
    keyboard = handles_of(INPUT_DESCRIPTOR);
    if (!os_terminal_is_ours(OUTPUT_DESCRIPTOR) || !GetConsoleMode(keyboard, &original_mode))
        return false;
    bell = CreateEventW(NULL, FALSE, FALSE, NULL);
    if (!bell)
        return false;
    is_taken = true;
    SetConsoleCtrlHandler(give_back_and_die, TRUE);
    DWORD unwanted = ENABLE_LINE_INPUT | ENABLE_ECHO_INPUT | ENABLE_VIRTUAL_TERMINAL_INPUT;
    SetConsoleMode(keyboard,
                   (original_mode & ~unwanted) | ENABLE_PROCESSED_INPUT | ENABLE_WINDOW_INPUT);
    os_file_write(OUTPUT_DESCRIPTOR, entrance, sizeof entrance - 1);
    return true;
}

OsScreenSize os_screen_size(void) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(handles_of(OUTPUT_DESCRIPTOR), &screen))
        return (OsScreenSize){80, 24};
    return (OsScreenSize){(unsigned)(screen.srWindow.Right - screen.srWindow.Left + 1),
                          (unsigned)(screen.srWindow.Bottom - screen.srWindow.Top + 1)};
}

void os_screen_wake(void) {
    if (bell)
        SetEvent(bell);
}

static int key_of(const KEY_EVENT_RECORD *event) {
    static const struct {
        WORD code;
        int key;
    } keys[] = {{VK_RETURN, OS_KEY_ENTER},  {VK_ESCAPE, OS_KEY_ESCAPE},  {VK_UP, OS_KEY_UP},
                {VK_DOWN, OS_KEY_DOWN},     {VK_LEFT, OS_KEY_LEFT},      {VK_RIGHT, OS_KEY_RIGHT},
                {VK_PRIOR, OS_KEY_PAGE_UP}, {VK_NEXT, OS_KEY_PAGE_DOWN}, {VK_HOME, OS_KEY_HOME},
                {VK_END, OS_KEY_END}};
    for (size_t index = 0; index < COUNT_OF(keys); index++)
        if (event->wVirtualKeyCode == keys[index].code)
            return keys[index].key;
    wchar_t character = event->uChar.UnicodeChar;
    return character > 0 && character < 0x80 ? character : OS_KEY_NONE;
}

int os_screen_read_key(uint64_t most_microseconds) {
    const HANDLE sources[] = {bell, keyboard};
    DWORD ready = WaitForMultipleObjects(
        COUNT_OF(sources), sources, FALSE,
        (DWORD)MIN_OF(most_microseconds / 1000 + 1, LONGEST_WAIT_MILLISECONDS));
    if (ready != WAIT_OBJECT_0 + 1)
        return ready == WAIT_FAILED ? OS_KEY_HANGUP : OS_KEY_NONE;
    INPUT_RECORD input;
    DWORD count;
    if (!GetNumberOfConsoleInputEvents(keyboard, &count) ||
        (count > 0 && !ReadConsoleInputW(keyboard, &input, 1, &count)))
        return OS_KEY_HANGUP;
    return count > 0 && input.EventType == KEY_EVENT && input.Event.KeyEvent.bKeyDown
               ? key_of(&input.Event.KeyEvent)
               : OS_KEY_NONE;
}
