#include "os/windows/terminal.h"

#include "base/memory.h"
#include "os/os.h"
#include "os/windows/handles.h"
#include "os/windows/wide.h"

#include <stdatomic.h>
#include <stdio.h>
#include <wchar.h>

enum {
    OUTPUT_DESCRIPTOR = 1,
    ERROR_DESCRIPTOR = 2,
    BUFFER_SIZE = 64 << 10
};

static _Atomic(HANDLE) prepared;
static DWORD original_mode;
static UINT original_page;

static bool is_console(int descriptor) {
    DWORD mode;
    return GetConsoleMode(handles_of(descriptor), &mode);
}

void terminal_restore(void) {
    HANDLE console = atomic_exchange(&prepared, NULL);
    if (!console)
        return;
    SetConsoleMode(console, original_mode);
    SetConsoleOutputCP(original_page);
}

static void flush_and_restore(void) {
    fflush(stdout);
    terminal_restore();
}

static BOOL WINAPI restore_and_die(DWORD event) {
    (void)event;
    terminal_restore();
    return FALSE;
}

void os_terminal_prepare(void) {
    bool shows_output = is_console(OUTPUT_DESCRIPTOR);
    HANDLE console = handles_of(shows_output ? OUTPUT_DESCRIPTOR : ERROR_DESCRIPTOR);
    if (!GetConsoleMode(console, &original_mode))
        return;
    original_page = GetConsoleOutputCP();
    prepared = console;
    atexit(flush_and_restore);
    SetConsoleCtrlHandler(restore_and_die, TRUE);
    SetConsoleMode(console,
                   original_mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    if (shows_output) {
        SetConsoleOutputCP(CP_UTF8);
        setvbuf(stdout, NULL, _IOFBF, BUFFER_SIZE); // else each byte is a call to the console
    }
}

unsigned os_terminal_width(int descriptor) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(handles_of(descriptor), &screen))
        return 0;
    return (unsigned)(screen.srWindow.Right - screen.srWindow.Left + 1);
}

bool os_terminal_is_ours(int descriptor) {
    DWORD mode;
    return os_terminal_width(descriptor) > 0 && GetConsoleMode(handles_of(descriptor), &mode) &&
           (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

// The console's usual fonts lack the chart's blocks. Windows Terminal's have them.
bool os_terminal_has_unicode(void) {
    return is_console(OUTPUT_DESCRIPTOR) && getenv("WT_SESSION");
}

bool os_terminal_reader_left(void) {
    return GetFileType(handles_of(OUTPUT_DESCRIPTOR)) == FILE_TYPE_PIPE;
}

// As UTF-16, which a console shows rightly whatever its code page.
void os_terminal_say(const char *text) {
    if (!is_console(ERROR_DESCRIPTOR)) {
        os_file_write(ERROR_DESCRIPTOR, text, strlen(text));
        return;
    }
    if (prepared)
        fflush(stdout);
    wchar_t *wide = wide_from_text(text);
    WriteConsoleW(handles_of(ERROR_DESCRIPTOR), wide, (DWORD)wcslen(wide), &(DWORD){0}, NULL);
    free(wide);
}
