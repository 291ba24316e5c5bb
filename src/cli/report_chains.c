// Chains of wakers, as text and as JSON.
//
//     1.20 s  main (4121) waited in Queue::pop  queue.h:31  (40 waits)
//               woken by worker (4122) in Queue::push  queue.h:24
#include "cli/report.h"

#include "cli/fields.h"
#include "cli/layout.h"
#include "query/wakes.h"

#include <stdio.h>

enum {
    FIGURE_WIDTH = 10,
    MOST_IN_JSON = 100
};

// Returns the columns that are left.
static size_t print_link(const Report *report, const WakeLink *link, const char *verb,
                         size_t room) {
    const TapeCatalog *catalog = report->result->catalog;
    char *name = report_owner_name(report, QUERY_KEY_THREAD, link->thread);
    room = layout_rest(room, layout_print(name, room / 3));
    free(name);
    StackPosition site = sites_of(&report->result->sites, link->stack);
    if (!stack_has_call(catalog, site))
        return room;
    int used = printf(" %sin ", verb);
    room = layout_rest(room, (size_t)MAX_OF(used, 0));
    StackCall call = stack_call(catalog, site);
    return room - report_print_call(&call, room);
}

static void print_chain(const Report *report, const WakeChain *chain) {
    int used = printf("%*s  ", FIGURE_WIDTH, units_nanoseconds(chain->size).text);
    size_t room = print_link(report, chain->links, "waited ",
                             layout_rest(report->width, (size_t)MAX_OF(used, 0)));
    ReportAmount count = report_amount(chain->count, "wait", "waits");
    if (layout_columns(count.text) + 4 <= room)
        printf("  (%s)", count.text);
    for (size_t index = 1; index < chain->length; index++) {
        used = printf("\n%*s%s ", FIGURE_WIDTH + 4, "",
                      index == 1 ? "woken by" : "which was woken by");
        print_link(report, &chain->links[index], "",
                   layout_rest(report->width, (size_t)MAX_OF(used, 0)));
    }
    putchar('\n');
}

void report_print_chains(const Report *report) {
    WakeChains chains = wakes_find(report->tape, report->result);
    size_t shown = MIN_OF(chains.count, report->top);
    if (shown < chains.count)
        printf("\nChains of wakers (%zu of %s)\n", shown, units_count(chains.count).text);
    else if (shown > 0)
        puts("\nChains of wakers");
    for (size_t index = 0; index < shown; index++)
        print_chain(report, &chains.items[index]);
    free(chains.items);
}

static void print_json_link(const Report *report, const WakeLink *link) {
    const TapeThread *thread = &report->result->catalog->threads.items[link->thread];
    Fields fields = {.format = FIELDS_JSON};
    fields_begin(&fields);
    fields_begin_group(&fields, "thread");
    fields_number(&fields, "id", thread->tid, true);
    fields_text(&fields, "name", thread->name);
    fields_end_group(&fields);
    report_print_json_stack(report, "stack", link->stack);
    fields_end(&fields);
}

void report_print_json_chains(const Report *report) {
    WakeChains chains = wakes_find(report->tape, report->result);
    fputs("  \"chains\": [", stdout);
    for (size_t index = 0; index < MIN_OF(chains.count, MIN_OF(report->top, MOST_IN_JSON));
         index++) {
        const WakeChain *chain = &chains.items[index];
        Fields fields = {.format = FIELDS_JSON};
        fputs(index ? ",\n    " : "\n    ", stdout);
        fields_begin(&fields);
        fields_number(&fields, "count", chain->count, true);
        fields_number(&fields, "size", chain->size, true);
        fields_name(&fields, "links");
        for (size_t link = 0; link < chain->length; link++) {
            fputs(link ? ", " : "[", stdout);
            print_json_link(report, &chain->links[link]);
        }
        putchar(']');
        fields_end(&fields);
    }
    puts("],");
    free(chains.items);
}
