#include "kernel/tracker.h"

#include "kernel/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_PASSES = 4 // over the threads, for those that started before their parents had a tap
};

typedef struct {
    char name[32];
    char state; // as ps shows it; 0 if there is no such thread
} Status;

// The line is as in "4121 (name) S ...".
static Status read_status(uint32_t pid, uint32_t tid) {
    char text[128];
    Status status = {"", 0};
    proc_read(AT_FDCWD, text, sizeof text, "/proc/%u/task/%u/stat", pid, tid);
    const char *start = strchr(text, '('), *end = strrchr(text, ')');
    if (start && end && end > start && end[1] && !strchr("ZX", end[2])) {
        snprintf(status.name, sizeof status.name, "%.*s", (int)(end - start - 1), start + 1);
        status.state = end[2];
    }
    return status;
}

// A line is as in "400000-401000 r-xp 00001000 fe:00 1234   /path".
static void read_code(Tracker *tracker, const Task *task) {
    char *path = memory_format("/proc/%u/maps", task->tid), *line = NULL;
    FILE *maps = fopen(path, "re");
    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        char *next;
        CodeMapping mapping = {.pid = task->tid, .start = strtoull(line, &next, 16)};
        mapping.end = strtoull(next + 1, &next, 16);
        if (strlen(next) < 6 || next[3] != 'x' || (int64_t)mapping.start < 0)
            continue;
        mapping.offset = strtoull(next + 5, &next, 16);
        mapping.inode = strtoull(next + 1 + strcspn(next + 1, " "), &next, 10);
        next[strcspn(next, "\n")] = '\0';
        mapping.path = next + strspn(next, " ");
        tasks_map(tracker, task, &mapping, tracker->batch.horizon);
    }
    if (maps)
        fclose(maps);
    free(line);
    free(path);
}

static Task *add_thread(Tracker *tracker, uint32_t pid, uint32_t tid, uint32_t tap, uint64_t time) {
    Status status = read_status(pid, tid);
    if (status.state == 0)
        return NULL;
    Task *other = tasks_find_of(tracker, pid);
    KernelEvent start = {
        .kind = KERNEL_ADOPT, .pid = pid, .tid = tid, .time = time, .name = status.name};
    Task *task = other ? tasks_add(tracker, tid, other->image, status.name)
                       : tasks_start_image(tracker, start, 0);
    task->tap = tap;
    if (!other)
        read_code(tracker, task);
    if (status.state != 'R' && tracker->options->blocked)
        waits_begin(tracker, task, time);
    return task;
}

// Returns how many are new, or -1 and sets errno.
static int add_threads(Tracker *tracker, uint32_t pid) {
    char *path = memory_format("/proc/%u/task", pid);
    DIR *listing = opendir(path);
    free(path);
    int count = 0, cause = 0;
    for (const struct dirent *entry; listing && cause == 0 && (entry = readdir(listing));) {
        uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (tid == 0 || tasks_find(tracker, tid))
            continue;
        uint32_t tap = taps_open(&tracker->taps, (int)tid, false);
        if (tap == 0)
            cause = errno == ESRCH ? 0 : errno;
        else
            count += add_thread(tracker, pid, tid, tap, tracker_now(tracker)) != NULL;
    }
    if (listing)
        closedir(listing);
    errno = cause;
    return cause == 0 ? count : -1;
}

bool adopt_process(Tracker *tracker, uint32_t pid, Error *error) {
    if (tasks_find_of(tracker, pid))
        return true;
    taps_close_idle(&tracker->taps);
    int added = 1;
    for (int pass = 0; pass < MOST_PASSES && added > 0; pass++)
        added = add_threads(tracker, pid);
    if (added >= 0)
        return true;
    return error_set(error, "cannot follow the threads of %u: %s.", pid,
                     errno == EMFILE
                         ? "each needs descriptors for every processor. Raise 'ulimit -Hn'"
                     : errno == EACCES || errno == EPERM
                         ? "it belongs to another user, or is not dumpable. Run as root"
                         : strerror(errno));
}

Task *adopt_stray(Tracker *tracker, const PerfRecord *record) {
    if (!tracker->options->follow_children && record->pid != tracker->launched &&
        !tasks_find_of(tracker, record->pid))
        return NULL;
    Task *task = add_thread(tracker, record->pid, record->tid,
                            map_get(&tracker->taps.tap_by_id, record->id), record->time);
    if (task)
        task->wait.start = 0; // what /proc says is of a later moment
    return task;
}

void adopt_again(Tracker *tracker) {
    Map done = {0};
    for (size_t index = tracker->tasks.count; index-- > 0;) {
        Task *task = tracker->tasks.items[index];
        if (read_status(task->image->pid, task->tid).state == 0) {
            tasks_remove(tracker, task, tracker->batch.horizon);
        } else if (!map_get(&done, task->image->number)) {
            map_set(&done, task->image->number, 1);
            read_code(tracker, task);
        }
    }
    map_free(&done);
}
