#include "query/owners.h"

#include "base/text.h"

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
    bool is_path; // its base name will do
} Owner;

typedef struct {
    const char *kind;
    Owner *owners;
    size_t count;
} Owners;

static bool is_same(const char *name, const char *text, size_t length) {
    return strncmp(name, text, length) == 0 && !name[length];
}

static bool is_named(const Owner *owner, const char *text, size_t length) {
    char id[16] = "";
    if (owner->has_id && length > 0 && *text >= '0' && *text <= '9')
        snprintf(id, sizeof id, "%" PRIu32, owner->id);
    return is_same(owner->name, text, length) || (*id && is_same(id, text, length)) ||
           (owner->is_path && is_same(text_base_name(owner->name), text, length));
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
    if (!mark_named(&all, list, strlen(list), chosen)) {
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
                    !(catalog->lacks & TAPE_LACKS_PROCESS_IDS), false};
    return all;
}

static Owners threads_of(const TapeCatalog *catalog) {
    Owners all = {"thread", memory_zeroed(catalog->threads.count, sizeof(Owner)),
                  catalog->threads.count};
    for (size_t index = 0; index < all.count; index++)
        all.owners[index] = (Owner){catalog->threads.items[index].name,
                                    catalog->threads.items[index].tid, true, false};
    return all;
}

static const char *find_label(const TapeCatalog *catalog, const TapeThread *lane, QueryKey key) {
    switch (key) {
    case QUERY_KEY_HEAP:
        return lane->heap ? lane->heap : "malloc";
    case QUERY_KEY_TAG:
        return lane->tag;
    case QUERY_KEY_WAKER:
        return lane->labels.waker ? catalog->threads.items[lane->labels.waker - 1].name : NULL;
    case QUERY_KEY_LOCK:
    case QUERY_KEY_FILE:
    case QUERY_KEY_DEVICE:
        return lane->labels.object;
    case QUERY_KEY_PEER:
        return lane->labels.peer;
    default:
        return lane->labels.kind;
    }
}

const char *owners_label(const TapeCatalog *catalog, uint32_t lane, QueryKey key) {
    const char *label = find_label(catalog, &catalog->threads.items[lane], key);
    return label ? label : "(none)";
}

static Owners labels_of(const TapeCatalog *catalog, TapeTable table, QueryKey key) {
    Owners all = {query_key_name(key), memory_zeroed(catalog->threads.count, sizeof(Owner)),
                  catalog->threads.count};
    for (uint32_t lane = 0; lane < all.count; lane++) {
        const TapeThread *entry = &catalog->threads.items[lane];
        uint32_t waker = key == QUERY_KEY_WAKER ? entry->labels.waker : 0;
        if (entry->table == table)
            all.owners[lane] = (Owner){owners_label(catalog, lane, key),
                                       waker ? catalog->threads.items[waker - 1].tid : 0,
                                       waker != 0, key == QUERY_KEY_FILE};
    }
    return all;
}

// Leaves in `*threads` those that the option for `key` names.
static bool narrow(const TapeCatalog *catalog, const QueryFilter *filter, QueryKey key,
                   const char *list, bool **threads, Error *error) {
    Owners all = key == QUERY_KEY_PROCESS  ? processes_of(catalog)
                 : key == QUERY_KEY_THREAD ? threads_of(catalog)
                                           : labels_of(catalog, filter->table, key);
    bool *chosen = choose(all, list, filter->owners_may_be_absent, error);
    if (!chosen)
        return false;
    size_t count = catalog->threads.count;
    if (!*threads)
        *threads = memset(memory_zeroed(count, sizeof **threads), true, count);
    for (size_t lane = 0; lane < count; lane++)
        (*threads)[lane] &=
            chosen[key == QUERY_KEY_PROCESS ? catalog->threads.items[lane].process : lane];
    free(chosen);
    return true;
}

bool owners_select(const TapeCatalog *catalog, const QueryFilter *filter, bool **threads,
                   Error *error) {
    *threads = NULL;
    for (QueryKey key = QUERY_KEY_PROCESS; key <= QUERY_LAST_LABEL; key++) {
        const char *list = key == QUERY_KEY_PROCESS  ? filter->process
                           : key == QUERY_KEY_THREAD ? filter->thread
                                                     : filter->labels[key];
        if (list && !narrow(catalog, filter, key, list, threads, error)) {
            free(*threads);
            *threads = NULL;
            return false;
        }
    }
    return true;
}
