#include "query/owners.h"

#include "base/buffer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_LISTED = 20
};

typedef struct {
    const char *name; // NULL for one of another table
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
        if (all->owners[index].name && is_named(&all->owners[index], text, length))
            any = chosen[index] = true;
    return any;
}

static bool refuse(const Owners *all, const char *text, size_t length, Error *error) {
    char list[2048] = "";
    StringPool listed = {0};
    for (size_t index = 0; index < all->count && listed.texts.count <= MOST_LISTED; index++) {
        const Owner *owner = &all->owners[index];
        if (!owner->name)
            continue;
        char entry[96];
        snprintf(entry, sizeof entry, owner->has_id ? "%.64s (%" PRIu32 ")" : "%.64s", owner->name,
                 owner->id);
        size_t count = listed.texts.count, used = strlen(list);
        if (string_pool_add(&listed, entry, strlen(entry)) > count)
            snprintf(list + used, sizeof list - used, "%s%s", count ? ", " : "",
                     count < MOST_LISTED ? entry : "and more");
    }
    string_pool_free(&listed);
    return error_set(error, "this tape has no %s '%.*s'. It has: %s.", all->kind, (int)length, text,
                     *list ? list : "none");
}

// Takes over `all.owners`. Returns a new array, or NULL and a message.
static bool *choose(Owners all, const char *list, bool lenient, Error *error) {
    bool *chosen = memory_zeroed(all.count, sizeof *chosen), sound = true;
    // A name may itself hold a comma.
    if (!list) {
        memset(chosen, true, all.count);
    } else if (!mark_named(&all, list, strlen(list), chosen)) {
        do {
            size_t length = strcspn(list, ",");
            sound = mark_named(&all, list, length, chosen) || lenient ||
                    refuse(&all, list, length, error);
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

const char *owners_label(const TapeCatalog *catalog, uint32_t lane, QueryKey key) {
    const TapeThread *entry = &catalog->threads.items[lane];
    if (key == QUERY_KEY_HEAP)
        return entry->heap ? entry->heap : "malloc";
    return entry->tag ? entry->tag : "(none)";
}

static Owners labels_of(const TapeCatalog *catalog, TapeTable table, QueryKey key) {
    Owners all = {query_key_name(key), memory_zeroed(catalog->threads.count, sizeof(Owner)),
                  catalog->threads.count};
    for (uint32_t lane = 0; lane < all.count; lane++)
        if (catalog->threads.items[lane].table == table)
            all.owners[lane].name = owners_label(catalog, lane, key);
    return all;
}

bool owners_select(const TapeCatalog *catalog, const QueryFilter *filter, bool **threads,
                   Error *error) {
    *threads = NULL;
    if (!filter->process && !filter->thread && !filter->heap && !filter->tag)
        return true;
    bool lenient = filter->owners_may_be_absent;
    bool *heaps =
        choose(labels_of(catalog, filter->table, QUERY_KEY_HEAP), filter->heap, lenient, error);
    bool *tags = heaps ? choose(labels_of(catalog, filter->table, QUERY_KEY_TAG), filter->tag,
                                lenient, error)
                       : NULL;
    bool *processes = tags ? choose(processes_of(catalog), filter->process, lenient, error) : NULL;
    *threads = processes ? choose(threads_of(catalog), filter->thread, lenient, error) : NULL;
    for (size_t index = 0; *threads && index < catalog->threads.count; index++)
        (*threads)[index] &=
            heaps[index] && tags[index] && processes[catalog->threads.items[index].process];
    free(heaps);
    free(tags);
    free(processes);
    return *threads != NULL;
}
