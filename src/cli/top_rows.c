#include "cli/top_rows.h"

#include "cli/layout.h"
#include "cli/report_blocks.h"

typedef struct {
    const Report *report;
    uint64_t first, earliest; // the number and the end that a span must reach
    uint64_t next;
} Printer;

static bool print_new(void *context, const QueryBlock *span) {
    Printer *printer = context;
    if (span->block >= printer->first && span->ended >= printer->earliest)
        report_print_span(printer->report, span);
    printer->next = MAX_OF(printer->next, span->block + 1);
    return true;
}

void top_rows_print(TopRows *rows, const TopOptions *options, TopFrame *frame) {
    Query query = *options->source.query;
    query.keys = (QueryKeys){{QUERY_KEY_STACK}, options->with_stacks};
    Report report = {.query = &query,
                     .tape = frame->tape,
                     .result = &frame->result,
                     .width = layout_output_width()};
    // The frame's own filter has gone.
    frame->result.selection.filter = &query.filter;
    Printer printer = {.report = &report, .first = rows->next, .next = rows->next};
    if (!rows->has_begun) {
        report_print_span(&report, NULL);
        printer.earliest = frame->is_last && !options->source.from ? 0 : frame->first_time;
    }
    blocks_walk(frame->tape, &query, &frame->result, print_new, &printer);
    *rows = (TopRows){printer.next, true};
}
