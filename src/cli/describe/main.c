// heaptape-describe FORMAT TEMPLATE OUTPUT runs during the build. It copies the template, and puts
// what the tables of options say in place of the line that ends with the marker.
#include "base/memory.h"
#include "cli/describe/completion.h"
#include "cli/describe/manual.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static const char marker[] = "%TABLES%\n";

static const struct {
    const char *name;
    void (*print)(void);
} formats[] = {{"manual", manual_print},
               {"bash", completion_print_bash},
               {"zsh", completion_print_zsh},
               {"fish", completion_print_fish}};

static bool fill(const char *template, const char *output, void (*print)(void)) {
    if (!freopen(template, "r", stdin) || !freopen(output, "w", stdout))
        return false;
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        if (strstr(line, marker))
            print();
        else
            fputs(line, stdout);
    }
    return !ferror(stdin) && fflush(stdout) == 0 && !ferror(stdout);
}

int main(int argc, char **argv) {
    for (size_t index = 0; argc == 4 && index < COUNT_OF(formats); index++) {
        if (strcmp(argv[1], formats[index].name) != 0)
            continue;
        if (fill(argv[2], argv[3], formats[index].print))
            return 0;
        perror("heaptape-describe: cannot fill the template");
        return 1;
    }
    fputs("Usage: heaptape-describe manual|bash|zsh|fish TEMPLATE OUTPUT\n", stderr);
    return 1;
}
