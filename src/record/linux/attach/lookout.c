#include "record/linux/attach/lookout.h"

#include "base/text.h"
#include "os/os.h"
#include "wire/linux/program.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    SHORTEST_INTERVAL = 10000, // microseconds
    IDLE_FACTOR = 20           // keeps looking to 5% of a core, however many processes there are
};

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct Lookout {
    const RecordOptions *options;
    const RecordObserver *observer;
    const Door *door;
    Catcher catcher;
    bool privileged;
    uint64_t next_look; // 0 before the first
    PidList all, known, named;
    // Marked anew at each look, since a mark is lost when the file is replaced.
    ARRAY_OF(char *) files;
};

// Takes over `path`.
static void add_file(Lookout *lookout, char *path) {
    for (size_t index = 0; index < lookout->files.count; index++) {
        if (strcmp(lookout->files.items[index], path) == 0) {
            free(path);
            return;
        }
    }
    ARRAY_PUSH(lookout->files, path);
}

static void add_files_in(Lookout *lookout, const char *folders, const char *name) {
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (length > 0)
            add_file(lookout, memory_format("%.*s/%s", (int)length, folders, name));
    }
}

// Returns whether any file of that name is marked.
static bool add_likely_files(Lookout *lookout, const char *name) {
    if (strchr(name, '/')) {
        add_file(lookout, memory_copy_text(name));
    } else {
        add_files_in(lookout, getenv("PATH"), name);
        add_files_in(lookout, USUAL_PATH ":.", name);
    }
    bool marked = false;
    for (size_t index = 0; index < lookout->files.count; index++)
        if (strcmp(text_base_name(lookout->files.items[index]), text_base_name(name)) == 0)
            marked |= catcher_mark(&lookout->catcher, lookout->files.items[index]);
    return marked;
}

// A file of another name, such as an interpreter, serves other programs too.
static void add_file_of(Lookout *lookout, pid_t pid, const char *name) {
    char link[32], path[PROGRAM_MAX_PATH] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    if (readlink(link, path, sizeof path - 1) > 0 && strcmp(text_base_name(path), name) == 0 &&
        target_has_file(pid, "exe", path) && catcher_mark(&lookout->catcher, path))
        add_file(lookout, memory_copy_text(path));
}

Lookout *lookout_open(const RecordOptions *options, const RecordObserver *observer,
                      const Door *door, const char *agent_path) {
    Lookout *lookout = memory_zeroed(1, sizeof *lookout);
    *lookout = (Lookout){.options = options, .observer = observer, .door = door};
    lookout->privileged = catcher_start(&lookout->catcher, options, door, agent_path);
    return lookout;
}

void lookout_close(Lookout *lookout) {
    catcher_stop(&lookout->catcher);
    for (size_t index = 0; index < lookout->files.count; index++)
        free(lookout->files.items[index]);
    free(lookout->files.items);
    free(lookout->all.items);
    free(lookout->known.items);
    free(lookout->named.items);
    free(lookout);
}

static bool is_chosen(const RecordOptions *options, const char *name) {
    for (size_t index = 0; index < options->name_count; index++)
        if (strcmp(text_base_name(options->names[index]), name) == 0)
            return true;
    return false;
}

Target lookout_first(const RecordOptions *options) {
    Target first = {.pid = getpid()};
    snprintf(first.name, sizeof first.name, "%s", text_base_name(options->names[0]));
    PidList all = {0};
    target_list("/proc", &all);
    for (size_t index = 0; index < all.count && first.pid == getpid(); index++) {
        Target target = {.pid = all.items[index]};
        target_read_name(target.pid, target.name);
        if (is_chosen(options, target.name))
            first = target;
    }
    free(all.items);
    return first;
}

static void consider(Lookout *lookout, pid_t pid, PidList *found) {
    char name[64];
    target_read_name(pid, name);
    if (!is_chosen(lookout->options, name) || pid == getpid() || pid == lookout->catcher.pid)
        return;
    if (!target_is_listed(&lookout->known, pid)) {
        if (lookout->catcher.pid > 0 && target_status(pid, "TracerPid") == lookout->catcher.pid)
            return;
        add_file_of(lookout, pid, name);
        if (!door_has_let_in(lookout->door, pid))
            ARRAY_PUSH(*found, pid);
    }
    ARRAY_PUSH(lookout->named, pid);
}

static const char *prospects(const Lookout *lookout, bool marked) {
    if (!lookout->privileged)
        return "New processes are attached to once they are seen, and miss their first "
               "allocations. To avoid that, run as root with CAP_SYS_ADMIN, on Linux 6.8 or later.";
    if (!marked)
        return "Its file is not known, so the next process is attached to once it is seen, and "
               "misses its first allocations. Give its path to avoid that.";
    return lookout->catcher.certain
               ? "New processes are recorded from their first allocation."
               : "Before Linux 6.8, some new processes miss their first allocations.";
}

static void begin_catching(Lookout *lookout) {
    for (size_t index = 0; index < lookout->options->name_count; index++) {
        const char *name = lookout->options->names[index];
        char *news = memory_format("watching for %s. %s", text_base_name(name),
                                   prospects(lookout, add_likely_files(lookout, name)));
        lookout->observer->say(news);
        free(news);
    }
}

void lookout_look(Lookout *lookout, PidList *found) {
    catcher_tend(&lookout->catcher);
    uint64_t start = os_monotonic_time();
    if (start < lookout->next_look)
        return;
    for (size_t index = 0; index < lookout->files.count; index++)
        catcher_mark(&lookout->catcher, lookout->files.items[index]);
    target_list("/proc", &lookout->all);
    lookout->named.count = 0;
    for (size_t index = 0; index < lookout->all.count; index++)
        consider(lookout, lookout->all.items[index], found);
    PidList spare = lookout->known;
    lookout->known = lookout->named;
    lookout->named = spare;
    uint64_t end = os_monotonic_time();
    if (lookout->next_look == 0)
        begin_catching(lookout);
    lookout->next_look = end + MAX_OF(SHORTEST_INTERVAL, IDLE_FACTOR * (end - start));
}
