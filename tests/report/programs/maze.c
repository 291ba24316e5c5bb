// Allocates one byte at the end of every path of DEPTH turns, below PREFIX calls of a cycle.
// Usage: maze PREFIX DEPTH
#include <stdlib.h>

#define CALL __attribute__((noinline, noipa))

static void *volatile block;

static void turn(int depth);

CALL static void left(int depth) {
    turn(depth);
}

CALL static void right(int depth) {
    turn(depth);
}

CALL static void leaf(void) {
    block = malloc(1);
}

CALL static void turn(int depth) {
    if (depth == 0) {
        leaf();
        return;
    }
    left(depth - 1);
    right(depth - 1);
}

static void ping(int calls, int depth);

CALL static void pong(int calls, int depth) {
    ping(calls - 1, depth);
}

CALL static void ping(int calls, int depth) {
    if (calls > 0)
        pong(calls - 1, depth);
    else
        turn(depth);
}

int main(int argc, char **argv) {
    if (argc == 3)
        ping(atoi(argv[1]), atoi(argv[2]));
    return argc != 3;
}
