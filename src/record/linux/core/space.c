#include "record/linux/core/space.h"

#include "base/sorted.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    PAGES_AT_ONCE = 4096
};

static int open_in_proc(pid_t thread, const char *file) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", thread, file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

// START-END PERMISSIONS OFFSET DEVICE INODE NAME
static void add_region(Space *space, char *line) {
    SpaceRegion region = {.start = strtoull(line, &line, 16)};
    region.end = strtoull(line + 1, &line, 16);
    region.permissions =
        (line[1] == 'r' ? PF_R : 0) | (line[2] == 'w' ? PF_W : 0) | (line[3] == 'x' ? PF_X : 0);
    region.is_shared = line[4] == 's';
    region.offset = strtoull(line + 5, &line, 16);
    strtoull(line + 1 + strcspn(line + 1, " "), &line, 10);
    line += strspn(line, " ");
    region.is_file = *line == '/';
    region.name = memory_format("%.*s", (int)strcspn(line, "\n"), line);
    ARRAY_PUSH(space->regions, region);
}

static void add_detail(SpaceRegion *region, const char *line) {
    static const char *const own[] = {"Anonymous:", "Swap:", "Private_Hugetlb:", "Shared_Hugetlb:"};
    for (size_t index = 0; index < COUNT_OF(own); index++)
        if (strncmp(line, own[index], strlen(own[index])) == 0)
            region->has_own_pages |= strtoull(line + strlen(own[index]), NULL, 10) > 0;
    if (strncmp(line, "VmFlags:", 8) == 0)
        region->is_excluded = strstr(line, " dd") || strstr(line, " io") || strstr(line, " pf");
}

static void read_regions(Space *space) {
    int descriptor = open_in_proc(space->thread, "smaps");
    FILE *list = descriptor >= 0 ? fdopen(descriptor, "r") : NULL;
    char *line = NULL;
    for (size_t room = 0; list && getline(&line, &room, list) > 0;) {
        if (strchr("0123456789abcdef", line[0]))
            add_region(space, line);
        else if (space->regions.count > 0)
            add_detail(&space->regions.items[space->regions.count - 1], line);
    }
    free(line);
    if (list)
        fclose(list);
}

bool space_open(Space *space, pid_t thread) {
    *space = (Space){.thread = thread,
                     .memory = open_in_proc(thread, "mem"),
                     .pages = open_in_proc(thread, "pagemap")};
    space->fact_count = target_read(thread, "auxv", (char *)space->facts, sizeof space->facts) /
                        sizeof(Elf64_auxv_t);
    read_regions(space);
    return space->memory >= 0 && space->regions.count > 0;
}

void space_close(Space *space) {
    if (space->memory >= 0)
        close(space->memory);
    if (space->pages >= 0)
        close(space->pages);
    for (size_t index = 0; index < space->regions.count; index++)
        free(space->regions.items[index].name);
    free(space->regions.items);
    free(space->segments.items);
}

bool space_read(const Space *space, uint64_t address, void *bytes, size_t size) {
    return pread(space->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

void space_find_pages(const Space *space, uint64_t start, size_t count, bool *used) {
    uint64_t entries[PAGES_AT_ONCE];
    for (size_t done = 0; done < count; done += PAGES_AT_ONCE) {
        size_t part = MIN_OF(count - done, PAGES_AT_ONCE);
        off_t place = (off_t)((start / SPACE_PAGE + done) * sizeof *entries);
        bool known = pread(space->pages, entries, part * sizeof *entries, place) ==
                     (ssize_t)(part * sizeof *entries);
        for (size_t index = 0; index < part; index++)
            used[done + index] = !known || entries[index] >> 62 != 0;
    }
}

const SpaceRegion *space_region_from(const Space *space, uint64_t address) {
    size_t low = SORTED_COUNT_UP_TO(space->regions, end, address);
    return low < space->regions.count ? &space->regions.items[low] : NULL;
}

uint64_t space_fact(const Space *space, uint64_t type) {
    for (size_t index = 0; index < space->fact_count; index++)
        if (space->facts[index].a_type == type)
            return space->facts[index].a_un.a_val;
    return 0;
}

bool space_starts_module(const Space *space, const SpaceRegion *region) {
    char magic[SELFMAG];
    return region->is_file && !region->is_shared && !region->is_excluded && region->offset == 0 &&
           region->permissions & PF_R && space_read(space, region->start, magic, sizeof magic) &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool is_vdso(const SpaceRegion *region) {
    return strcmp(region->name, "[vdso]") == 0;
}

static void add_segment(Space *space, const SpaceRegion *region, SpaceRange range, bool is_stored) {
    ARRAY_PUSH(
        space->segments,
        (SpaceSegment){.start = range.start,
                       .end = range.end,
                       .permissions = region->permissions,
                       .is_stored = is_stored,
                       .is_sparse = !region->is_file && !region->is_shared && !is_vdso(region)});
}

// A debugger takes a segment without contents for zeros, so what is left out gets none. Generated
// code does, since a reader must know where code may be.
void space_add_parts(Space *space, const SpaceRegion *region, const SpaceRanges *ranges) {
    uint64_t done = region->start;
    for (size_t index = 0; index < ranges->count && !region->is_excluded; index++) {
        SpaceRange part = {MAX_OF(ranges->items[index].start, done),
                           MIN_OF(ranges->items[index].end, region->end)};
        if (part.start < part.end) {
            add_segment(space, region, part, true);
            done = part.end;
        }
    }
    if (done == region->start && !region->is_file && region->permissions & PF_X)
        add_segment(space, region, (SpaceRange){region->start, region->end}, false);
}

// Reading any other page of shared memory might create it.
static void list_used_pages(const Space *space, const SpaceRegion *region, SpaceRanges *ranges) {
    bool used[PAGES_AT_ONCE] = {0};
    for (uint64_t address = region->start, index = 0; address < region->end;
         address += SPACE_PAGE, index = (index + 1) % PAGES_AT_ONCE) {
        if (index == 0)
            space_find_pages(space, address,
                             MIN_OF((region->end - address) / SPACE_PAGE, PAGES_AT_ONCE), used);
        if (!used[index])
            continue;
        if (ranges->count == 0 || ranges->items[ranges->count - 1].end != address)
            ARRAY_PUSH(*ranges, (SpaceRange){address, address});
        ranges->items[ranges->count - 1].end += SPACE_PAGE;
    }
}

static void choose_in(Space *space, const SpaceRegion *region) {
    SpaceRange whole = {region->start, region->end};
    bool has_no_file = !region->is_file || strstr(region->name, " (deleted)");
    SpaceRanges ranges = {0};
    if (region->is_shared && has_no_file)
        list_used_pages(space, region, &ranges);
    else if (!region->is_shared && (region->has_own_pages || is_vdso(region)))
        ARRAY_PUSH(ranges, whole);
    else if (space_starts_module(space, region))
        ARRAY_PUSH(ranges, (SpaceRange){region->start, region->start + SPACE_PAGE});
    if (ranges.count == 0 && !region->is_file && !region->is_shared)
        add_segment(space, region, whole, false);
    else
        space_add_parts(space, region, &ranges);
    free(ranges.items);
}

void space_choose_all(Space *space) {
    for (size_t index = 0; index < space->regions.count; index++)
        if (!space->regions.items[index].is_excluded)
            choose_in(space, &space->regions.items[index]);
}
