// Folded stacks, as flamegraph.pl, inferno and speedscope read them: `main;load;grow 512`.
#include "export/flame.h"

#include <inttypes.h>

// A semicolon would split the name, and a number after its last space would pass for a value.
static char *folded_name(const char *name) {
    char *safe = memory_copy_text(name), *space = strrchr(safe, ' ');
    for (char *next = safe; (next = strchr(next, ';')) != NULL;)
        *next = ':';
    if (space && space[1 + strspn(space + 1, "0123456789.")] == '\0')
        *space = '_';
    return safe;
}

static bool write_folded(Export *export, Error *error) {
    Flame flame;
    if (!flame_build(&flame, export, error))
        return false;
    size_t name_count = flame.names.texts.count;
    char **names = (char **)memory_zeroed(name_count, sizeof *names);
    for (size_t index = 0; index < name_count; index++)
        names[index] = folded_name(flame.names.texts.items[index]);
    const FlameNode *nodes = flame.nodes.items;
    ARRAY_OF(uint32_t) path = {0};
    for (uint32_t leaf = 1; leaf < flame.nodes.count && !export->output.failure; leaf++) {
        if (nodes[leaf].own == 0)
            continue;
        for (uint32_t node = leaf; node != 0; node = nodes[node].parent)
            ARRAY_PUSH(path, nodes[node].name);
        while (path.count > 0) {
            stream_text(&export->output, names[path.items[--path.count] - 1]);
            stream_text(&export->output, path.count > 0 ? ";" : " ");
        }
        stream_format(&export->output, "%" PRIu64 "\n", nodes[leaf].own);
    }
    free(path.items);
    for (size_t index = 0; index < name_count; index++)
        free(names[index]);
    free((void *)names);
    flame_free(&flame);
    return true;
}

const ExportFormat export_folded = {
    .name = "folded", .keys = {{QUERY_KEY_STACK}, 1}, .is_flame = true, .write = write_folded};
