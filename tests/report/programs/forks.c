// A child leaks a large block and ends; later its parent leaks a smaller one.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void *volatile kept;

__attribute__((noinline)) void leak_in_child(void) {
    kept = malloc(3000);
}

__attribute__((noinline)) void leak_in_parent(void) {
    kept = malloc(2000);
}

int main(void) {
    kept = malloc(10);
    if (fork() == 0) {
        free(kept);
        leak_in_child();
        _exit(0);
    }
    wait(NULL);
    usleep(300000);
    leak_in_parent();
    return 0;
}
