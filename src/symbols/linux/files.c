#include "base/memory.h"
#include "os/path.h"
#include "symbols/system.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

const char SYSTEM_SEPARATOR = '/';

bool system_path_is_local(const char *path) {
    return path[0] == '/' && path[1] != '/' && path[1] != '\\';
}

char *system_variable(const char *name) {
    const char *value = getenv(name);
    return value ? memory_copy_text(value) : NULL;
}

char *system_cache_folder(void) {
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (caches && *caches == '/')
        return memory_format("%s/heaptape/symbols", caches);
    return home && *home ? memory_format("%s/.cache/heaptape/symbols", home) : NULL;
}

typedef struct {
    const char *folder, *name;
    char *path;
} Sought;

static void compare_name(void *context, const char *name) {
    Sought *sought = context;
    if (strcasecmp(name, sought->name) != 0)
        return;
    free(sought->path);
    sought->path = memory_format("%s/%s", sought->folder, name);
}

char *system_path_find(const char *folder, const char *name) {
    Sought sought = {folder, name, memory_format("%s/%s", folder, name)};
    if (access(sought.path, F_OK) != 0)
        os_path_list(folder, compare_name, &sought);
    return sought.path;
}

void system_folder_make(const char *path) {
    mkdir(path, 0777);
}

int system_descriptor_copy(int descriptor) {
    return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}
