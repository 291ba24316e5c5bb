#include "export/names.h"

#include "base/text.h"

#include <stdio.h>

char *names_call(const StackCall *call) {
    if (call->function && *call->function)
        return text_printable(call->function);
    char *address = stack_call_address(call), *name = text_printable(address);
    free(address);
    return name;
}

const char *names_ending(uint32_t frame) {
    return frame == TAPE_FRAME_CUT ? "[deeper frames cut]" : "[callers unknown]";
}

char *names_command(const QueryResult *result) {
    const TapeCatalog *catalog = result->catalog;
    const bool *threads = result->selection.threads;
    for (size_t index = 0; index < catalog->threads.count; index++)
        if (!threads || threads[index])
            return text_printable(
                catalog->processes.items[catalog->threads.items[index].process].command);
    return text_printable(catalog->processes.count ? catalog->processes.items[0].command : "");
}

void names_build_id(const TapeModule *module, char text[2 * TAPE_MAX_BUILD_ID + 1]) {
    *text = '\0';
    for (size_t index = 0; index < module->build_id_size; index++)
        snprintf(text + 2 * index, 3, "%02x", module->build_id[index]);
}
