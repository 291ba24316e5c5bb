#include "os/draft.h"

#include "base/memory.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU};
static const char *volatile doomed; // the name that a signal must remove

const char *os_scratch_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

bool os_scratch_open(int *writer, int *reader) {
    char *path = memory_format("%s/heaptape-XXXXXX", os_scratch_folder());
    *writer = mkostemp(path, O_CLOEXEC);
    if (*writer >= 0)
        unlink(path);
    free(path);
    *reader = *writer < 0 ? -1 : fcntl(*writer, F_DUPFD_CLOEXEC, 0);
    if (*writer >= 0 && *reader < 0)
        close(*writer);
    return *reader >= 0;
}

void os_draft_abandon(void) {
    const char *name = doomed;
    if (name)
        unlink(name);
}

static void abandon_and_die(int number) {
    os_draft_abandon();
    raise(number);
}

static void catch_fatal_signals(void) {
    struct sigaction action = {.sa_handler = abandon_and_die, .sa_flags = SA_RESETHAND}, old;
    for (size_t index = 0; index < COUNT_OF(fatal_signals); index++)
        if (sigaction(fatal_signals[index], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal_signals[index], &action, NULL);
    // A limit on file size then fails the write, like a full disk.
    signal(SIGXFSZ, SIG_IGN);
}

static char *beside(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    return memory_format("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

// The name is doomed before it exists, so no signal comes too early.
static void choose_temporary(OsDraft *draft) {
    char name[64];
    snprintf(name, sizeof name, "heaptape-%d-%" PRIx64 ".partial", (int)getpid(),
             os_calendar_time());
    doomed = draft->temporary = beside(draft->target, name);
}

static void forget(OsDraft *draft) {
    int cause = errno;
    doomed = NULL;
    free(draft->target);
    free(draft->temporary);
    *draft = (OsDraft){.descriptor = -1};
    errno = cause;
}

// Not even SIGKILL leaves such a file behind. Only /proc can give it a name later.
static int open_nameless(const char *target) {
    if (access("/proc/self/fd", X_OK) != 0)
        return -1;
    char *folder = beside(target, ".");
    int descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    free(folder);
    return descriptor;
}

static bool fail(int cause) {
    errno = cause;
    return false;
}

static bool begin_in_place(OsDraft *draft, const char *path, unsigned flags) {
    if (flags & OS_DRAFT_NAMED)
        return fail(ESPIPE);
    draft->descriptor = path ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY)
                             : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return draft->descriptor >= 0;
}

bool os_draft_begin(OsDraft *draft, const char *path, unsigned flags) {
    *draft = (OsDraft){.descriptor = -1, .replace = flags & OS_DRAFT_REPLACE};
    if (strcmp(path, "-") == 0)
        return begin_in_place(draft, NULL, flags);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return false;
    // /dev/stdout leads to the file behind a redirection, which may hold earlier output.
    struct stat output;
    if (exists && strncmp(path, "/dev/", 5) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
        output.st_dev == old.st_dev && output.st_ino == old.st_ino)
        return begin_in_place(draft, NULL, flags);
    if (exists && S_ISDIR(old.st_mode))
        return fail(EISDIR);
    if (exists && (S_ISCHR(old.st_mode) || S_ISFIFO(old.st_mode)))
        return begin_in_place(draft, path, flags);
    if (exists && !S_ISREG(old.st_mode))
        return fail(ENOTSUP);
    if (!draft->replace && lstat(path, &old) == 0)
        return fail(EEXIST);
    // A symbolic link stays one: the file behind it is replaced.
    draft->target = exists ? realpath(path, NULL) : memory_copy_text(path);
    if (!draft->target)
        return false;
    catch_fatal_signals();
    if (!(flags & OS_DRAFT_NAMED))
        draft->descriptor = open_nameless(draft->target);
    if (draft->descriptor < 0) {
        choose_temporary(draft);
        draft->descriptor = os_file_create(draft->temporary);
    }
    if (draft->descriptor < 0)
        forget(draft);
    return draft->descriptor >= 0;
}

static bool give_name(int descriptor, const char *name) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return linkat(AT_FDCWD, path, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool publish(OsDraft *draft) {
    if (fsync(draft->descriptor) != 0 && errno != EINVAL)
        return false;
    if (!draft->temporary) {
        if (!draft->replace)
            return give_name(draft->descriptor, draft->target);
        choose_temporary(draft);
        if (!give_name(draft->descriptor, draft->temporary))
            return false;
    }
    if (draft->replace)
        return rename(draft->temporary, draft->target) == 0;
    return os_file_rename(draft->temporary, draft->target);
}

bool os_draft_end(OsDraft *draft, bool keep) {
    bool sound = !keep || !draft->target || publish(draft);
    int cause = errno;
    close(draft->descriptor);
    os_draft_abandon();
    errno = cause;
    forget(draft);
    return sound;
}
