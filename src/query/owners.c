#include "query/owners.h"

#include "base/buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_LISTED = 20
};

typedef struct {
    const char *name;
    uint32_t id;
    bool has_id;
} Owner;

typedef struct {
    const char *kind;
    Owner *owners;
    size_t count;
} Owners;

static bool is_named(const Owner *owner, const char *text, size_t length) {
    char id[16] = "";
    if (owner->has_id && length > 0 && *text >= '0' && *text <= '9')
        snprintf(id, sizeof id, "%" PRIu32, owner->id);
    return (strncmp(owner->name, text, length) == 0 && !owner->name[length]) ||
           (*id && strncmp(id, text, length) == 0 && strlen(id) == length);
}

static bool mark_named(const Owners *all, const char *text, size_t length, bool *chosen) {
    bool any = false;
    for (size_t index = 0; index < all->count; index++)
        if (is_named(&all->owners[index], text, length))
            any = chosen[index] = true;
    return any;
}

static bool refuse(const Owners *all, const char *text, size_t length, Error *error) {
    char list[2048] = "";
    for (size_t index = 0; index < MIN_OF(all->count, MOST_LISTED); index++) {
        const Owner *owner = &all->owners[index];
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used,
                 owner->has_id ? "%s%.64s (%" PRIu32 ")" : "%s%.64s", index ? ", " : "",
                 owner->name, owner->id);
    }
    return error_set(error, "this tape has no %s '%.*s'. It has: %s%s.", all->kind, (int)length,
                     text, all->count ? list : "none",
                     all->count > MOST_LISTED ? ", and more" : "");
}

// Takes over `all.owners`. Returns a new array, or NULL and a message.
static bool *choose(Owners all, const char *list, Error *error) {
    bool *chosen = memory_zeroed(all.count, sizeof *chosen), sound = true;
    // A name may itself hold a comma.
    if (!list) {
        memset(chosen, true, all.count);
    } else if (!mark_named(&all, list, strlen(list), chosen)) {
        do {
            size_t length = strcspn(list, ",");
            sound = mark_named(&all, list, length, chosen) || refuse(&all, list, length, error);
            list += length;
        } while (sound && *list++ == ',');
    }
    free(all.owners);
    if (sound)
        return chosen;
    free(chosen);
    return NULL;
}

static Owners processes_of(const TapeCatalog *catalog) {
    Owners all = {"process", memory_zeroed(catalog->processes.count, sizeof(Owner)),
                  catalog->processes.count};
    for (size_t index = 0; index < all.count; index++)
        all.owners[index] =
            (Owner){catalog->processes.items[index].name, catalog->processes.items[index].pid,
                    !(catalog->lacks & TAPE_LACKS_PROCESS_IDS)};
    return all;
}

static Owners threads_of(const TapeCatalog *catalog) {
    Owners all = {"thread", memory_zeroed(catalog->threads.count, sizeof(Owner)),
                  catalog->threads.count};
    for (size_t index = 0; index < all.count; index++)
        all.owners[index] =
            (Owner){catalog->threads.items[index].name, catalog->threads.items[index].tid, true};
    return all;
}

static Owners heaps_of(void) {
    Owners all = {"heap", memory_zeroed(1, sizeof(Owner)), 1};
    all.owners[0].name = OWNERS_HEAP_NAME;
    return all;
}

bool owners_select(const TapeCatalog *catalog, const QueryFilter *filter, bool **threads,
                   Error *error) {
    *threads = NULL;
    if (!filter->process && !filter->thread && !filter->heap)
        return true;
    bool *heaps = choose(heaps_of(), filter->heap, error);
    bool *processes = heaps ? choose(processes_of(catalog), filter->process, error) : NULL;
    *threads = processes ? choose(threads_of(catalog), filter->thread, error) : NULL;
    for (size_t index = 0; *threads && index < catalog->threads.count; index++)
        (*threads)[index] &= processes[catalog->threads.items[index].process];
    free(heaps);
    free(processes);
    return *threads != NULL;
}
