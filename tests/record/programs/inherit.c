// A child frees and resizes blocks of its parent's. Prints the child's id, then the parent's.
#include "probe.h"

SITE void *in_parent(void) {
    return malloc(1000);
}

SITE void in_child(void *first, void *second) {
    free(first);
    use(realloc(second, 5000));
}

int main(void) {
    void *first = in_parent(), *second = in_parent();
    pid_t child = fork();
    if (child == 0) {
        in_child(first, second);
        _exit(0);
    }
    await_success(child);
    free(first);
    printf("%d %d\n", child, getpid());
}
