// Leaves frames by an exception, by longjmp and by cancellation, and allocates before and after.
#include "probe.h"

#include <csetjmp>
#include <pthread.h>

static std::jmp_buf target;

SITE void before_leaving() {
    use(malloc(31));
}

SITE void after_landing() {
    use(malloc(32));
}

SITE void while_unwinding() {
    use(malloc(33));
}

struct Guard {
    ~Guard() {
        while_unwinding();
    }
};

SITE void dive(int depth, void (*leave)()) {
    if (depth > 0)
        return dive(depth - 1, leave);
    before_leaving();
    leave();
}

SITE void *catches(void *) {
    for (int round = 0; round < 100; round++) {
        try {
            Guard guard;
            dive(round % 5, [] { throw 1; });
        } catch (int) {
            after_landing();
        }
    }
    return nullptr;
}

SITE void jumps() {
    for (volatile int round = 0; round < 100; round = round + 1) {
        if (setjmp(target) == 0)
            dive(round % 5, [] { std::longjmp(target, 1); });
        after_landing();
    }
}

SITE void *is_cancelled(void *) {
    Guard guard;
    pthread_cancel(pthread_self());
    // malloc is no cancellation point, however long the agent waits in it.
    for (int round = 0; round < 100000; round++)
        free(use(malloc(8)));
    dive(3, pthread_testcancel);
    return nullptr;
}

int main() {
    pthread_t thread;
    void *result;
    pthread_create(&thread, nullptr, catches, nullptr);
    pthread_join(thread, nullptr);
    jumps();
    pthread_create(&thread, nullptr, is_cancelled, nullptr);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}
