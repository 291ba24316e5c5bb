#include "record/saving/series.h"

#include "base/text.h"
#include "os/os.h"
#include "os/path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define EXTENSION ".tape"

void series_init(Series *series, const char *output, uint64_t keep) {
    OsPathKind kind = os_path_kind(output);
    bool beside = strncmp(output, "/dev/", 5) != 0 || strncmp(output, "/dev/shm/", 9) == 0;
    beside &= kind == OS_PATH_MISSING || kind == OS_PATH_FILE;
    char *name = beside ? memory_copy_text(output) : memory_format("heaptape.%u", os_process_id());
    size_t length = strlen(name) - MIN_OF(strlen(name), strlen(EXTENSION));
    if (strcmp(name + length, EXTENSION) == 0)
        name[length] = '\0';
    *series = (Series){.stem = os_path_absolute(name), .keep = keep};
    free(name);
}

void series_free(Series *series) {
    for (size_t index = 0; index < series->kept.count; index++)
        free(series->kept.items[index]);
    free(series->kept.items);
    free(series->stem);
    free(series->draft);
}

typedef struct {
    const char *name; // of the stem
    uint64_t highest;
} Search;

static void consider(void *context, const char *entry) {
    Search *search = context;
    size_t length = strlen(search->name);
    if (strncmp(entry, search->name, length) != 0 || entry[length] != '.')
        return;
    const char *digits = entry + length + 1;
    size_t count = strspn(digits, "0123456789");
    if (count >= 4 && count <= 9 && strcmp(digits + count, EXTENSION) == 0)
        search->highest = MAX_OF(search->highest, strtoull(digits, NULL, 10));
}

// So that the order of the names is that of time, also after an earlier recording.
static uint64_t highest_number(const char *stem) {
    Search search = {.name = text_base_name(stem)};
    char *folder = memory_format("%.*s.", (int)(search.name - stem), stem);
    os_path_list(folder, consider, &search);
    free(folder);
    return search.highest;
}

int series_begin(Series *series, Error *error) {
    free(series->draft);
    series->draft = memory_format("%s.%" PRIx64 ".partial", series->stem, os_calendar_time());
    int descriptor = os_file_create(series->draft);
    if (descriptor < 0)
        error_set(error, "cannot create a file beside %s" EXTENSION ": %s.", series->stem,
                  strerror(errno));
    return descriptor;
}

void series_discard(Series *series) {
    os_path_remove(series->draft);
}

static void count_file(Series *series, const char *path) {
    ARRAY_PUSH(series->kept, memory_copy_text(path));
    char **kept = series->kept.items;
    if (series->kept.count <= series->keep)
        return;
    os_path_remove(kept[0]);
    free(kept[0]);
    memmove(kept, kept + 1, --series->kept.count * sizeof *kept);
}

char *series_publish(Series *series, bool counted, Error *error) {
    if (series->last == 0)
        series->last = highest_number(series->stem);
    for (;; series->last++) {
        char *path = memory_format("%s.%04" PRIu64 EXTENSION, series->stem, series->last + 1);
        if (os_file_rename(series->draft, path)) {
            series->last++;
            if (counted && series->keep != 0)
                count_file(series, path);
            return path;
        }
        bool taken = errno == EEXIST;
        error_set(error, "cannot create %s: %s.", path, strerror(errno));
        free(path);
        if (!taken) {
            series_discard(series);
            return NULL;
        }
    }
}
