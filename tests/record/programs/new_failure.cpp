// operator new fails, calls a handler that allocates, and throws through the agent.
#include "probe.h"

#include <new>

static volatile size_t huge = SIZE_MAX / 4;

SITE void in_handler() {
    use(new char[201]);
    std::set_new_handler(nullptr);
}

SITE void afterwards() {
    use(new char[202]);
    use(malloc(203));
}

int main() {
    for (int round = 0; round < 5; round++) {
        std::set_new_handler(in_handler);
        try {
            use(new char[huge]);
            CHECK(false);
        } catch (const std::bad_alloc &) {
            afterwards();
        }
        CHECK(!use(new (std::nothrow) char[huge]));
    }
}
