// Leaves a little in each table of a tape. With an argument, it prints a line and waits.
#include <heaptape/annotate.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept[8];

__attribute__((noinline)) static void churn(int count) {
    for (int index = 0; index < count; index++) {
        free(kept[index % 8]);
        kept[index % 8] = malloc(16 + (size_t)index % 3 * 100);
    }
}

static void *work(void *name) {
    pthread_setname_np(pthread_self(), name);
    pthread_mutex_lock(&lock);
    heaptape_tag_push("worker");
    churn(10);
    heaptape_tag_pop();
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(int count, char **words) {
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, work, "worker");
    churn(400);
    char *pool = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    heaptape_alloc("pool", pool, 64);
    munmap(pool + 4096, 4096);
    if (count > 1 && words[1] && write(1, "\n", 1) == 1)
        pause();
    usleep(600000); // the events that follow are in another chunk
    heaptape_mark("late");
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    int ends[2];
    if (pipe(ends) != 0 || fork() == 0) {
        churn(3);
        return write(ends[1], "x", 1) != 1;
    }
    wait(NULL);
    for (volatile int spin = 0; spin < 10000000; spin++) {
    }
    churn(300);
    return read(ends[0], pool, 1) != 1;
}
