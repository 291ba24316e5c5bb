// A whole stack as text, innermost call first, with a mark at its site.
#include "cli/report.h"

#include "cli/layout.h"

#include <stdio.h>

enum {
    INDENT = 6,
    LONGEST_CYCLE = 32,
    LEAST_REPEATS = 2
};

typedef ARRAY_OF(StackPosition) Calls;

// The `length` calls from some index on, which follow `repeats` more times.
typedef struct {
    size_t length, repeats;
} Cycle;

static Cycle cycle_at(const TapeCatalog *catalog, const Calls *calls, size_t start) {
    Cycle best = {1, 0};
    for (size_t length = 1; length <= LONGEST_CYCLE; length++) {
        size_t equal = 0;
        while (start + length + equal < calls->count &&
               stack_call_id(catalog, calls->items[start + equal]) ==
                   stack_call_id(catalog, calls->items[start + length + equal]))
            equal++;
        size_t repeats = equal / length;
        if (repeats >= LEAST_REPEATS && repeats * length > best.repeats * best.length)
            best = (Cycle){length, repeats};
    }
    return best;
}

static void print_call(const Report *report, StackPosition position, StackPosition site) {
    bool is_site = position.stack == site.stack && position.symbol == site.symbol;
    StackCall call = stack_call(report->result->catalog, position);
    printf("%*s", INDENT, is_site ? "> " : "");
    report_print_call(&call, layout_rest(report->width, INDENT));
    putchar('\n');
}

static void print_remark(const Report *report, const char *remark) {
    layout_paragraph(report->width, "      ", "(%s)", remark);
}

static void print_repeats(const Report *report, Cycle cycle) {
    char remark[128];
    if (cycle.length == 1)
        snprintf(remark, sizeof remark, "that call %s more times", units_count(cycle.repeats).text);
    else
        snprintf(remark, sizeof remark, "those %zu calls %s more times", cycle.length,
                 units_count(cycle.repeats).text);
    print_remark(report, remark);
}

void report_print_stack(const Report *report, uint32_t stack) {
    const TapeCatalog *catalog = report->result->catalog;
    Calls calls = {0};
    for (StackPosition at = {stack, 0}; stack_has_call(catalog, at); at = stack_caller(catalog, at))
        ARRAY_PUSH(calls, at);
    StackPosition site = sites_of(&report->result->sites, stack);
    for (size_t start = 0; start < calls.count;) {
        Cycle cycle = cycle_at(catalog, &calls, start);
        for (size_t index = 0; index < cycle.length; index++)
            print_call(report, calls.items[start + index], site);
        if (cycle.repeats > 0)
            print_repeats(report, cycle);
        start += cycle.length * (cycle.repeats + 1);
    }
    StackEnding ending = stack_ending(catalog, stack);
    if (ending == STACK_CUT)
        print_remark(report, "cut here: the stack was deeper than the limit");
    else if (ending == STACK_UNFINISHED)
        print_remark(report, "unfinished: the next frame has no unwind information");
    else if (calls.count == 0)
        print_remark(report, "no stack");
    free(calls.items);
}
