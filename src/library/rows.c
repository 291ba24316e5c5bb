// The library's rows and frames.
#include "library/handles.h"

#include <string.h>

struct HeaptapeFrame {
    const TapeCatalog *catalog;
    StackPosition position;
};

struct HeaptapeRow {
    HeaptapeResult *owner;
    const QueryRow *row; // NULL for the total
    HeaptapeFrame frame;
};

HeaptapeRow *heaptape_total(HeaptapeResult *result) {
    if (result->rows)
        return result->rows;
    const Grouping *grouping = &result->result.grouping;
    result->rows = memory_zeroed(grouping->rows.count + 1, sizeof *result->rows);
    for (size_t index = 0; index <= grouping->rows.count; index++)
        result->rows[index] =
            (HeaptapeRow){.owner = result, .row = index ? &grouping->rows.items[index - 1] : NULL};
    return result->rows;
}

HeaptapeRow *heaptape_row(HeaptapeResult *result, size_t index) {
    return index < result->result.grouping.rows.count ? heaptape_total(result) + 1 + index : NULL;
}

bool heaptape_row_figure(const HeaptapeRow *row, const char *column, int64_t *figure) {
    const HeaptapeResult *owner = row->owner;
    QueryColumn number;
    if (!query_parse_column(column, &number, handles_error()) ||
        !query_require_column(owner->result.catalog, &owner->query, number, handles_error()))
        return false;
    *figure = (int64_t)(row->row ? &row->row->figures : &owner->result.tally.total)->of[number];
    return true;
}

static bool find_key(const HeaptapeRow *row, const char *name, QueryKey *key) {
    if (!query_parse_key(name, strlen(name), key, handles_error()))
        return false;
    if (!row->row)
        return error_set(handles_error(), "the total has no keys.");
    return query_has_key(&row->owner->query.keys, *key) ||
           error_set(handles_error(), "the query does not group by '%s'. Add it to group-by.",
                     name);
}

const char *heaptape_row_key(HeaptapeRow *row, const char *key) {
    QueryKey number;
    if (!find_key(row, key, &number))
        return NULL;
    if (number == QUERY_KEY_STACK) {
        error_set(handles_error(), "a stack is no text. Walk it with heaptape_row_frame.");
        return NULL;
    }
    const QueryResult *result = &row->owner->result;
    char *text =
        number == QUERY_KEY_WAKER_STACK
            ? grouping_site_label(result->catalog, sites_of(&result->sites, row->row->keys[number]),
                                  QUERY_KEY_FUNCTION, false)
            : grouping_key_text(&result->grouping, result->catalog, row->row, number);
    const char *kept = string_pool_keep(&row->owner->texts, text);
    free(text);
    return kept;
}

bool heaptape_row_id(const HeaptapeRow *row, const char *key, uint64_t *id) {
    QueryKey number;
    if (!find_key(row, key, &number))
        return false;
    return query_owner_id(row->owner->result.catalog, number, row->row->keys[number], id) ||
           error_set(handles_error(), "the key '%s' has no id on this tape.", key);
}

const HeaptapeFrame *heaptape_row_frame(HeaptapeRow *row, const HeaptapeFrame *callee) {
    if (!row->row)
        return NULL;
    const TapeCatalog *catalog = row->owner->result.catalog;
    StackPosition position = callee ? stack_caller(catalog, callee->position)
                                    : (StackPosition){row->row->keys[QUERY_KEY_STACK], 0};
    if (!stack_has_call(catalog, position))
        return NULL;
    row->frame = (HeaptapeFrame){catalog, position};
    return &row->frame;
}

const char *heaptape_frame_function(const HeaptapeFrame *frame) {
    return stack_call(frame->catalog, frame->position).function;
}

const char *heaptape_frame_file(const HeaptapeFrame *frame) {
    return stack_call(frame->catalog, frame->position).file;
}

uint32_t heaptape_frame_line(const HeaptapeFrame *frame) {
    return stack_call(frame->catalog, frame->position).line;
}

const char *heaptape_frame_module(const HeaptapeFrame *frame) {
    return stack_call(frame->catalog, frame->position).module;
}

uint64_t heaptape_frame_offset(const HeaptapeFrame *frame) {
    return stack_call(frame->catalog, frame->position).offset;
}
