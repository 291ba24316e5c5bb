// Reaches the symbols module from tests.
//
//     symbols_driver allocator FILE
//     symbols_driver has-build-id FILE HEX
//     symbols_driver demangle|undecorate < symbols
//     symbols_driver lookup PATH [OPTION VALUE]... < addresses
//
// A lookup prints "ready" once the file is open. Then, for each hexadecimal address, it prints a
// line of function, file and line number for each frame, separated by tabs, and an empty line.
#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/module_probe.h"
#include "symbols/symbol_file.h"
#include "symbols/undecorate.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_ID = 64,
    MOST_DIRECTORIES = 8,
};

static size_t parse_id(const char *text, uint8_t *id) {
    size_t size = 0;
    for (; size < LONGEST_ID && text[0] && text[1]; text += 2)
        id[size++] = (uint8_t)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    return size;
}

// The context is "continue" or "cancel".
static bool on_download(void *context, const char *path, uint64_t done, uint64_t total) {
    fprintf(stderr, "download %s %" PRIu64 " %" PRIu64 "\n", path, done, total);
    return strcmp(context, "continue") == 0;
}

static void answer_addresses(SymbolFile *file) {
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        const SourceFrame *frames;
        size_t count = symbol_file_lookup(file, strtoull(line, NULL, 16), &frames);
        for (const SourceFrame *frame = frames; count > 0; frame++, count--)
            printf("%s\t%s\t%" PRIu32 "\n", frame->function ? frame->function : "",
                   frame->file ? frame->file : "", frame->line);
        putchar('\n');
    }
}

static int look_up(const char *path, char **options) {
    uint8_t id[LONGEST_ID];
    const char *directories[MOST_DIRECTORIES];
    SymbolSource source = {.path = path, .build_id = id, .descriptor = -1, .root = -1};
    SymbolSearch search = {.directories = directories};
    for (; options[0] && options[1]; options += 2) {
        const char *name = options[0], *value = options[1];
        if (strcmp(name, "--build-id") == 0) {
            source.build_id_size = parse_id(value, id);
        } else if (strcmp(name, "--size") == 0) {
            source.file_size = strtoull(value, NULL, 10);
        } else if (strcmp(name, "--modified") == 0) {
            source.modified = strtoull(value, NULL, 10);
        } else if (strcmp(name, "--descriptor") == 0) {
            source.descriptor = (int)strtol(value, NULL, 10);
        } else if (strcmp(name, "--root") == 0) {
            source.root = open(value, O_PATH | O_DIRECTORY);
        } else if (strcmp(name, "--directory") == 0 && search.directory_count < MOST_DIRECTORIES) {
            directories[search.directory_count++] = value;
        } else if (strcmp(name, "--download") == 0) {
            search.on_download = on_download;
            search.context = options[1];
        } else {
            return 2;
        }
    }
    Error error;
    SymbolFile *file = symbol_file_open(&source, &search, &error);
    if (!file) {
        fprintf(stderr, "%s\n", error.message);
        return 3;
    }
    if (symbol_file_remark(file))
        fprintf(stderr, "%s\n", symbol_file_remark(file));
    puts("ready");
    fflush(stdout);
    answer_addresses(file);
    symbol_file_close(file);
    return 0;
}

static int demangle_lines(bool windows) {
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        char *name = windows ? undecorate(line, DECORATION_X64) : demangle(line);
        puts(name);
        free(name);
    }
    free(line);
    return 0;
}

int main(int count, char **words) {
    if (count == 2 && strcmp(words[1], "demangle") == 0)
        return demangle_lines(false);
    if (count == 2 && strcmp(words[1], "undecorate") == 0)
        return demangle_lines(true);
    if (count >= 3 && strcmp(words[1], "lookup") == 0)
        return look_up(words[2], words + 3);
    int descriptor = count >= 3 ? open(words[2], O_RDONLY | O_NONBLOCK) : -1;
    if (descriptor >= 0 && strcmp(words[1], "allocator") == 0) {
        const char *allocator = module_probe_allocator(descriptor);
        puts(allocator ? allocator : "none");
        return 0;
    }
    if (descriptor >= 0 && count == 4 && strcmp(words[1], "has-build-id") == 0) {
        uint8_t id[LONGEST_ID];
        size_t size = parse_id(words[3], id);
        puts(module_probe_has_build_id(descriptor, id, size) ? "yes" : "no");
        return 0;
    }
    return 2;
}
