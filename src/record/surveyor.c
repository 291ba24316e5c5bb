#include "record/surveyor.h"

#include "os/os.h"

#include <pthread.h>
#include <time.h>

enum {
    STACK_SIZE = 256 << 10
};

typedef enum {
    IDLE,
    WORKING, // the batch is the thread's alone
    DONE
} SurveyorState;

struct Surveyor {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    SurveyBatch batch;
    SurveyorState state;
    bool stopping, abandoned; // the thread frees one that is abandoned
};

void surveyor_free_batch(SurveyBatch *batch) {
    for (size_t index = 0; index < batch->plans.count; index++)
        survey_free(&batch->plans.items[index]);
    free(batch->plans.items);
    *batch = (SurveyBatch){0};
}

static void free_surveyor(Surveyor *surveyor) {
    surveyor_free_batch(&surveyor->batch);
    pthread_mutex_destroy(&surveyor->lock);
    pthread_cond_destroy(&surveyor->changed);
    free(surveyor);
}

static void take_all(SurveyBatch *batch) {
    uint64_t start = os_thread_time();
    for (size_t index = 0; index < batch->plans.count; index++)
        survey_take(&batch->plans.items[index]);
    batch->cost += os_thread_time() - start;
}

static void *work(void *argument) {
    Surveyor *surveyor = argument;
    pthread_mutex_lock(&surveyor->lock);
    while (!surveyor->stopping) {
        if (surveyor->state != WORKING) {
            pthread_cond_wait(&surveyor->changed, &surveyor->lock);
            continue;
        }
        pthread_mutex_unlock(&surveyor->lock);
        take_all(&surveyor->batch);
        pthread_mutex_lock(&surveyor->lock);
        surveyor->state = DONE;
        pthread_cond_broadcast(&surveyor->changed);
    }
    bool abandoned = surveyor->abandoned;
    pthread_mutex_unlock(&surveyor->lock);
    if (abandoned)
        free_surveyor(surveyor);
    return NULL;
}

Surveyor *surveyor_start(void) {
    Surveyor *surveyor = memory_zeroed(1, sizeof *surveyor);
    pthread_mutex_init(&surveyor->lock, NULL);
    pthread_cond_init(&surveyor->changed, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int failure = pthread_create(&surveyor->thread, &attributes, work, surveyor);
    pthread_attr_destroy(&attributes);
    if (failure == 0)
        return surveyor;
    free_surveyor(surveyor);
    return NULL;
}

void surveyor_stop(Surveyor *surveyor) {
    pthread_t thread = surveyor->thread;
    pthread_mutex_lock(&surveyor->lock);
    surveyor->stopping = true;
    bool abandoned = surveyor->abandoned = surveyor->state == WORKING;
    pthread_cond_broadcast(&surveyor->changed);
    pthread_mutex_unlock(&surveyor->lock);
    if (abandoned) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    free_surveyor(surveyor);
}

void surveyor_submit(Surveyor *surveyor, const SurveyBatch *batch) {
    pthread_mutex_lock(&surveyor->lock);
    surveyor->batch = *batch;
    surveyor->state = WORKING;
    pthread_mutex_unlock(&surveyor->lock);
    pthread_cond_broadcast(&surveyor->changed);
}

bool surveyor_collect(Surveyor *surveyor, uint64_t patience, SurveyBatch *batch) {
    uint64_t limit = os_calendar_time() + patience;
    struct timespec until = {(time_t)(limit / 1000000), (long)(limit % 1000000) * 1000};
    pthread_mutex_lock(&surveyor->lock);
    for (bool waits = patience > 0; waits && surveyor->state == WORKING;)
        waits = pthread_cond_timedwait(&surveyor->changed, &surveyor->lock, &until) == 0;
    bool done = surveyor->state == DONE;
    if (done) {
        *batch = surveyor->batch;
        surveyor->batch = (SurveyBatch){0};
        surveyor->state = IDLE;
    }
    pthread_mutex_unlock(&surveyor->lock);
    return done;
}
