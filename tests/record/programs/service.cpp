// A process to attach to. Prints "ready", then follows lines of the form COMMAND WORD and answers
// each with "done". With an argument, it keeps that many blocks and ends.
#include "probe.h"

#include <dlfcn.h>
#include <heaptape/annotate.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>

static char *self;
static void *old_blocks[5];
static void *(*volatile allocate)(size_t) = malloc;

SITE void keep(long count) {
    while (count-- > 0)
        use(malloc(100));
}

// Eight blocks stay. Only malloc has been bound before.
SITE void forms() {
    void *block;
    char text[100] = "";
    memset(text, 1, 99);
    use(calloc(10, 10));
    use(realloc(use(malloc(1)), 100));
    CHECK(posix_memalign(&block, 64, 100) == 0);
    use(allocate(100));
    use(((void *(*)(size_t))dlsym(RTLD_DEFAULT, "malloc"))(100));
    use(strdup(text));
    use(new char[100]);
    use(operator new(100));
    delete[](char *) use(new char[100]);
}

static void load(const char *path, int mode) {
    void *library = dlopen(path, mode);
    CHECK(library);
    ((void (*)())dlsym(library, "entry"))();
    CHECK(dlclose(library) == 0);
}

static void start_child(const char *way) {
    char *arguments[] = {self, (char *)"3", NULL}, line[4200];
    pid_t child = 0;
    snprintf(line, sizeof line, "%s 3", self);
    if (is(way, "system")) {
        CHECK(system(line) == 0);
        return;
    }
    if (is(way, "spawn"))
        CHECK(posix_spawn(&child, self, NULL, NULL, arguments, environ) == 0);
    else if (is(way, "self") || (child = fork()) == 0) {
        if (!is(way, "fork"))
            execv(self, arguments);
        keep(3);
        _exit(0);
    }
    await_success(child);
}

static void forbid(unsigned number) {
    sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                           BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    sock_fprog filter = {4, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void await_line(int) {
    char letter;
    CHECK(write(1, "inside\n", 7) == 7 && read(0, &letter, 1) == 1);
}

static void answer() {
    CHECK(write(1, "done\n", 5) == 5);
}

static void *serve(void *) {
    char line[4200], command[16], word[4096];
    for (; fgets(line, sizeof line, stdin); answer()) {
        CHECK(sscanf(line, "%15s %4095s", command, word) == 2);
        pthread_t thread;
        if (is(command, "keep"))
            keep(atol(word));
        else if (is(command, "forms"))
            forms();
        else if (is(command, "release"))
            for (void *block : old_blocks)
                free(block);
        else if (is(command, "load"))
            load(word, RTLD_LAZY);
        else if (is(command, "deep"))
            load(word, RTLD_NOW | RTLD_DEEPBIND);
        else if (is(command, "flood"))
            CHECK(write(1, calloc(atol(word), 1), atol(word)) == atol(word));
        else if (is(command, "mark"))
            heaptape_mark(word);
        else if (is(command, "child"))
            start_child(word);
        else if (is(command, "forbid"))
            forbid(atoi(word));
        else if (is(command, "strict"))
            CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
        else if (is(command, "handler") && signal(SIGUSR1, await_line) != SIG_ERR)
            raise(SIGUSR1);
        else if (is(command, "callback"))
            dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return await_line(0), 1; }, NULL);
        else if (is(command, "thread") && pthread_create(&thread, NULL, serve, NULL) == 0) {
            answer();
            pthread_exit(NULL);
        }
    }
    CHECK(!ferror(stdin));
    exit(0);
}

int main(int count, char **arguments) {
    self = arguments[0];
    if (count > 1) {
        keep(atol(arguments[1]));
        return 0;
    }
    for (void *&block : old_blocks)
        block = malloc(100);
    dprintf(1, "ready\n");
    serve(NULL);
}
