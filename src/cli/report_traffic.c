// The bytes that were read and written, by file and by connection.
#include "cli/report.h"

#include "cli/layout.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    uint64_t read, written, count, latency;
    bool is_socket;
} Traffic;

typedef ARRAY_OF(Traffic) Traffics;

static bool is_input(const char *call) {
    return strncmp(call, "read", 4) == 0 || strncmp(call, "pread", 5) == 0 ||
           strncmp(call, "recv", 4) == 0;
}

static int compare_traffic(const void *left, const void *right) {
    const Traffic *one = left, *other = right;
    uint64_t bytes = one->read + one->written, other_bytes = other->read + other->written;
    return bytes != other_bytes ? (bytes < other_bytes) - (bytes > other_bytes)
                                : strcmp(one->name, other->name);
}

static Traffics sum_by_file(const QueryResult *result) {
    const Grouping *grouping = &result->grouping;
    Traffics all = {0};
    Map places = {0};
    for (size_t index = 0; index < grouping->rows.count; index++) {
        const QueryRow *row = &grouping->rows.items[index];
        uint32_t file = row->keys[QUERY_KEY_FILE],
                 lane = result->tally.cells.items[row->first_cell].thread;
        if (map_get(&places, file) == 0) {
            ARRAY_PUSH(all, (Traffic){.name = grouping_label(grouping, row, QUERY_KEY_FILE)});
            map_set(&places, file, (uint32_t)all.count);
        }
        Traffic *sum = &all.items[map_get(&places, file) - 1];
        *(is_input(grouping_label(grouping, row, QUERY_KEY_CALL)) ? &sum->read : &sum->written) +=
            row->figures.of[QUERY_SIZE];
        sum->count += row->figures.of[QUERY_COUNT];
        sum->latency += row->figures.of[QUERY_LATENCY];
        sum->is_socket |= result->catalog->threads.items[lane].labels.peer != NULL;
    }
    map_free(&places);
    if (all.count > 1)
        qsort(all.items, all.count, sizeof *all.items, compare_traffic);
    return all;
}

static size_t print_figures(const char *read, const char *written, const char *count,
                            const char *latency) {
    int used = printf("%10s  %9s  %10s  %8s  ", read, written, count, latency);
    return (size_t)MAX_OF(used, 0);
}

static void print_list(const Report *report, const Traffics *all, bool sockets) {
    size_t count = 0;
    for (size_t index = 0; index < all->count; index++)
        count += all->items[index].is_socket == sockets;
    if (count == 0)
        return;
    size_t left = MIN_OF(count, report->top == SIZE_MAX ? SIZE_MAX : 2 * report->top);
    printf("\n%s", sockets ? "Connections" : "Files");
    if (left < count)
        printf(" (%zu of %s)", left, units_count(count).text);
    putchar('\n');
    print_figures(sockets ? "received" : "read", sockets ? "sent" : "written", "calls", "latency");
    puts(sockets ? "connection" : "file");
    for (const Traffic *one = all->items; left > 0; one++) {
        if (one->is_socket != sockets)
            continue;
        size_t used =
            print_figures(units_size(one->read).text, units_size(one->written).text,
                          units_count(one->count).text, units_nanoseconds(one->latency).text);
        layout_print(one->name, layout_rest(report->width, used));
        putchar('\n');
        left--;
    }
}

void report_print_traffic(const Report *report) {
    Traffics all = sum_by_file(report->result);
    print_list(report, &all, false);
    print_list(report, &all, true);
    free(all.items);
}
