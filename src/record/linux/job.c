#include "record/linux/job.h"

#include "record/linux/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SETTLING_MICROSECONDS = 10000 // a signal to a group reaches its members one by one
};

void job_open(Job *job) {
    *job = (Job){getpgrp() == getpid() ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1, 0};
}

static void lend_terminal(Job *job, pid_t command) {
    if (job->terminal < 0 || getpgid(command) != command || tcgetpgrp(job->terminal) != getpgrp() ||
        tcsetpgrp(job->terminal, command) != 0)
        return;
    job->lent_to = command;
    killpg(command, SIGCONT); // a member may have been stopped for touching the terminal
}

// Returns the signal, or 0. SIGSTOP comes from a debugger or a person, who means the command alone.
static int terminal_stop(pid_t command) {
    siginfo_t news = {0};
    if (waitid(P_PID, (id_t)command, &news, WSTOPPED | WNOHANG | WNOWAIT) != 0 || news.si_pid == 0)
        return 0;
    return news.si_code == CLD_STOPPED && news.si_status != SIGSTOP ? news.si_status : 0;
}

void job_follow(Job *job, pid_t command) {
    lend_terminal(job, command);
    if (terminal_stop(command) == 0)
        return;
    usleep(SETTLING_MICROSECONDS);
    int number = terminal_stop(command);
    if (number == 0)
        return;
    signals_stop(number, command);
    lend_terminal(job, command);
    if (terminal_stop(command) != 0)
        kill(getpgid(command) == command ? -command : command, SIGCONT);
}

void job_close(Job *job) {
    if (job->terminal < 0)
        return;
    if (job->lent_to != 0 && tcgetpgrp(job->terminal) == job->lent_to)
        tcsetpgrp(job->terminal, getpgrp());
    close(job->terminal);
    job->terminal = -1;
}
