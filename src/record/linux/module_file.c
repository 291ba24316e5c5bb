#include "record/module_file.h"

#include "os/os.h"
#include "record/linux/descriptors.h"
#include "symbols/module_probe.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void module_file_clean_path(char *path) {
    static const char suffix[] = " (deleted)";
    size_t length = strlen(path), suffix_length = sizeof suffix - 1;
    if (length > suffix_length && strcmp(path + length - suffix_length, suffix) == 0)
        path[length - suffix_length] = '\0';
}

// Takes over `path`.
static void try_file(SymbolSource *source, char *path) {
    uint64_t size;
    int descriptor = source->descriptor < 0 ? os_file_open(path, &size) : -1;
    free(path);
    if (descriptor < 0)
        return;
    struct stat status;
    if (fstat(descriptor, &status) != 0 ||
        !module_probe_has_build_id(descriptor, source->build_id, source->build_id_size)) {
        close(descriptor);
        return;
    }
    source->descriptor = descriptor;
    source->file_size = size;
    source->modified =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
}

static bool same_file(const char *path, const char *other_path) {
    struct stat first, second;
    return stat(path, &first) != 0 || stat(other_path, &second) != 0 ||
           (first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static int open_other_root(uint32_t pid) {
    char *root = memory_format("/proc/%u/root", pid);
    char *mounts = memory_format("/proc/%u/ns/mnt", pid);
    bool ours = same_file(root, "/") && same_file(mounts, "/proc/self/ns/mnt");
    int descriptor = ours ? -1 : open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(root);
    free(mounts);
    return descriptor;
}

void module_file_hold_mounts(HeldMounts *held, uint32_t pid) {
    char *path = memory_format("/proc/%u/ns/mnt", pid);
    struct stat status;
    bool is_new = stat(path, &status) == 0 && !map_get(&held->by_inode, status.st_ino);
    int descriptor = is_new ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    free(path);
    descriptor = descriptors_keep_if_spare(descriptor);
    if (descriptor >= 0) {
        map_set(&held->by_inode, status.st_ino, 1);
        ARRAY_PUSH(held->descriptors, descriptor);
    }
}

void module_file_release_mounts(HeldMounts *held) {
    for (size_t index = 0; index < held->descriptors.count; index++)
        close(held->descriptors.items[index]);
    free(held->descriptors.items);
    map_free(&held->by_inode);
}

void module_file_open(uint32_t pid, const WireModule *module, const char *name,
                      SymbolSource *source) {
    source->descriptor = -1;
    source->root = open_other_root(pid);
    // The links in /proc lead even to a deleted file, but only while the process has not moved on.
    // Without a build id, nothing would tell if it had.
    bool checked = module->build_id_size > 0;
    if (!checked || source->root >= 0)
        try_file(source, memory_format("/proc/%u/root/%s", pid, source->path));
    try_file(source, memory_copy_text(source->path));
    try_file(source, memory_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, module->start,
                                   module->first_mapping_end));
    if (module->flags & WIRE_MODULE_PROGRAM)
        try_file(source, memory_format("/proc/%u/exe", pid));
    static const char own[] = "/proc/self/";
    if (strncmp(name, own, sizeof own - 1) == 0)
        try_file(source, memory_format("/proc/%u/%s", pid, name + sizeof own - 1));
    else if (checked)
        try_file(source, memory_format("/proc/%u/%s/%s", pid, *name == '/' ? "root" : "cwd", name));
    source->descriptor = descriptors_keep_if_spare(source->descriptor);
    source->root = descriptors_keep_if_spare(source->root);
}

bool module_file_pins_mount(int descriptor) {
    struct stat file, root;
    return fstat(descriptor, &file) == 0 && stat("/usr", &root) == 0 && file.st_dev != root.st_dev;
}

bool module_file_needs_wait(const char *path) {
    (void)path;
    return false;
}
