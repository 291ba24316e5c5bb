// Single spans as text. The columns are fixed, since the spans come one at a time.
#include "cli/report_blocks.h"

#include "cli/layout.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    THREAD_WIDTH = 22,
    KIND_WIDTH = 10,
    OBJECT_WIDTH = 44,
    ROOM_FOR_SITE = 28,
    WIDE = 130 // from here on the thread shows
};

// The keys for a span's `kind` and `object`; QUERY_KEY_TYPE for none.
static const QueryKey kinds[TAPE_TABLES] = {[TAPE_BLOCKED] = QUERY_KEY_REASON,
                                            [TAPE_IO] = QUERY_KEY_CALL,
                                            [TAPE_DISK] = QUERY_KEY_CALL,
                                            [TAPE_TRACE] = QUERY_KEY_EVENT};
static const QueryKey objects[TAPE_TABLES] = {
    [TAPE_BLOCKED] = QUERY_KEY_WAKER, [TAPE_IO] = QUERY_KEY_FILE, [TAPE_DISK] = QUERY_KEY_DEVICE};

// Takes over the text, and returns the columns that it took.
static size_t print_text(char *text, size_t width) {
    printf("%*s", (int)(width + 2 - layout_print(text, width)), "");
    free(text);
    return width + 2;
}

static size_t print_label(const Report *report, const QueryBlock *span, QueryKey key,
                          size_t width) {
    if (key == QUERY_KEY_TYPE)
        return 0;
    return print_text(span ? grouping_lane_label(report->result->catalog, span->thread, key)
                           : memory_copy_text(query_key_name(key)),
                      width);
}

static size_t print_figure(const char *text) {
    return (size_t)printf("%9s  ", text);
}

static UnitsText size_text(TapeTable table, const QueryBlock *span) {
    UnitsText text = query_table_figure(table, QUERY_SIZE, span->size);
    if (span->detail != 0 && query_table_has_column(table, QUERY_LATENCY))
        snprintf(text.text, sizeof text.text, "error %" PRIu64, span->detail);
    return text;
}

void report_print_span(const Report *report, const QueryBlock *span) {
    TapeTable table = report_table(report);
    size_t used = print_figure(span ? units_time(span->born).text : "start");
    if (query_table_has_column(table, QUERY_LATENCY))
        used += print_figure(span ? units_nanoseconds(span->length).text : "latency");
    if (table != TAPE_TRACE)
        used += print_figure(span ? size_text(table, span).text : "size");
    if (report->width >= WIDE || !query_table_has_column(table, QUERY_LATENCY))
        used += print_text(span ? report_owner_name(report, QUERY_KEY_THREAD, span->thread)
                                : memory_copy_text("thread"),
                           THREAD_WIDTH);
    used +=
        print_label(report, span, kinds[table], table == TAPE_TRACE ? 3 * KIND_WIDTH : KIND_WIDTH);
    size_t room = layout_rest(report->width, used + ROOM_FOR_SITE);
    used += print_label(report, span, objects[table],
                        MIN_OF(room, table == TAPE_IO     ? OBJECT_WIDTH
                                     : table == TAPE_DISK ? KIND_WIDTH
                                                          : THREAD_WIDTH));
    if (span)
        report_print_origin(report, span->stack, used);
    else
        puts("site");
}
