// Follows its arguments: `load PATH` runs a plugin, `unload` closes it, `run COMMAND` calls a
// shell, and `pause` says so and waits for a line.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *load(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    ((void (*)(void))dlsym(library, "plugin_run"))();
    return library;
}

int main(int count, char **words) {
    void *library = NULL;
    int failed = 0;
    for (int index = 1; index < count && !failed; index++) {
        if (strcmp(words[index], "load") == 0)
            library = load(words[++index]);
        else if (strcmp(words[index], "unload") == 0)
            failed = dlclose(library);
        else if (strcmp(words[index], "run") == 0)
            failed = system(words[++index]);
        else
            failed = puts("paused") < 0 || fflush(stdout) || getchar() != '\n';
    }
    return failed != 0;
}
