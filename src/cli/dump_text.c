// The report of a dump, as text.
#include "cli/dump_report.h"

#include "cli/layout.h"
#include "cli/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_THREADS_NAMED = 8, // in the heading of one stack
    SYMBOLS_COLUMN = 10
};

// Prints the stacks of one catalog as the report of a tape does.
typedef struct {
    QueryResult result;
    Report report;
} StackPrinter;

static void printer_open(StackPrinter *printer, const TapeCatalog *catalog) {
    *printer =
        (StackPrinter){.result.catalog = catalog,
                       .report = {.width = layout_output_width(), .result = &printer->result}};
    sites_find(&printer->result.sites, catalog, TAPE_HEAP, &(Patterns){0});
}

static void append_thread(Buffer *text, uint32_t tid, const char *name) {
    char *part = name ? memory_format("%u (%s)", tid, name) : memory_format("%u", tid);
    buffer_append(text, part);
    free(part);
}

static void print_overview(const DumpReport *report, size_t width) {
    const Dump *dump = &report->dump;
    for (size_t index = 0; index < dump->warnings.count; index++)
        layout_paragraph(width, "Warning: ", "%s", dump->warnings.items[index]);
    if (dump->warnings.count > 0)
        putchar('\n');
    layout_paragraph(width, "Dump       ", "%s, a %s of process %u with %s", report->path,
                     dump->format == DUMP_CORE ? "core file" : "minidump", dump->pid,
                     report_amount(dump->threads.count, "thread", "threads").text);
    if (dump->command)
        layout_paragraph(width, "Command    ", "%s", dump->command);
    if (dump->cause)
        layout_paragraph(width, "Cause      ", "%s%s%s%s",
                         dump->is_heap_corruption ? "heap corruption. " : "", dump->cause,
                         dump->explanation ? ": " : "", dump->explanation ? dump->explanation : "");
    else
        layout_paragraph(width, "Cause      ", "none: the process was running");
    if (dump->message)
        layout_paragraph(width, "Message    ", "%s", dump->message);
    if (dump->has_address)
        layout_paragraph(width, "Address    ", "0x%" PRIx64 "%s", dump->address,
                         dump->address < DUMP_NEAR ? ", probably through a null pointer" : "");
    if (report->tape)
        layout_paragraph(width, "Tape       ", "%s", report->tape_path);
}

static char *describe_relation(const DumpBlock *block) {
    ReportAmount distance = report_amount(block->distance, "byte", "bytes");
    switch (block->relation) {
    case DUMP_INSIDE:
        return memory_format("The address lies %s into", distance.text);
    case DUMP_AFTER:
        return memory_format("The address lies %s past the end of", distance.text);
    case DUMP_BEFORE:
        return memory_format("The address lies %s before", distance.text);
    case DUMP_FREED_AGAIN:
        return memory_copy_text("A double free, most likely of");
    case DUMP_FREED_INSIDE:
        return memory_copy_text("An invalid free, most likely of a pointer into");
    case DUMP_BEING_FREED:
        return memory_copy_text("The damage showed in the free of");
    default:
        return memory_copy_text("Just before it, and so a suspect for an overflow, lies");
    }
}

static void print_event(const StackPrinter *printer, const char *label, uint64_t time,
                        uint32_t thread, const char *end) {
    const TapeThread *entry = &printer->result.catalog->threads.items[thread];
    layout_paragraph(printer->report.width, label, "at %s by thread %u (%s)%s",
                     units_time(time).text, entry->tid, entry->name, end);
}

static void print_block(const StackPrinter *printer, const DumpBlock *block) {
    bool was_freed = block->freed != TAPE_NEVER && block->relation != DUMP_BEING_FREED;
    char *relation = describe_relation(block);
    putchar('\n');
    layout_paragraph(printer->report.width, "", "%s a block of %s at 0x%" PRIx64 "%s.", relation,
                     report_amount(block->size, "byte", "bytes").text, block->address,
                     was_freed ? ", which was already freed" : "");
    free(relation);
    if (was_freed)
        print_event(printer, "  Freed ", block->freed, block->freed_by, "");
    print_event(printer, "  Allocated ", block->allocated, block->thread, ":");
    report_print_stack(&printer->report, block->stack);
}

