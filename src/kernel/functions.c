#include "kernel/functions.h"

#include "base/sorted.h"

#include <stdio.h>
#include <string.h>

static int compare_functions(const void *left, const void *right) {
    const KernelFunction *one = left, *other = right;
    if (one->address != other->address)
        return one->address < other->address ? -1 : 1;
    return (one->name > other->name) - (one->name < other->name);
}

// A line is as in "ffffffff81000000 T name	[module]".
bool functions_load(KernelFunctions *functions) {
    FILE *file = fopen("/proc/kallsyms", "re");
    bool sorted = true;
    uint64_t previous = 0;
    for (char line[1024], *end; file && fgets(line, sizeof line, file);) {
        uint64_t address = strtoull(line, &end, 16);
        // Padding before each function has a name too.
        if (strlen(end) < 4 || !strchr("tTwW", end[1]) || strncmp(end + 3, "__pfx_", 6) == 0)
            continue;
        if (address == 0)
            break;
        sorted &= address >= previous;
        previous = address;
        ARRAY_PUSH(functions->all, (KernelFunction){address, functions->names.size});
        buffer_put(&functions->names, end + 3, strcspn(end + 3, "\t\n"));
        buffer_put(&functions->names, "", 1);
    }
    if (file)
        fclose(file);
    if (!sorted)
        qsort(functions->all.items, functions->all.count, sizeof(KernelFunction),
              compare_functions);
    return functions->all.count > 0;
}

void functions_free(KernelFunctions *functions) {
    free(functions->all.items);
    buffer_free(&functions->names);
}

const char *functions_find(const KernelFunctions *functions, uint64_t address) {
    size_t after = SORTED_COUNT_UP_TO(functions->all, address, address - 1);
    return after > 0 ? (const char *)functions->names.bytes + functions->all.items[after - 1].name
                     : NULL;
}
