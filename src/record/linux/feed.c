#include "record/linux/feed.h"

#include "record/linux/feed_images.h"
#include "record/spans.h"

#include <inttypes.h>
#include <stdio.h>

struct Feed {
    Collector *collector;
    KernelOptions options;
    Kernel *kernel;
    KernelBatch batch;
    FeedImages images;
    bool runs, follows_reports;
    size_t processes_seen;
    ARRAY_OF(StackStep) steps;
    Map kernel_frames;        // by address
    uint32_t kernel_module;   // plus 1
    Map names;                // by the tape's thread: the number of the name that it was last given
    Map wakers, waker_stacks; // by tid: the last that woke it, plus 1, and its stack, plus 1
};

static uint32_t kernel_frame(Feed *feed, uint64_t address) {
    Modules *modules = &feed->collector->modules;
    uint32_t frame = map_get(&feed->kernel_frames, address);
    if (frame != 0)
        return frame;
    if (feed->kernel_module == 0)
        feed->kernel_module = modules_add_fileless(modules, TAPE_KERNEL_MODULE) + 1;
    uint64_t offset;
    const char *name = kernel_function(feed->kernel, address, &offset);
    // Without names, one frame stands for all.
    frame = name ? 0 : map_get(&feed->kernel_frames, 0);
    if (frame == 0) {
        frame = tape_writer_add_frame(modules->writer, feed->kernel_module - 1, offset);
        symbolizer_name_frame(modules->symbolizer, frame, name ? name : "(in the kernel)");
    }
    map_set(&feed->kernel_frames, name ? address : 0, frame);
    return frame;
}

static uint32_t stack_of(Feed *feed, FeedImage *image, const KernelEvent *event) {
    Stacks *stacks = &feed->collector->stacks;
    const uint64_t *addresses = feed->batch.frames.items + event->first_frame;
    ARRAY_RESERVE(feed->steps, (size_t)event->user_frames + 1);
    feed->steps.items[0] = (StackStep){0};
    uint32_t stack =
        stacks_extend(stacks, &image->view, feed->steps.items, addresses, event->user_frames);
    for (size_t index = 0, previous = 0; index < event->kernel_frames; index++) {
        uint32_t frame = kernel_frame(feed, addresses[event->user_frames + index]);
        if (frame != previous)
            stack = stacks_child(stacks, stack, frame);
        previous = frame;
    }
    return stack;
}

static uint32_t thread_of(Feed *feed, const FeedImage *image, const KernelEvent *event) {
    Collector *collector = feed->collector;
    uint32_t thread = spans_thread(collector, image->process, event->tid, event->name);
    uint32_t name = spans_name(collector, event->name), known = map_get(&feed->names, thread);
    if (name != known && name != 0) {
        if (known != 0)
            tape_writer_name_thread(collector->writer, thread, event->name);
        map_set(&feed->names, thread, name);
    }
    return thread;
}

static void add_span(Feed *feed, FeedImage *image, const KernelEvent *event) {
    Collector *collector = feed->collector;
    TapeSpan span = {clock_time_of_steady(&collector->clock, event->time),
                     event->length,
                     event->size,
                     event->detail,
                     stack_of(feed, image, event),
                     0};
    char lock[24] = "";
    if (event->lock != 0)
        snprintf(lock, sizeof lock, "0x%" PRIx64, event->lock);
    SpanLane lane = {.table = event->table,
                     .thread = thread_of(feed, image, event),
                     .kind = spans_name(collector, event->label),
                     .object = spans_name(collector, event->device ? event->device : lock)};
    if (event->was_woken) {
        lane.waker = map_get(&feed->wakers, event->tid);
        lane.waker_stack = map_get(&feed->waker_stacks, event->tid) - (lane.waker != 0);
    }
    span.thread = spans_lane(collector, lane);
    spans_add(collector, event->table, span);
}

// Returns false if the event must wait.
static bool apply(Feed *feed, size_t index, bool final) {
    const KernelEvent *event = &feed->batch.events.items[index];
    FeedImage *image = feed_images_find(&feed->images, event->image);
    if (event->kind <= KERNEL_ADOPT)
        return feed_images_start(&feed->images, &feed->batch, index, final);
    if (event->kind == KERNEL_WARNING) {
        warnings_add_for(&feed->collector->warnings, event->other, "%s", event->text);
    } else if (event->kind == KERNEL_REMARK) {
        warnings_remark(&feed->collector->warnings, event->other, "%s", event->text);
    } else if (event->kind == KERNEL_MAP) {
        feed_images_map(&feed->images, image, event);
    } else if (event->kind == KERNEL_END) {
        feed_images_end(&feed->images, image, event->pid);
    } else if (event->kind == KERNEL_WAKING) {
        map_set(&feed->wakers, event->other, thread_of(feed, image, event) + 1);
        map_set(&feed->waker_stacks, event->other, stack_of(feed, image, event) + 1);
    } else {
        add_span(feed, image, event);
    }
    return true;
}

