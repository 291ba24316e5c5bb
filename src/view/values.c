// The values that several topics read and write.
#include "view/reply.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *column_name(const Answer *answer, int column) {
    if (answer->side_count == MERGE_SIDES && (column == VIEW_NEW_SIZE || column == VIEW_NEW_COUNT))
        return column == VIEW_NEW_SIZE ? "new_size" : "new_count";
    return query_column_name((QueryColumn)column);
}

bool reply_column(const Reply *reply, const Answer *answer, QueryColumn *column, Error *error) {
    const char *names[QUERY_COLUMN_COUNT], *given = reply_parameter(reply, "sort");
    for (int index = 0; index < QUERY_COLUMN_COUNT; index++)
        names[index] = column_name(answer, index);
    int index =
        given ? query_find_name(names, QUERY_COLUMN_COUNT, given, strlen(given), "column", error)
              : QUERY_SIZE;
    *column = (QueryColumn)MAX_OF(index, 0);
    return index >= 0 && answers_require_column(answer, *column, error);
}

void reply_totals(Reply *reply, const Answer *answer) {
    Error ignored;
    json_array(&reply->json, "columns");
    for (int column = 0; column < QUERY_COLUMN_COUNT; column++)
        json_text(&reply->json, NULL,
                  answers_require_column(answer, (QueryColumn)column, &ignored)
                      ? column_name(answer, column)
                      : NULL);
    json_end(&reply->json);
    reply_figures(reply, "total", &answer->result->tally.total);
}

void reply_figures(Reply *reply, const char *name, const QueryFigures *figures) {
    size_t count = QUERY_COLUMN_COUNT;
    while (count > 0 && figures->of[count - 1] == 0)
        count--;
    json_array(&reply->json, name);
    for (size_t column = 0; column < count; column++)
        json_signed(&reply->json, NULL, (int64_t)figures->of[column]);
    json_end(&reply->json);
}

void reply_long_text(Reply *reply, const char *name, const char *text, size_t longest) {
    if (!text)
        return;
    size_t length = strnlen(text, longest);
    for (int back = 0; back < 3 && ((uint8_t)text[length] & 0xc0) == 0x80; back++)
        length--;
    char *part = memory_format("%.*s%s", (int)length, text, text[length] ? "..." : "");
    char *printable = text_printable(part);
    json_text(&reply->json, name, printable);
    free(printable);
    free(part);
}

void reply_text(Reply *reply, const char *name, const char *text) {
    reply_long_text(reply, name, text, VIEW_LONGEST_NAME);
}

void reply_id(Reply *reply, const char *name, uint64_t id) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIx64, id);
    json_text(&reply->json, name, digits);
}

void reply_call(Reply *reply, const TapeCatalog *catalog, StackPosition position, bool with_line) {
    const char *remark = calls_remark(catalog, position);
    if (remark) {
        reply_text(reply, "name", remark);
        return;
    }
    StackCall call = stack_call(catalog, position);
    char *name = grouping_call_label(&call, QUERY_KEY_FUNCTION, true);
    reply_text(reply, "name", name);
    reply_id(reply, "function", pivot_id(0, name));
    reply_text(reply, "file", call.file ? text_base_name(call.file) : NULL);
    if (with_line && call.line)
        json_number(&reply->json, "line", call.line);
    reply_text(reply, "module", call.module);
    free(name);
}

void reply_owner(Reply *reply, const TapeCatalog *catalog, QueryKey key, uint32_t index) {
    uint64_t id;
    reply_text(reply, "name", grouping_owner_name(catalog, key, index));
    // A difference joins those of one name.
    if (!view_is_difference(reply->view) && query_owner_id(catalog, key, index, &id))
        json_number(&reply->json, "number", id);
}