static void print_blocks(const DumpReport *report, size_t width) {
    const Dump *dump = &report->dump;
    bool is_overflow = dump->explanation && strcmp(dump->explanation, "stack overflow") == 0;
    bool may_be_heap = dump->has_address && dump->address >= DUMP_NEAR && !is_overflow;
    if (!report->tape || !(dump->is_heap_corruption || may_be_heap))
        return;
    if (report->blocks.count == 0) {
        putchar('\n');
        layout_paragraph(width, "", "%s. It has none from before an attach or a fork.",
                         dump->has_address ? "The tape has no heap block at or near that address"
                                           : "The tape does not show which block is at fault");
        return;
    }
    StackPrinter printer;
    printer_open(&printer, tape_catalog(report->tape));
    for (size_t index = 0; index < report->blocks.count; index++)
        print_block(&printer, &report->blocks.blocks[index]);
    sites_free(&printer.result.sites);
}

// Names the threads from `first` on that have its stack, and marks them as shown.
static void print_heading(const DumpReport *report, size_t first, bool *shown, size_t width) {
    const Dump *dump = &report->dump;
    Buffer names = {0};
    size_t count = 0;
    for (size_t index = first; index < dump->threads.count; index++) {
        if (shown[index] || report->stacks.stacks[index] != report->stacks.stacks[first])
            continue;
        shown[index] = true;
        if (count++ < MOST_THREADS_NAMED) {
            buffer_append(&names, count > 1 ? ", " : "");
            append_thread(&names, dump->threads.items[index].tid, dump->threads.items[index].name);
        }
    }
    buffer_put(&names, "", 1);
    if (count == 1)
        layout_paragraph(width, "", "Thread %s", (const char *)names.bytes);
    else
        layout_paragraph(width, "", "%s threads: %s%s", units_count(count).text,
                         (const char *)names.bytes, count > MOST_THREADS_NAMED ? ", ..." : "");
    buffer_free(&names);
}

static void print_faulting(const DumpReport *report, const StackPrinter *printer, size_t index) {
    const DumpThread *thread = &report->dump.threads.items[index];
    Buffer name = {0};
    append_thread(&name, thread->tid, thread->name);
    putchar('\n');
    layout_paragraph(printer->report.width, "", "Faulting thread %.*s", (int)name.size,
                     (const char *)name.bytes);
    buffer_free(&name);
    report_print_stack(&printer->report, report->stacks.stacks[index]);
}

static void print_module(const DumpModule *module, const ModuleOutcome *outcome, size_t width) {
    const char *symbols = dump_report_symbols(outcome);
    int used = printf("  %012" PRIx64 "  %-*s %-12.12s  ", module->start, SYMBOLS_COLUMN,
                      symbols ? symbols : "-", dump_report_build_id(&module->file).text);
    layout_print(module->file.path, layout_rest(width, (size_t)used));
    putchar('\n');
}

static void print_lack(const TapeModule *module, const ModuleOutcome *outcome, size_t width) {
    if (outcome->failure)
        layout_paragraph(width, "  ", "%s", outcome->failure);
    else
        layout_paragraph(width, "  ",
                         "%s: %zu of its %zu frames have a function, and %zu a line. %s",
                         module->path, outcome->named, outcome->frames, outcome->located,
                         outcome->remark ? outcome->remark : "");
}

static void print_modules(const DumpReport *report, size_t width) {
    const Dump *dump = &report->dump;
    const ModuleOutcome *outcomes = report->stacks.outcomes;
    printf("\nModules\n  %-12s  %-*s %-12s  Path\n", "Start", SYMBOLS_COLUMN, "Symbols",
           "Build id");
    for (size_t index = 0; index < dump->modules.count; index++)
        print_module(&dump->modules.items[index], &outcomes[index], width);
    size_t lacking = 0;
    for (size_t index = 0; index < dump->modules.count; index++) {
        if (!dump_report_lacks_symbols(&dump->modules.items[index], &outcomes[index]))
            continue;
        if (lacking++ == 0)
            puts("\nMissing symbols (add them with --symbols DIR)");
        print_lack(&dump->modules.items[index].file, &outcomes[index], width);
    }
}

void dump_report_print_text(const DumpReport *report) {
    const Dump *dump = &report->dump;
    StackPrinter printer;
    printer_open(&printer, &report->stacks.catalog);
    size_t width = printer.report.width;
    bool *shown = memory_zeroed(dump->threads.count + 1, sizeof *shown);
    print_overview(report, width);
    const DumpThread *faulting = dump_faulting_thread(dump);
    if (faulting) {
        shown[faulting - dump->threads.items] = true;
        print_faulting(report, &printer, (size_t)(faulting - dump->threads.items));
    }
    print_blocks(report, width);
    for (size_t index = 0; index < dump->threads.count; index++) {
        if (shown[index])
            continue;
        putchar('\n');
        print_heading(report, index, shown, width);
        report_print_stack(&printer.report, report->stacks.stacks[index]);
    }
    print_modules(report, width);
    free(shown);
    sites_free(&printer.result.sites);
}
