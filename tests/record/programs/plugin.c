// Built several times, with the same layout but another NAME and size of frame.
#include "probe.h"

SITE static void *NAME(size_t size) {
    char frame[FRAME];
    use(frame);
    return malloc(size);
}

void *plugin_allocate(size_t size) {
    return NAME(size);
}

void plugin_free(void *block) {
    free(block);
}
