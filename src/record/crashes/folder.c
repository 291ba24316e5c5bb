#include "record/crashes/folder.h"

#include "base/text.h"
#include "dump/dump.h"
#include "os/os.h"
#include "os/path.h"
#include "symbols/system.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define PREFIX "heaptape-crash."
#define TIME_SHAPE "00000000-000000.000000."

enum {
    LONGEST_NAME = 64
};

typedef ARRAY_OF(char *) Names;

static bool takes_files(const char *folder) {
    char *probe = memory_format("%s/" PREFIX "%u.partial", folder, os_process_id());
    int descriptor = os_file_create(probe), cause = errno;
    if (descriptor >= 0) {
        os_file_close(descriptor);
        os_path_remove(probe);
    }
    free(probe);
    errno = cause;
    return descriptor >= 0;
}

char *folder_prepare(const char *wanted, const char *tape, Error *error) {
    char *path = wanted ? memory_copy_text(wanted)
                 : tape ? memory_format("%.*s.", (int)(text_base_name(tape) - tape), tape)
                        : memory_copy_text(".");
    system_folder_make(path);
    char *folder = takes_files(path) ? os_path_resolve(path) : NULL;
    if (!folder)
        error_set(error, "cannot write dumps in %s: %s. Name another folder: --dump-on-crash=DIR.",
                  path, strerror(errno));
    free(path);
    return folder;
}

char *folder_name_dump(const char *folder, const char *program, uint32_t pid) {
    char name[LONGEST_NAME + 1], date[32] = "";
    snprintf(name, sizeof name, "%s", program);
    for (char *next = name; *next; next++)
        *next = isalnum((unsigned char)*next) || strchr("+-.", *next) ? *next : '_';
    uint64_t now = os_calendar_time();
    const struct tm *parts = gmtime(&(time_t){(time_t)(now / 1000000)});
    if (parts)
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", parts);
    return memory_format("%s%c" PREFIX "%s.%06u.%s.%u%s", folder, SYSTEM_SEPARATOR, date,
                         (unsigned)(now % 1000000), name, pid, DUMP_EXTENSION);
}

static bool is_dump(const char *name) {
    static const char shape[] = PREFIX TIME_SHAPE;
    for (size_t index = 0; shape[index]; index++)
        if (shape[index] == '0' ? !isdigit((unsigned char)name[index])
                                : name[index] != shape[index])
            return false;
    return strcmp(strrchr(name, '.'), DUMP_EXTENSION) == 0;
}

static void consider(void *context, const char *name) {
    if (is_dump(name))
        ARRAY_PUSH(*(Names *)context, memory_copy_text(name));
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void folder_prune(const char *folder, uint64_t keep) {
    Names names = {0};
    if (keep > 0)
        os_path_list(folder, consider, &names);
    if (names.count > 0)
        qsort(names.items, names.count, sizeof(char *), compare_names);
    for (size_t index = 0; index < names.count; index++) {
        char *path = memory_format("%s/%s", folder, names.items[index]);
        if (names.count - index > keep)
            os_path_remove(path);
        free(path);
        free(names.items[index]);
    }
    free(names.items);
}
