// plugin_host MODE LIBRARY...: loads each library, makes two blocks in it, frees one and unloads
// it.
#include "probe.h"

#include <dlfcn.h>

typedef struct {
    void *(*allocate)(size_t);
    void (*free)(void *);
} Plugin;

SITE void through_plugin(Plugin plugin) {
    use(plugin.allocate(50));
    plugin.free(plugin.allocate(50));
}

SITE void across_the_border(Plugin plugin) {
    free(plugin.allocate(60));
    plugin.free(malloc(60));
}

int main(int count, char **arguments) {
    const char *mode = arguments[1];
    for (int index = 2; index < count; index++) {
        int flags =
            is(mode, "lazy") ? RTLD_LAZY : RTLD_NOW | (is(mode, "deep") ? RTLD_DEEPBIND : 0);
        void *library = is(mode, "namespace") ? dlmopen(LM_ID_NEWLM, arguments[index], flags)
                                              : dlopen(arguments[index], flags);
        CHECK(library);
        if (is(mode, "delete"))
            CHECK(unlink(arguments[index]) == 0);
        Plugin plugin = {dlsym(library, "plugin_allocate"), dlsym(library, "plugin_free")};
        through_plugin(plugin);
        if (is(mode, "deep"))
            across_the_border(plugin);
        if (is(mode, "addresses"))
            printf("%p\n", (void *)plugin.allocate);
        CHECK(dlclose(library) == 0);
    }
}
