// Leaks in ways that look like a runtime's own blocks. Its argument picks one.
#include <cstdlib>
#include <cstring>
#include <heaptape/annotate.h>
#include <pthread.h>
#include <sstream>
#include <string>
#include <unistd.h>

static void *volatile kept;

static void *end_in_a_tail_call(void *) {
    return malloc(100000);
}

static void *do_nothing(void *unused) {
    return unused;
}

int main(int argc, char **argv) {
    const std::string way = argv[argc - 1];
    pthread_t thread;
    if (way == "tail" && pthread_create(&thread, nullptr, end_in_a_tail_call, nullptr) == 0)
        pthread_join(thread, nullptr);
    if (way == "stream") {
        auto *stream = new std::ostringstream;
        for (int number = 0; number < 100000; number++)
            *stream << number;
    }
    for (int number = 0; way == "environment" && number < 2000; number++)
        setenv("COUNTER", std::to_string(number).c_str(), 1);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 65536);
    for (int count = 0; way == "threads" && count < 600; count++)
        pthread_create(&thread, &small, do_nothing, nullptr);
    for (int count = 0; way == "slowly" && count < 600; count++, usleep(1000))
        kept = malloc(1000);
    heaptape_mark("idle");
    heaptape_mark("busy");
    free(kept = malloc(1));
    return 0;
}
