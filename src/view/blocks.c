// The topics "blocks", the first single blocks of the branch `within`, and "stack", for one of
// them.
#include "view/reply.h"

#include "query/blocks.h"

enum {
    MOST_BLOCKS = 200
};

typedef struct {
    Reply *reply;
    const QueryResult *result;
} Lister;

static void write_span(Reply *reply, const QueryResult *result, const QueryBlock *span) {
    json_number(&reply->json, "length", span->length);
    if (query_table_has_column(result->table, QUERY_LATENCY) && span->detail != 0)
        json_number(&reply->json, "error", span->detail);
    json_number(&reply->json, "waker_stack",
                result->catalog->threads.items[span->thread].labels.waker_stack);
    json_object(&reply->json, "labels");
    for (QueryKey key = QUERY_FIRST_LABEL; key <= QUERY_LAST_LABEL; key++) {
        char *label = query_table_has_key(result->table, key)
                          ? grouping_lane_label(result->catalog, span->thread, key)
                          : NULL;
        reply_text(reply, query_key_name(key), label);
        free(label);
    }
    json_end(&reply->json);
}

static bool write_block(void *context, const QueryBlock *block) {
    Reply *reply = ((Lister *)context)->reply;
    const QueryResult *result = ((Lister *)context)->result;
    const TapeCatalog *catalog = result->catalog;
    Json *json = &reply->json;
    json_object(json, NULL);
    if (block->is_span)
        write_span(reply, result, block);
    else if (!(catalog->lacks & TAPE_LACKS_ADDRESSES))
        reply_id(reply, "address", block->address);
    json_number(json, "size", block->size / block->copies);
    json_number(json, "copies", block->copies);
    json_text(json, "type", query_type_name(block->type));
    json_number(json, "born", block->born);
    json_number(json, "lifetime", block->lifetime);
    json_flag(json, "freed", block->freed_by != TAPE_NONE);
    json_number(json, "stack", block->stack);
    json_object(json, "site");
    reply_call(reply, catalog, sites_of(&result->sites, block->stack), true);
    json_end(json);
    if (!(catalog->lacks & TAPE_LACKS_THREADS)) {
        json_object(json, "thread");
        reply_owner(reply, catalog, QUERY_KEY_THREAD, block->thread);
        json_end(json);
    }
    json_end(json);
    return true;
}

static bool has_single_blocks(const View *view, Error *error) {
    const ViewTape *tape = &view->setup.tapes[MERGE_NEW];
    if (view_is_difference(view))
        return error_set(error,
                         "a difference has no single blocks. View one of the tapes for those.");
    if (tape->has_sums)
        return error_set(error,
                         "the recorder of %s gives only sums while it runs. For single blocks, "
                         "view a snapshot: 'heaptape snapshot PID' takes one.",
                         tape->path);
    return query_require(tape_catalog(tape->tape), TAPE_LACKS_LIFETIMES, "single blocks", error);
}

static void list_blocks(Reply *reply, const Answer *answer, const Pivot *pivot,
                        const PivotNode *node, QueryOrder order) {
    Query query = answer->query;
    query.order = order;
    query.progress = reply->request->progress;
    uint32_t *cells = memory_zeroed(node->item_count, sizeof *cells);
    QueryFigures total = {{0}};
    for (size_t index = 0; index < node->item_count; index++) {
        cells[index] = pivot->items[node->first_item + index].cell;
        query_figures_add(&total, &answer->result->tally.cells.items[cells[index]].figures);
    }
    json_number(&reply->json, "count", total.of[QUERY_COUNT]);
    json_number(&reply->json, "size", total.of[QUERY_SIZE]);
    json_array(&reply->json, "blocks");
    blocks_walk_cells(reply->view->setup.tapes[MERGE_NEW].tape, &query, answer->result, cells,
                      node->item_count, MIN_OF(MOST_BLOCKS, reply->most_items), write_block,
                      &(Lister){reply, answer->result});
    json_end(&reply->json);
    free(cells);
}

bool view_write_blocks(Reply *reply, Error *error) {
    const char *order = reply_parameter(reply, "order");
    Query sorting;
    query_init(&sorting);
    Pivot pivot;
    const Answer *answer = has_single_blocks(reply->view, error) &&
                                   (!order || query_set(&sorting, "sort", order, error))
                               ? branches_open(reply, &pivot, error)
                               : NULL;
    uint32_t node;
    bool found = answer && branches_find(reply, &pivot, "within", &node, error);
    if (found)
        list_blocks(reply, answer, &pivot, &pivot.nodes.items[node], sorting.order);
    if (answer)
        pivot_free(&pivot);
    query_free(&sorting);
    return found;
}

bool view_write_stack(Reply *reply, Error *error) {
    if (!has_single_blocks(reply->view, error))
        return false;
    const TapeCatalog *catalog = tape_catalog(reply->view->setup.tapes[MERGE_NEW].tape);
    const char *text = reply_parameter(reply, "number");
    unsigned long long stack = text ? strtoull(text, NULL, 10) : 0;
    if (stack >= catalog->stacks.count)
        return error_set(error, "this tape has no stack %llu.", stack);
    StackPosition at = {(uint32_t)stack, 0};
    size_t count = 0;
    json_array(&reply->json, "calls");
    for (bool goes_on = true; goes_on && (count == 0 || at.stack != 0); count++) {
        if (count < reply->most_items) {
            json_object(&reply->json, NULL);
            reply_call(reply, catalog, at, true);
            json_end(&reply->json);
        }
        goes_on = stack_has_call(catalog, at);
        at = goes_on ? stack_caller(catalog, at) : at;
    }
    json_end(&reply->json);
    json_number(&reply->json, "depth", count);
    return true;
}
