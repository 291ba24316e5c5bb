#include "symbols/elf/places.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

char *places_folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? memory_format("%.*s", (int)(slash - path), path) : memory_copy_text(".");
}

Places places_make(const SymbolSource *source, const SymbolSearch *search) {
    Places places = {
        .path = memory_copy_text(source->path),
        .folder = places_folder_of(source->path),
        .root = source->root < 0 ? -1 : fcntl(source->root, F_DUPFD_CLOEXEC, 0),
    };
    const char *slash = strrchr(places.path, '/');
    places.name = slash ? slash + 1 : places.path;
    for (size_t index = 0; index < search->directory_count; index++)
        ARRAY_PUSH(places.directories, memory_copy_text(search->directories[index]));
    return places;
}

void places_free(Places *places) {
    if (places->root >= 0)
        close(places->root);
    for (size_t index = 0; index < places->directories.count; index++)
        free(places->directories.items[index]);
    free(places->directories.items);
    free(places->path);
    free(places->folder);
}

static int open_under(int root, const char *path, int flags) {
    if (root < 0)
        return open(path, flags | O_CLOEXEC);
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int descriptor = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (descriptor >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
        return descriptor;
    // Without openat2 an absolute link leads out of the root, to a file that the hunt will check.
    return openat(root, path + strspn(path, "/"), flags | O_CLOEXEC);
}

// Merely opening a device or a FIFO has effects, so the kind is checked first.
static int open_regular(int root, const char *path) {
    int handle = open_under(root, path, O_PATH);
    if (handle < 0)
        return -1;
    struct stat status;
    bool regular = fstat(handle, &status) == 0 && S_ISREG(status.st_mode);
    close(handle);
    return regular ? open_under(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
}

void hunt_offer(Hunt *hunt, ElfFile *file) {
    if (file && !hunt->found && hunt->accepts(file, hunt->context))
        hunt->found = file;
    else
        elf_file_close(file);
}

static void try_under(Hunt *hunt, int root, const char *path) {
    if (!hunt->found)
        hunt_offer(hunt, elf_file_adopt(open_regular(root, path), path));
}

void hunt_path(Hunt *hunt, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return;
    if (hunt->places->root >= 0)
        try_under(hunt, hunt->places->root, path);
    try_under(hunt, -1, path);
}

void hunt_directories(Hunt *hunt, const char *format, ...) {
    char tail[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(tail, sizeof tail, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        return;
    for (size_t index = 0; index < hunt->places->directories.count; index++) {
        char *path = memory_format("%s/%s", hunt->places->directories.items[index], tail);
        try_under(hunt, -1, path);
        free(path);
    }
}
