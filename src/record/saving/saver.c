#include "record/saving/saver.h"

#include "os/os.h"
#include "record/saving/series.h"

#include <pthread.h>
#include <string.h>

struct Saver {
    pthread_t thread;
    TapeSink *sink;
    Series series;

    // Guarded by the lock.
    pthread_mutex_t lock;
    pthread_cond_t changed;
    SaverJob *first, *last;
    bool stopping;
};

static bool write_numbered(Series *series, SaverJob *job, Error *error) {
    int descriptor = series_begin(series, error);
    if (descriptor < 0)
        return false;
    if (excerpt_write(&job->excerpt, descriptor, series->draft, error))
        job->path = series_publish(series, job->counted, error);
    else
        series_discard(series);
    return job->path != NULL;
}

static void do_job(Saver *saver, SaverJob *job) {
    Error error;
    tape_sink_drain(saver->sink);
    if (!(job->descriptor < 0 ? write_numbered(&saver->series, job, &error)
                              : excerpt_write(&job->excerpt, job->descriptor, job->name, &error)))
        job->failure = memory_copy_text(error.message);
    excerpt_free(&job->excerpt);
    job->done = true;
}

static void *work(void *argument) {
    Saver *saver = argument;
    os_thread_set_background(true);
    for (;;) {
        pthread_mutex_lock(&saver->lock);
        while (!saver->first && !saver->stopping)
            pthread_cond_wait(&saver->changed, &saver->lock);
        SaverJob *job = saver->first;
        saver->first = job ? job->next : NULL;
        pthread_mutex_unlock(&saver->lock);
        if (!job)
            return NULL;
        do_job(saver, job);
    }
}

static void free_saver(Saver *saver) {
    series_free(&saver->series);
    pthread_mutex_destroy(&saver->lock);
    pthread_cond_destroy(&saver->changed);
    free(saver);
}

Saver *saver_start(TapeSink *sink, const char *output, uint64_t keep, Error *error) {
    Saver *saver = memory_zeroed(1, sizeof *saver);
    saver->sink = sink;
    series_init(&saver->series, output, keep);
    pthread_mutex_init(&saver->lock, NULL);
    pthread_cond_init(&saver->changed, NULL);
    int failure = pthread_create(&saver->thread, NULL, work, saver);
    if (failure == 0)
        return saver;
    free_saver(saver);
    error_set(error, "cannot start a thread: %s.", strerror(failure));
    return NULL;
}

void saver_add(Saver *saver, SaverJob *job) {
    job->next = NULL;
    pthread_mutex_lock(&saver->lock);
    *(saver->first ? &saver->last->next : &saver->first) = job;
    saver->last = job;
    pthread_mutex_unlock(&saver->lock);
    pthread_cond_signal(&saver->changed);
}

void saver_stop(Saver *saver) {
    pthread_mutex_lock(&saver->lock);
    saver->stopping = true;
    pthread_mutex_unlock(&saver->lock);
    pthread_cond_signal(&saver->changed);
    pthread_join(saver->thread, NULL);
    free_saver(saver);
}
