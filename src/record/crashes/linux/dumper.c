// A child does the tracing. If the recorder did, its waits for the command would take the tracer's
// news, and the tracer's would take the command's status.
#include "record/crashes/dumper.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_MEMORY "heaptape has no memory for it."

// All of the request comes from memory that any recorded program can write. It must not lead a
// privileged recorder to another process, or to another word than one in the arena.
static bool waits_in_arena(const DumpRequest *request) {
    char *path = memory_format("/proc/%u/task/%u/maps", request->pid, request->fault.tid);
    FILE *maps = fopen(path, "re"); // the first thread may have ended
    free(path);
    path = memory_format("/proc/%u/maps", request->pid);
    maps = maps ? maps : fopen(path, "re");
    free(path);
    if (!maps)
        return errno == EACCES; // the dump then fails too, with a better message
    bool found = false;
    char *line = NULL, *next;
    for (size_t room = 0; !found && getline(&line, &room, maps) > 0;) {
        uint64_t start = strtoull(line, &next, 16), end = strtoull(next + 1, &next, 16);
        found = request->fault.release >= start && request->fault.release < end &&
                strncmp(next, " rw-s", 5) == 0 &&
                (strstr(next, "/memfd:heaptape") || strstr(next, "/SYSV"));
    }
    free(line);
    fclose(maps);
    return found;
}

static Error *child_error;

static void tell_of_exhaustion(void) {
    error_set(child_error, NO_MEMORY);
    _exit(1);
}

static _Noreturn void run_child(const DumpRequest *request, int descriptor, Error *error) {
    child_error = error;
    memory_on_exhaustion(tell_of_exhaustion);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    _exit(dump_write(request, descriptor, &(DumpOutcome){0}, error) ? 0 : 1);
}

bool dumper_write(const DumpRequest *request, int descriptor, Error *error) {
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV); // which may mean that libdw has run out of memory
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (!waits_in_arena(request))
        return error_set(error, "it has ended, or is out of heaptape's sight.");
    Error *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_set(error, NO_MEMORY);
    pid_t child = fork();
    if (child == 0)
        run_child(request, descriptor, shared);
    int status = -1;
    if (child > 0)
        waitpid(child, &status, 0);
    else
        error_set(shared, "heaptape cannot start a process: %s.", strerror(errno));
    error_set(error, "%s", *shared->message ? shared->message : "its writer was killed.");
    munmap(shared, sizeof *shared);
    return status == 0;
}
