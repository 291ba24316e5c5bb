// A library that is loaded after an attach. NAME keeps two blocks of 100 bytes.
#include "probe.h"

#include <heaptape/annotate.h>

SITE void NAME() {
    use(malloc(100));
    heaptape_mark("in-plugin");
    use(new char[100]);
}

extern "C" void entry() {
    NAME();
}
