#include "query/grouping.h"

#include "query/owners.h"
#include "query/short_name.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Grouping *grouping;
    const Query *query;
    const TapeCatalog *catalog;
    const Sites *sites;
    Map labels[QUERY_KEY_COUNT];   // by call or lane
    Map prefixes[QUERY_KEY_COUNT]; // numbers the combinations of the first 1, 2... keys, from 1
} Builder;

char *grouping_call_label(const StackCall *call, QueryKey key, bool short_names) {
    if (key == QUERY_KEY_MODULE)
        return memory_copy_text(call->module ? call->module : "(generated code)");
    if (key == QUERY_KEY_LINE && call->file && call->line)
        return memory_format("%s:%" PRIu32, call->file, call->line);
    if (!call->function)
        return stack_call_address(call);
    return short_names ? short_name(call->function) : memory_copy_text(call->function);
}

char *grouping_site_label(const TapeCatalog *catalog, StackPosition site, QueryKey key,
                          bool short_names) {
    if (!stack_has_call(catalog, site))
        return memory_copy_text("(no stack)");
    StackCall call = stack_call(catalog, site);
    return grouping_call_label(&call, key, short_names);
}

static uint32_t site_label(Builder *builder, uint32_t stack, QueryKey key) {
    StackPosition site = sites_of(builder->sites, stack);
    uint64_t id =
        stack_has_call(builder->catalog, site) ? stack_call_id(builder->catalog, site) : 0;
    uint32_t label = map_get(&builder->labels[key], id);
    if (label == 0) {
        char *text = grouping_site_label(builder->catalog, site, key, builder->query->short_names);
        label = string_pool_add(&builder->grouping->labels, text, strlen(text));
        free(text);
        map_set(&builder->labels[key], id, label);
    }
    return label;
}

char *grouping_lane_label(const TapeCatalog *catalog, uint32_t lane, QueryKey key) {
    const char *name = owners_label(catalog, lane, key);
    uint32_t waker = key == QUERY_KEY_WAKER ? catalog->threads.items[lane].labels.waker : 0;
    uint32_t tid = waker ? catalog->threads.items[waker - 1].tid : 0;
    return tid ? memory_format("%s (%" PRIu32 ")", name, tid) : memory_copy_text(name);
}

static uint32_t lane_label(Builder *builder, uint32_t lane, QueryKey key) {
    uint32_t label = map_get(&builder->labels[key], lane);
    if (label == 0) {
        char *text = grouping_lane_label(builder->catalog, lane, key);
        label = string_pool_add(&builder->grouping->labels, text, strlen(text));
        free(text);
        map_set(&builder->labels[key], lane, label);
    }
    return label;
}

static uint32_t key_value(Builder *builder, const TallyCell *cell, QueryKey key) {
    switch (key) {
    case QUERY_KEY_TYPE:
        return cell->type;
    case QUERY_KEY_SIZE:
    case QUERY_KEY_ON_CPU:
        return cell->size_class;
    case QUERY_KEY_LIFETIME:
        return cell->lifetime_class;
    case QUERY_KEY_WAKER_STACK:
        return builder->catalog->threads.items[cell->thread].labels.waker_stack;
    case QUERY_KEY_PROCESS:
        return builder->catalog->threads.items[cell->thread].process;
    case QUERY_KEY_THREAD:
        return tape_catalog_thread(builder->catalog, cell->thread);
    case QUERY_KEY_STACK:
        return cell->stack;
    default:
        return key <= QUERY_LAST_LABEL ? lane_label(builder, cell->thread, key)
                                       : site_label(builder, cell->stack, key);
    }
}

static QueryRow *row_for(Builder *builder, const TallyCell *cell) {
    const QueryKeys *keys = &builder->query->keys;
    QueryRow row = {.first_cell = TAPE_NONE};
    uint32_t number = 1;
    for (size_t index = 0; index < keys->count; index++) {
        QueryKey key = keys->items[index];
        row.keys[key] = key_value(builder, cell, key);
        Map *prefixes = &builder->prefixes[index];
        uint64_t prefix = (uint64_t)number << 32 | row.keys[key];
        number = map_get(prefixes, prefix);
        if (number == 0) {
            number = (uint32_t)prefixes->count + 1;
            map_set(prefixes, prefix, number);
        }
    }
    if (number > builder->grouping->rows.count)
        ARRAY_PUSH(builder->grouping->rows, row);
    return &builder->grouping->rows.items[number - 1];
}

void grouping_build(Grouping *grouping, const Tally *tally, const Query *query,
                    const TapeCatalog *catalog, const Sites *sites) {
    *grouping = (Grouping){.next_cell = memory_zeroed(tally->cells.count, sizeof(uint32_t))};
    Builder builder = {.grouping = grouping, .query = query, .catalog = catalog, .sites = sites};
    // Backwards, so that each row lists its cells in order of appearance.
    for (uint32_t index = (uint32_t)tally->cells.count; index-- > 0;) {
        const TallyCell *cell = &tally->cells.items[index];
        QueryRow *row = row_for(&builder, cell);
        query_figures_add(&row->figures, &cell->figures);
        grouping->next_cell[index] = row->first_cell;
        row->first_cell = index;
    }
    for (size_t key = 0; key < QUERY_KEY_COUNT; key++) {
        map_free(&builder.labels[key]);
        map_free(&builder.prefixes[key]);
    }
}

void grouping_free(Grouping *grouping) {
    free(grouping->rows.items);
    free(grouping->next_cell);
    string_pool_free(&grouping->labels);
}

char *grouping_key_text(const Grouping *grouping, const TapeCatalog *catalog, const QueryRow *row,
                        QueryKey key) {
    uint32_t value = row->keys[key];
    switch (key) {
    case QUERY_KEY_TYPE:
        return memory_copy_text(query_type_name((QueryType)value));
    case QUERY_KEY_PROCESS:
    case QUERY_KEY_THREAD:
        return memory_copy_text(grouping_owner_name(catalog, key, value));
    case QUERY_KEY_SIZE:
    case QUERY_KEY_LIFETIME:
    case QUERY_KEY_ON_CPU:
        return memory_format("%" PRIu64, query_class_start(value));
    default:
        return memory_copy_text(grouping_label(grouping, row, key));
    }
}

// qsort passes no context, so each row's rank is spelled out beside it.
typedef struct {
    uint64_t criteria[4];
    const QueryRow *row;
} Rank;

static int compare_ranks(const void *left, const void *right) {
    const Rank *a = left, *b = right;
    for (size_t index = 0; index < COUNT_OF(a->criteria); index++)
        if (a->criteria[index] != b->criteria[index])
            return a->criteria[index] > b->criteria[index] ? -1 : 1;
    return 0;
}

void grouping_sort(Grouping *grouping, QueryColumn column) {
    size_t count = grouping->rows.count;
    const uint64_t sign = UINT64_C(1) << 63;
    Rank *ranks = memory_zeroed(count, sizeof *ranks);
    for (size_t index = 0; index < count; index++) {
        const QueryRow *row = &grouping->rows.items[index];
        const uint64_t *of = row->figures.of;
        ranks[index] = (Rank){
            {of[column] ^ sign, of[QUERY_SIZE] ^ sign, of[QUERY_COUNT] ^ sign, ~row->first_cell},
            row};
    }
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    QueryRow *sorted = memory_zeroed(count, sizeof *sorted);
    for (size_t index = 0; index < count; index++)
        sorted[index] = *ranks[index].row;
    for (size_t index = 0; index < count; index++)
        grouping->rows.items[index] = sorted[index];
    free(ranks);
    free(sorted);
}
