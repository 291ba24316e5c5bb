// launch WAY kept|cleared PROGRAM: keeps a block, then starts PROGRAM in that way.
#include "probe.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>

SITE void before_launch(void) {
    use(malloc(77));
}

static void replace_self(const char *way, char *program) {
    char *arguments[] = {program, NULL};
    if (is(way, "execve"))
        execve(program, arguments, environ);
    if (is(way, "execv"))
        execv(program, arguments);
    if (is(way, "execvp"))
        execvp(program, arguments);
    if (is(way, "execvpe"))
        execvpe(program, arguments, environ);
    if (is(way, "execl"))
        execl(program, program, NULL);
    if (is(way, "execle"))
        execle(program, program, NULL, environ);
    if (is(way, "execlp"))
        execlp(program, program, NULL);
    if (is(way, "fexecve"))
        fexecve(open(program, O_RDONLY | O_CLOEXEC), arguments, environ ? environ : arguments + 1);
    if (is(way, "syscall"))
        syscall(SYS_execve, program, arguments, environ);
}

static void start_child(const char *way, char *program) {
    char *arguments[] = {program, NULL};
    pid_t child = -1;
    if (is(way, "posix_spawn"))
        CHECK(posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0);
    else if (is(way, "posix_spawnp"))
        CHECK(posix_spawnp(&child, program, NULL, NULL, arguments, environ) == 0);
    else if ((child = is(way, "vfork") ? vfork() : fork()) == 0)
        _exit(execv(program, arguments));
    await_success(child);
}

static void fail_to_launch(char *missing) {
    pid_t child;
    char *arguments[] = {missing, NULL};
    CHECK(execv(missing, arguments) == -1 && errno == ENOENT);
    CHECK(execvp(missing, arguments) == -1 && errno == ENOENT);
    CHECK(execv(use((void *)8), arguments) == -1 && errno == EFAULT);
    CHECK(posix_spawn(&child, missing, NULL, NULL, arguments, environ) == ENOENT);
    before_launch();
}

int main(int count, char **arguments) {
    CHECK(count == 4);
    char *way = arguments[1], *program = arguments[3];
    before_launch();
    if (is(arguments[2], "cleared"))
        clearenv();
    replace_self(way, program);
    if (is(way, "fail")) {
        fail_to_launch(program);
    } else if (is(way, "system")) {
        CHECK(system(program) == 0);
    } else if (is(way, "popen")) {
        FILE *output = popen(program, "r");
        for (int letter; (letter = getc(output)) != EOF;)
            putchar(letter);
        CHECK(pclose(output) == 0);
    } else {
        CHECK(strstr(way, "fork") || strstr(way, "spawn"));
        start_child(way, program);
    }
}