static void apply_all(Feed *feed, bool final) {
    size_t done = 0;
    while (done < feed->batch.events.count && apply(feed, done, final))
        done++;
    kernel_batch_drop(&feed->batch, done);
}

void feed_gather(Feed *feed) {
    if (feed)
        kernel_take(feed->kernel, &feed->batch);
}

void feed_apply(Feed *feed) {
    if (!feed)
        return;
    apply_all(feed, false);
    const Collector *collector = feed->collector;
    for (; feed->follows_reports && feed->processes_seen < collector->processes.count;
         feed->processes_seen++) {
        const Process *process = collector->processes.items[feed->processes_seen];
        if (!process->ended && process->watch.pid != 0 &&
            !(process->parent && process->parent->is_fed))
            kernel_follow(feed->kernel, process->watch.pid, &(Error){{0}});
    }
}

static bool follow(Feed *feed, uint32_t launched, bool without_agents, Error *error) {
    const RecordOptions *options = feed->collector->options;
    if (launched != 0)
        kernel_follow_launch(feed->kernel, launched);
    for (size_t index = 0; without_agents && index < options->pid_count; index++)
        if (!kernel_follow(feed->kernel, options->pids[index], error))
            return false;
    return kernel_start(feed->kernel, error);
}

// Fails if that leaves nothing to record.
static bool tell_limits(Feed *feed, const RecordObserver *observer, Error *error) {
    Collector *collector = feed->collector;
    feed_gather(feed);
    apply_all(feed, false);
    warnings_say(&collector->warnings, observer->say);
    collector_add_tables(collector, kernel_tables(feed->kernel));
    return kernel_tables(feed->kernel) != 0 || collector_needs_agents(collector->options) ||
           error_set(error, "that leaves nothing to record.");
}

Feed *feed_open(const RecordOptions *options, Error *error) {
    Feed *feed = memory_zeroed(1, sizeof *feed);
    feed->options = (KernelOptions){options->cpu ? options->cpu_rate : 0,
                                    options->blocked,
                                    options->io,
                                    options->follow_children,
                                    options->tracepoints,
                                    options->tracepoint_count};
    feed->kernel = kernel_open(&feed->options, error);
    if (feed->kernel)
        return feed;
    free(feed);
    return NULL;
}

bool feed_start(Feed *feed, Collector *collector, const RecordObserver *observer, uint32_t launched,
                bool without_agents, Error *error) {
    if (!feed)
        return true;
    feed->collector = collector;
    feed->images = (FeedImages){.collector = collector, .expects_agents = !without_agents};
    feed->follows_reports = launched == 0 && !without_agents;
    // What agents miss is not missing from the kernel's tables.
    collector->warnings.tables = RECORD_AGENT_TABLES;
    collector->warnings.ignores_agents = !collector_needs_agents(collector->options);
    feed->runs =
        tell_limits(feed, observer, error) && follow(feed, launched, without_agents, error);
    return feed->runs;
}

bool feed_has_processes(const Feed *feed) {
    if (!feed)
        return false;
    const Collector *collector = feed->collector;
    for (size_t index = 0; index < collector->running.count; index++)
        if (collector->running.items[index]->identity.key == PROCESS_UNREPORTED)
            return true;
    return feed->batch.events.count > 0;
}

void feed_close(Feed *feed) {
    if (!feed)
        return;
    if (feed->runs) {
        const Clock *clock = &feed->collector->clock;
        kernel_stop(feed->kernel, clock->origin + clock->end_nanoseconds);
        feed_gather(feed);
        apply_all(feed, true);
    }
    feed_images_free(&feed->images);
    kernel_batch_free(&feed->batch);
    kernel_close(feed->kernel);
    free(feed->steps.items);
    Map *maps[] = {&feed->kernel_frames, &feed->names, &feed->wakers, &feed->waker_stacks};
    for (size_t index = 0; index < COUNT_OF(maps); index++)
        map_free(maps[index]);
    free(feed);
}
