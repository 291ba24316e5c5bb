// The report of a dump, as JSON. docs/dumps.md lists the keys.
#include "cli/dump_report.h"

#include "base/json.h"
#include "query/stack_walk.h"

#include <inttypes.h>
#include <stdio.h>

static void put_number(Json *json, const char *name, uint64_t value, bool is_known) {
    if (is_known)
        json_number(json, name, value);
    else
        json_text(json, name, NULL);
}

// As text, since many readers of JSON keep only 53 bits of a number.
static void put_address(Json *json, const char *name, uint64_t address, bool is_known) {
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    json_text(json, name, is_known ? text : NULL);
}

static void put_thread(Json *json, const char *name, uint32_t tid, const char *thread_name) {
    json_object(json, name);
    json_number(json, "id", tid);
    json_text(json, "name", thread_name);
    json_end(json);
}

static void put_stack(Json *json, const TapeCatalog *catalog, uint32_t stack) {
    json_array(json, "stack");
    for (StackPosition at = {stack, 0}; stack_has_call(catalog, at);
         at = stack_caller(catalog, at)) {
        StackCall call = stack_call(catalog, at);
        json_object(json, NULL);
        json_text(json, "function", call.function);
        json_text(json, "file", call.file);
        put_number(json, "line", call.line, call.line != 0);
        json_text(json, "module", call.module);
        json_number(json, "offset", call.offset);
        json_flag(json, "inlined", call.inlined);
        json_end(json);
    }
    json_end(json);
    json_flag(json, "stack_cut", stack_ending(catalog, stack) == STACK_CUT);
    json_flag(json, "stack_unfinished", stack_ending(catalog, stack) == STACK_UNFINISHED);
}

// Threads have no sizes.
static void put_figures(Json *json, size_t count) {
    json_number(json, "count", count);
    json_text(json, "size", NULL);
    json_text(json, "impact", NULL);
    json_text(json, "peak", NULL);
}

static void put_rows(Json *json, const DumpReport *report) {
    const Dump *dump = &report->dump;
    json_object(json, "total");
    put_figures(json, dump->threads.count);
    json_end(json);
    json_array(json, "rows");
    for (size_t index = 0; index < dump->threads.count; index++) {
        const DumpThread *thread = &dump->threads.items[index];
        json_object(json, NULL);
        put_thread(json, "thread", thread->tid, thread->name);
        json_flag(json, "faulting", dump->faulting_tid != 0 && thread->tid == dump->faulting_tid);
        put_figures(json, 1);
        put_stack(json, &report->stacks.catalog, report->stacks.stacks[index]);
        json_end(json);
    }
    json_end(json);
}

static void put_cause(Json *json, const Dump *dump) {
    if (!dump->cause) {
        json_text(json, "cause", NULL);
        return;
    }
    json_object(json, "cause");
    json_text(json, "name", dump->cause);
    json_text(json, "explanation", dump->explanation);
    json_text(json, "message", dump->message);
    json_flag(json, "heap_corruption", dump->is_heap_corruption);
    put_address(json, "address", dump->address, dump->has_address);
    put_number(json, "thread", dump->faulting_tid, dump->faulting_tid != 0);
    json_end(json);
}

static void put_block(Json *json, const TapeCatalog *catalog, const DumpBlock *block) {
    static const char *const relations[] = {"inside",       "after",       "before",  "freed_again",
                                            "freed_inside", "being_freed", "precedes"};
    const TapeThread *threads = catalog->threads.items;
    json_object(json, NULL);
    json_text(json, "relation", relations[block->relation]);
    put_number(json, "distance", block->distance, block->relation <= DUMP_BEFORE);
    put_address(json, "address", block->address, true);
    json_number(json, "size", block->size);
    json_number(json, "allocated_us", block->allocated);
    put_thread(json, "thread", threads[block->thread].tid, threads[block->thread].name);
    put_number(json, "freed_us", block->freed, block->freed != TAPE_NEVER);
    if (block->freed != TAPE_NEVER)
        put_thread(json, "freed_by", threads[block->freed_by].tid, threads[block->freed_by].name);
    else
        json_text(json, "freed_by", NULL);
    put_stack(json, catalog, block->stack);
    json_end(json);
}

static void put_modules(Json *json, const DumpReport *report) {
    const Dump *dump = &report->dump;
    const ModuleOutcome *outcomes = report->stacks.outcomes;
    json_array(json, "modules");
    for (size_t index = 0; index < dump->modules.count; index++) {
        const DumpModule *module = &dump->modules.items[index];
        DumpBuildId id = dump_report_build_id(&module->file);
        json_object(json, NULL);
        json_text(json, "path", module->file.path);
        json_text(json, "build_id", *id.text ? id.text : NULL);
        put_address(json, "start", module->start, true);
        put_address(json, "end", module->end, true);
        json_text(json, "symbols", dump_report_symbols(&outcomes[index]));
        json_end(json);
    }
    json_end(json);
    json_array(json, "modules_without_symbols");
    for (size_t index = 0; index < dump->modules.count; index++)
        if (dump_report_lacks_symbols(&dump->modules.items[index], &outcomes[index]))
            json_text(json, NULL, dump->modules.items[index].file.path);
    json_end(json);
}

void dump_report_print_json(const DumpReport *report) {
    const Dump *dump = &report->dump;
    Json json = {0};
    json_object(&json, NULL);
    json_flag(&json, "complete", dump->warnings.count == 0);
    json_flag(&json, "estimated", false);
    json_array(&json, "warnings");
    for (size_t index = 0; index < dump->warnings.count; index++)
        json_text(&json, NULL, dump->warnings.items[index]);
    json_end(&json);
    json_text(&json, "dump", dump->format == DUMP_CORE ? "core" : "minidump");
    put_number(&json, "pid", dump->pid, dump->pid != 0);
    json_text(&json, "command", dump->command);
    put_cause(&json, dump);
    json_text(&json, "tape", report->tape ? report->tape_path : NULL);
    json_array(&json, "blocks");
    for (size_t index = 0; report->tape && index < report->blocks.count; index++)
        put_block(&json, tape_catalog(report->tape), &report->blocks.blocks[index]);
    json_end(&json);
    put_modules(&json, report);
    put_rows(&json, report);
    json_end(&json);
    fwrite(json.text.bytes, 1, json.text.size, stdout);
    putchar('\n');
    buffer_free(&json.text);
}
