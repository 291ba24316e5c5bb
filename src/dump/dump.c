#include "dump/dump.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void dump_warn(Dump *dump, const char *format, ...) {
    Error sentence;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence.message, sizeof sentence.message, format, arguments);
    va_end(arguments);
    if (!string_pool_find(&dump->strings, sentence.message))
        ARRAY_PUSH(dump->warnings, string_pool_keep(&dump->strings, sentence.message));
}

bool dump_allow_step(Dump *dump) {
    const size_t most = 1 << 20;
    if (++dump->steps == most)
        dump_warn(dump, "After a million frames, threads show only their innermost.");
    return dump->steps < most;
}

const DumpModule *dump_module_at(const Dump *dump, uint64_t address) {
    for (size_t index = 0; index < dump->modules.count; index++) {
        const DumpModule *module = &dump->modules.items[index];
        if (address >= module->start && address < module->end)
            return module;
    }
    return NULL;
}

bool dump_module_is_agent(const DumpModule *module) {
    return strstr(text_base_name(module->file.path), "heaptape-agent") != NULL;
}

const DumpThread *dump_faulting_thread(const Dump *dump) {
    for (size_t index = 0; dump->faulting_tid && index < dump->threads.count; index++)
        if (dump->threads.items[index].tid == dump->faulting_tid)
            return &dump->threads.items[index];
    return NULL;
}

void dump_free(Dump *dump) {
    for (size_t index = 0; index < dump->threads.count; index++)
        free(dump->threads.items[index].frames.items);
    free(dump->threads.items);
    free(dump->modules.items);
    free(dump->suspects.items);
    free(dump->warnings.items);
    string_pool_free(&dump->strings);
    *dump = (Dump){0};
}
