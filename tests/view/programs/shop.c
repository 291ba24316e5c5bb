// shop ORDERS: loads a catalogue, serves orders, and leaks a receipt for each.
#include <heaptape/annotate.h>

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define SITE __attribute__((noipa))

enum {
    ITEMS = 100
};

static void *catalogue[ITEMS], *volatile last;

SITE void load_catalogue(void) {
    for (int item = 0; item < ITEMS; item++)
        catalogue[item] = malloc(10000);
}

SITE void drop_catalogue(void) {
    for (int item = 0; item < ITEMS; item++)
        free(catalogue[item]);
}

SITE void print_receipt(void) {
    last = malloc(1000); // the planted leak
}

SITE void parse_order(void) {
    for (int field = 0; field < 10; field++)
        free(last = malloc(48));
}

SITE void serve_order(void) {
    parse_order();
    print_receipt();
}

SITE void refund(void) {
    print_receipt();
}

SITE void make_report(void) {
    void *table = malloc(4 << 20);
    usleep(20000);
    free(table);
}

// A test renames this function.
SITE void *stranger(void *unused) {
    pthread_setname_np(pthread_self(), "<b>clerk</b>");
    last = malloc(7777);
    return unused;
}

int main(int argc, char **argv) {
    int orders = argc > 1 ? atoi(argv[1]) : 0;
    load_catalogue();
    heaptape_mark("open");
    for (int order = 0; order < orders; order++) {
        serve_order();
        usleep(200000 / orders);
    }
    heaptape_mark("closed");
    refund();
    make_report();
    drop_catalogue();
    pthread_t thread;
    pthread_create(&thread, NULL, stranger, NULL);
    pthread_join(thread, NULL);
}
