// Single blocks as text. The columns are fixed, since the blocks come one at a time.
#include "cli/report_blocks.h"

#include "cli/console.h"
#include "cli/layout.h"
#include "cli/querying.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    SIZE,
    COPIES,
    ALLOCATED,
    FREED,
    LIFETIME,
    TYPE,
    THREAD,
    ADDRESS,
    COLUMN_COUNT,
    ROOM_FOR_SITE = 34
};

static const struct {
    const char *name;
    int width; // negative to align left
} columns[COLUMN_COUNT] = {{"size", 8},     {"copies", 7}, {"allocated", 9}, {"freed", 7},
                           {"lifetime", 8}, {"type", -4},  {"thread", -22},  {"address", -14}};

typedef struct {
    const Report *report;
    bool shown[COLUMN_COUNT];
    size_t used;
    uint64_t count; // of the blocks that those shown stand for
} Listing;

typedef struct {
    BlockVisitor *visit;
    void *context;
} Relay;

static bool relay_block(void *context, const QueryBlock *block) {
    const Relay *relay = context;
    console_end_progress();
    return relay->visit(relay->context, block) && !ferror(stdout);
}

void report_walk_blocks(const Report *report, BlockVisitor *visit, void *context) {
    Query query = *report->query;
    query.progress = querying_progress(report->path);
    blocks_walk_sorted(report->tape, &query, report->result, report->top, relay_block,
                       &(Relay){visit, context});
    console_end_progress();
}

// A narrow terminal loses the last columns.
static Listing choose_columns(const Report *report) {
    uint32_t lacks = report->result->catalog->lacks;
    Listing listing = {.report = report};
    for (int column = 0; column < COLUMN_COUNT; column++) {
        size_t width = (size_t)abs(columns[column].width) + 2;
        if (column == COPIES && !report->result->selection.has_copies)
            continue;
        if (column > COPIES && listing.used + width + ROOM_FOR_SITE > report->width)
            break;
        listing.shown[column] = !(column == THREAD && lacks & TAPE_LACKS_THREADS) &&
                                !(column == ADDRESS && lacks & TAPE_LACKS_ADDRESSES);
        listing.used += listing.shown[column] ? width : 0;
    }
    return listing;
}

static void print_cell(const Listing *listing, int column, const char *text) {
    int width = columns[column].width;
    if (!listing->shown[column])
        return;
    if (column == THREAD)
        printf("%*s", 2 - width - (int)layout_print(text, (size_t)-width), "");
    else
        printf("%*s  ", width, text);
}

void report_print_origin(const Report *report, uint32_t stack, size_t used) {
    StackPosition site = sites_of(&report->result->sites, stack);
    if (stack_has_call(report->result->catalog, site)) {
        StackCall call = stack_call(report->result->catalog, site);
        report_print_call(&call, layout_rest(report->width, used));
    } else {
        fputs("(no stack)", stdout);
    }
    putchar('\n');
    if (query_has_key(&report->query->keys, QUERY_KEY_STACK)) {
        report_print_stack(report, stack);
        putchar('\n');
    }
}

static bool print_block(void *context, const QueryBlock *block) {
    Listing *listing = context;
    listing->count += block->copies;
    if (block->is_span) {
        report_print_span(listing->report, block);
        return true;
    }
    char *thread = report_owner_name(listing->report, QUERY_KEY_THREAD, block->thread);
    char address[24];
    snprintf(address, sizeof address, "0x%" PRIx64, block->address);
    print_cell(listing, SIZE, units_size(block->size / block->copies).text);
    print_cell(listing, COPIES, units_count(block->copies).text);
    print_cell(listing, ALLOCATED, units_time(block->born).text);
    print_cell(listing, FREED,
               block->freed_by == TAPE_NONE ? "never" : units_time(block->ended).text);
    print_cell(listing, LIFETIME, units_time(block->lifetime).text);
    print_cell(listing, TYPE, query_type_name(block->type));
    print_cell(listing, THREAD, thread);
    print_cell(listing, ADDRESS, address);
    report_print_origin(listing->report, block->stack, listing->used);
    free(thread);
    return true;
}

void report_print_blocks(const Report *report) {
    Listing listing = choose_columns(report);
    if (tape_table_has_spans(report_table(report))) {
        report_print_span(report, NULL);
    } else {
        for (int column = 0; column < COLUMN_COUNT; column++)
            print_cell(&listing, column, columns[column].name);
        puts("site");
    }
    report_walk_blocks(report, print_block, &listing);
    const QueryFigures *total = &report->result->tally.total;
    print_cell(&listing, SIZE, report_figure(report, total, QUERY_SIZE).text);
    printf("total, in %s\n", report_blocks(report, total, QUERY_COUNT).text);
    if (listing.count < total->of[QUERY_COUNT])
        layout_paragraph(report->width, "", "%s of them shown; --top 0 shows all.",
                         units_count(listing.count).text);
}
