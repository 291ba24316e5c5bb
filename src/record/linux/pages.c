// Uses pagemap, which holds the process's lock for 512 pages at a time. smaps would hold it for a
// whole mapping, and cannot tell apart the mappings that the kernel has joined.
#include "record/pages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    ENTRIES_AT_ONCE = 512,
    BIT_EXCLUSIVE = 56,
    BIT_BACKED = 61,
    BIT_PRESENT = 63,
    GLIBC_ARENA = 64 << 20,
    MOST_RELOCATED = 16 << 20 // bytes of a file that were written to and then made read-only
};

// Reads lines like "Cached:  120 kB". Returns how many of the names it found.
static size_t read_sizes(const char *path, const char *const *names, uint64_t *sizes,
                         size_t count) {
    FILE *file = fopen(path, "re");
    size_t found = 0;
    for (char line[256]; file && found < count && fgets(line, sizeof line, file);) {
        for (size_t index = 0; index < count; index++) {
            size_t length = strlen(names[index]);
            if (strncmp(line, names[index], length) == 0) {
                sizes[index] = strtoull(line + length, NULL, 10) * 1024;
                found++;
            }
        }
    }
    if (file)
        fclose(file);
    return found;
}

bool pages_totals(uint32_t pid, PagesTotals *totals) {
    static const char *const names[] = {"RssAnon:", "RssFile:", "RssShmem:", "VmSwap:"};
    uint64_t sizes[COUNT_OF(names)] = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/status", pid);
    size_t found = read_sizes(path, names, sizes, COUNT_OF(names));
    *totals = (PagesTotals){sizes[0], sizes[1], sizes[2], sizes[3]};
    return found == COUNT_OF(names);
}

bool pages_of_machine(TapeMachine *machine) {
    static const char *const names[] = {
        "MemTotal:", "MemAvailable:", "MemFree:", "Cached:", "Buffers:", "SReclaimable:"};
    uint64_t sizes[COUNT_OF(names)] = {0};
    read_sizes("/proc/meminfo", names, sizes, COUNT_OF(names));
    machine->total = sizes[0];
    machine->available = sizes[1];
    machine->free = sizes[2];
    machine->cached = sizes[3] + sizes[4] + sizes[5];
    return machine->total != 0;
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// glibc aligns a thread's arena to its size, and leaves the unused end inaccessible.
static void recognise_arena(Pages *pages, uint64_t start, uint64_t end) {
    PagesArea *last = pages->areas.count ? &pages->areas.items[pages->areas.count - 1] : NULL;
    if (last && last->kind == PAGES_ANONYMOUS && last->end == start &&
        last->start % GLIBC_ARENA == 0 && start % GLIBC_ARENA != 0 &&
        end / GLIBC_ARENA > start / GLIBC_ARENA)
        last->kind = PAGES_HEAP;
}

// A line is "start-end rwxp offset device inode name".
static void add_area(Pages *pages, char *line) {
    PagesArea area = {.start = strtoull(line, &line, 16)};
    area.end = strtoull(line + (*line != '\0'), &line, 16);
    if (strlen(line) < 5 || area.end <= area.start ||
        (pages->areas.count > 0 && area.start < pages->areas.items[pages->areas.count - 1].end))
        return;
    const char *access = line + 1, *name = access;
    for (int field = 0; field < 4; field++) {
        name += strcspn(name, " \n");
        name += strspn(name, " \n");
    }
    bool wanted = access[3] == 'p';
    if (starts_with(access, "---")) {
        recognise_arena(pages, area.start, area.end);
        wanted = false;
    } else if (starts_with(name, "/memfd:heaptape ")) {
        area.kind = PAGES_RECORDER;
        wanted = true;
    } else if (starts_with(name, "[heap]")) {
        area.kind = PAGES_HEAP;
    } else if (starts_with(name, "[stack")) {
        area.kind = PAGES_STACK;
    } else if (starts_with(name, "[v") || starts_with(name, "/anon_hugepage")) {
        wanted = false; // the kernel's own, and reserved huge pages, are in no resident size
    } else if (*name == '/' && !starts_with(name, "/dev/zero")) {
        area.kind = PAGES_FILE;
        wanted &= access[1] == 'w' || (access[2] != 'x' && area.end - area.start <= MOST_RELOCATED);
    }
    if (wanted)
        ARRAY_PUSH(pages->areas, area);
}

bool pages_open(Pages *pages, uint32_t pid) {
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/pagemap", pid);
    *pages = (Pages){.page_size = (uint64_t)sysconf(_SC_PAGESIZE),
                     .descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/maps", pid);
    FILE *maps = pages->descriptor >= 0 ? fopen(path, "re") : NULL;
    if (!maps) {
        pages_close(pages);
        return false;
    }
    for (size_t room = 0; getline(&line, &room, maps) > 0;)
        add_area(pages, line);
    free(line);
    fclose(maps);
    return true;
}

void pages_close(Pages *pages) {
    if (pages->descriptor >= 0)
        close(pages->descriptor);
    free(pages->areas.items);
}

bool pages_count(const Pages *pages, uint64_t start, uint64_t end, PagesCount *count) {
    const uint64_t size = pages->page_size;
    uint64_t entries[ENTRIES_AT_ONCE];
    while (start < end) {
        uint64_t page = start / size;
        size_t wanted = (size_t)MIN_OF((end - 1) / size + 1 - page, ENTRIES_AT_ONCE);
        if (pread(pages->descriptor, entries, wanted * sizeof *entries,
                  (off_t)(page * sizeof *entries)) != (ssize_t)(wanted * sizeof *entries))
            return false;
        for (size_t index = 0; index < wanted; index++) {
            uint64_t entry = entries[index], next = MIN_OF((page + index + 1) * size, end);
            if (entry >> BIT_PRESENT & 1)
                *(entry >> BIT_BACKED & 1      ? &count->backed
                  : entry >> BIT_EXCLUSIVE & 1 ? &count->own
                                               : &count->common) += next - start;
            start = next;
        }
    }
    return true;
}
