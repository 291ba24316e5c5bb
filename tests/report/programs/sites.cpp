// Allocates known amounts through the kinds of wrapper that a report must see through.
#include <cstdlib>
#include <cstring>
#include <map>
#include <pthread.h>
#include <unistd.h>
#include <vector>

#define SITE __attribute__((noinline))

static void use(void *block) {
    __asm__ volatile("" : : "r"(block) : "memory");
}

extern "C" SITE void *xmalloc(size_t size) {
    void *block = malloc(size);
    use(block);
    return block;
}

SITE void g() {
    use(new char[700001]); // line of g
}

SITE void f() {
    g();
}

SITE void through_wrapper() {
    use(xmalloc(500002));
}

SITE void through_libc() {
    static char text[300003];
    memset(text, 'x', sizeof text - 1);
    use(strdup(text));
}

template <typename Item> struct Index {
    std::vector<Item> items;
    SITE void fill() {
        items.resize(8000000 / sizeof(Item));
        use(items.data());
    }
};

SITE void churn() {
    for (int round = 0; round < 5000; round++) {
        void *block = malloc(24);
        use(block);
        free(block);
    }
}

SITE void hold_a_while() {
    void *block = malloc(77);
    use(block);
    usleep(5000);
    free(block);
}

SITE void descend(int depth) {
    if (depth > 0)
        descend(depth - 1);
    else
        use(malloc(9));
    use(nullptr);
}

SITE void *work(void *) {
    pthread_setname_np(pthread_self(), "helper");
    use(malloc(200004));
    return nullptr;
}

int main(int argc, char **argv) {
    f();
    through_wrapper();
    through_libc();
    Index<std::map<int, int>::value_type>().fill();
    churn();
    hold_a_while();
    descend(argc > 1 ? atoi(argv[1]) : 100);
    pthread_t thread;
    pthread_create(&thread, nullptr, work, nullptr);
    return pthread_join(thread, nullptr);
}
