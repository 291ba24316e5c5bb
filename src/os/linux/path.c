#include "os/path.h"
#include "base/memory.h"
#include "os/os.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

OsPathKind os_path_kind(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return OS_PATH_MISSING;
    if (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))
        return OS_PATH_STREAM;
    return S_ISREG(status.st_mode)   ? OS_PATH_FILE
           : S_ISDIR(status.st_mode) ? OS_PATH_FOLDER
                                     : OS_PATH_OTHER;
}

char *os_path_resolve(const char *path) {
    return realpath(path, NULL);
}

bool os_path_is_under(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (length == 1 || path[length] == '/');
}

int os_path_open_stream(const char *path) {
    return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
}

FILE *os_path_read(const char *path) {
    return fopen(path, "re");
}

bool os_path_remove(const char *path) {
    return unlink(path) == 0;
}

void os_path_list(const char *folder, void (*visit)(void *context, const char *name),
                  void *context) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        visit(context, entry->d_name);
    closedir(listing);
}

char *os_path_absolute(const char *path) {
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    char *whole =
        folder ? memory_format("%s/%s", folder[1] ? folder : "", path) : memory_copy_text(path);
    free(folder);
    return whole;
}
