#include "os/screen.h"

#include "base/compiler.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    ESCAPE = 27,
    SEQUENCE_MILLISECONDS = 50, // after Escape, for the rest of a key's code
    LONGEST_WAIT_MILLISECONDS = 60000
};

// The alternate screen, the cursor, and wrapping.
static const char entrance[] = "\033[?1049h\033[?25l\033[?7l";
static const char departure[] = "\033[m\033[?7h\033[?25h\033[?1049l";

static struct termios original;
static _Atomic bool is_open, is_taken, must_stop, has_continued;
static int bell[2] = {-1, -1};

// In the background, this stops the process until it is in the foreground again.
static void take(void) {
    TEMP_FAILURE_RETRY(tcdrain(STDIN_FILENO));
    if (!is_taken)
        tcgetattr(STDIN_FILENO, &original);
    struct termios raw = original;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    is_taken = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    os_file_write(STDOUT_FILENO, entrance, strlen(entrance));
}

// Safe in a signal handler.
static void give_back(void) {
    if (!atomic_exchange(&is_taken, false))
        return;
    os_file_write(STDOUT_FILENO, departure, sizeof departure - 1);
    if (tcgetpgrp(STDIN_FILENO) < 0 || tcgetpgrp(STDIN_FILENO) == getpgrp())
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &original);
}

void os_screen_wake(void) {
    int cause = errno;
    os_file_write(bell[1], "", 1);
    errno = cause;
}

static void give_back_and_die(int number) {
    give_back();
    raise(number);
}

static void note(int number) {
    if (number == SIGTSTP)
        must_stop = true;
    if (number == SIGCONT)
        has_continued = true;
    os_screen_wake();
}

static void catch_unless_ignored(int number, void (*handler)(int), int flags) {
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

bool os_screen_open(void) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
                                SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};
    static const int noted[] = {SIGTSTP, SIGCONT, SIGWINCH};
    if (!os_terminal_is_ours(STDIN_FILENO) || !os_terminal_is_ours(STDOUT_FILENO) ||
        pipe2(bell, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    for (size_t index = 0; index < COUNT_OF(fatal); index++)
        catch_unless_ignored(fatal[index], give_back_and_die, (int)SA_RESETHAND);
    for (size_t index = 0; index < COUNT_OF(noted); index++)
        catch_unless_ignored(noted[index], note, SA_RESTART);
    is_open = true;
    take();
    return true;
}

void os_screen_close(void) {
    give_back();
    if (atomic_exchange(&is_open, false))
        catch_unless_ignored(SIGTSTP, SIG_DFL, 0);
}

OsScreenSize os_screen_size(void) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return (OsScreenSize){size.ws_col ? size.ws_col : 80, size.ws_row ? size.ws_row : 24};
}

// Not in the handler, which could cut into a frame that is half drawn.
static void follow_job_control(void) {
    if (atomic_exchange(&must_stop, false)) {
        give_back();
        catch_unless_ignored(SIGTSTP, SIG_DFL, 0);
        raise(SIGTSTP);
        catch_unless_ignored(SIGTSTP, note, SA_RESTART);
    }
    if (atomic_exchange(&has_continued, false) || !is_taken)
        take();
}

// Returns -1 if none comes soon.
static int read_byte(void) {
    unsigned char byte;
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, SEQUENCE_MILLISECONDS) > 0 &&
                   read(STDIN_FILENO, &byte, 1) == 1
               ? byte
               : -1;
}

// ESC [ or ESC O, any numbers, and a last letter; or a number and ~.
static int read_sequence(void) {
    static const struct {
        char letter, digit;
        int key;
    } keys[] = {{'A', 0, OS_KEY_UP},         {'B', 0, OS_KEY_DOWN},  {'C', 0, OS_KEY_RIGHT},
                {'D', 0, OS_KEY_LEFT},       {'H', 0, OS_KEY_HOME},  {'F', 0, OS_KEY_END},
                {'~', '1', OS_KEY_HOME},     {'~', '4', OS_KEY_END}, {'~', '5', OS_KEY_PAGE_UP},
                {'~', '6', OS_KEY_PAGE_DOWN}};
    int byte = read_byte(), digit = 0;
    if (byte != '[' && byte != 'O')
        return OS_KEY_ESCAPE;
    while ((byte = read_byte()) >= ' ' && byte < '@')
        digit = digit ? -1 : byte;
    for (size_t index = 0; index < COUNT_OF(keys); index++)
        if (byte == keys[index].letter && (!keys[index].digit || digit == keys[index].digit))
            return keys[index].key;
    return OS_KEY_NONE;
}

int os_screen_read_key(uint64_t most_microseconds) {
    struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {bell[0], POLLIN, 0}};
    int ready = poll(sources, COUNT_OF(sources),
                     (int)MIN_OF(most_microseconds / 1000 + 1, LONGEST_WAIT_MILLISECONDS));
    char rings[64];
    bool rang = read(bell[0], rings, sizeof rings) > 0;
    follow_job_control();
    if (rang || ready <= 0 || !sources[0].revents)
        return OS_KEY_NONE;
    int byte = read_byte();
    if (byte < 0)
        return sources[0].revents == POLLIN ? OS_KEY_NONE : OS_KEY_HANGUP;
    return byte == ESCAPE ? read_sequence() : byte == '\n' || byte == '\r' ? OS_KEY_ENTER : byte;
}
