// The topic "function": its callers, callees and lines, and the source around one of those.
#include "view/reply.h"

#include "query/neighbours.h"
#include "view/source.h"

enum {
    MOST_NEIGHBOURS = 40,
    LONGEST_SIGNATURE = 4000,
    LINES_AROUND = 12
};

static void write_list(Reply *reply, const TapeCatalog *catalog, const Neighbours *neighbours,
                       NeighbourKind kind) {
    static const char *const names[NEIGHBOURS_KINDS] = {"callers", "callees", "lines", "variants"};
    size_t count = neighbours->lists[kind].count;
    json_object(&reply->json, names[kind]);
    json_number(&reply->json, "count", count);
    json_array(&reply->json, "items");
    for (size_t index = 0; index < MIN_OF(count, MIN_OF(MOST_NEIGHBOURS, reply->most_items));
         index++) {
        const Neighbour *neighbour = &neighbours->lists[kind].items[index];
        json_object(&reply->json, NULL);
        reply_call(reply, catalog, neighbour->position, kind == NEIGHBOURS_LINES);
        if (kind == NEIGHBOURS_VARIANTS)
            reply_long_text(reply, "signature", stack_function(catalog, neighbour->position),
                            LONGEST_SIGNATURE);
        reply_figures(reply, "figures", &neighbour->figures);
        json_end(&reply->json);
    }
    json_end(&reply->json);
    json_end(&reply->json);
}

// The request chooses only among the function's lines, and so cannot name a file.
static void write_source(Reply *reply, const TapeCatalog *catalog, const Neighbours *neighbours) {
    const char *text = reply_parameter(reply, "line");
    unsigned long wanted = text ? strtoul(text, NULL, 10) : 0;
    StackCall call = {0};
    for (size_t index = neighbours->lists[NEIGHBOURS_LINES].count; index-- > 0;) {
        StackCall other =
            stack_call(catalog, neighbours->lists[NEIGHBOURS_LINES].items[index].position);
        if (other.file && other.line && (!call.file || call.line != wanted || other.line == wanted))
            call = other;
    }
    if (!call.file)
        return;
    Json *json = &reply->json;
    uint32_t first = call.line - MIN_OF(call.line - 1, LINES_AROUND);
    SourceLines lines = {0};
    Error error;
    json_object(json, "source");
    reply_long_text(reply, "path", call.file, LONGEST_SIGNATURE);
    json_number(json, "line", call.line);
    json_number(json, "first", first);
    if (!source_read(&reply->view->setup.sources, call.file, first, 2 * LINES_AROUND + 1, &lines,
                     &error))
        reply_text(reply, "absent", error.message);
    else if (first + lines.count <= call.line)
        reply_text(reply, "absent", "The file is too short, so it has changed since the build.");
    json_array(json, "text");
    for (size_t index = 0; index < lines.count; index++) {
        reply_text(reply, NULL, lines.items[index]);
        free(lines.items[index]);
    }
    json_end(json);
    json_end(json);
    free((void *)lines.items);
}

bool view_write_function(Reply *reply, Error *error) {
    Answer *answer = answers_get(reply, &(QueryKeys){0}, ANSWER_BOTH, error);
    QueryColumn column;
    if (!answer || !reply_column(reply, answer, &column, error))
        return false;
    const char *id = reply_parameter(reply, "function");
    Neighbours neighbours;
    neighbours_find(&neighbours, answer->result, &answers_stacks(reply->view, answer, true)->calls,
                    id ? strtoull(id, NULL, 16) : 0, column);
    reply_totals(reply, answer);
    reply_figures(reply, "figures", &neighbours.total);
    for (NeighbourKind kind = 0; kind < NEIGHBOURS_KINDS; kind++)
        write_list(reply, answer->result->catalog, &neighbours, kind);
    write_source(reply, answer->result->catalog, &neighbours);
    neighbours_free(&neighbours);
    return true;
}
