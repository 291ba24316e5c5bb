#include "record/linux/feed_images.h"

// In microseconds.
enum {
    CLOCK_SLACK = 50,        // between the agents' clock and the kernel's
    EXEC_PATIENCE = 2000000, // for a program to load
    FORK_PATIENCE = 100000 // for a child to call exec; its agent reports only with its first event
};

FeedImage *feed_images_find(const FeedImages *images, uint32_t number) {
    uint32_t place = map_get(&images->places, number);
    return place ? images->all.items[place - 1] : NULL;
}

// What the batch tells of an image's future.
typedef struct {
    uint64_t end; // TAPE_NEVER if none is known
    bool is_replaced;
} Fate;

static Fate find_fate(const Collector *collector, const KernelBatch *batch, size_t start) {
    const KernelEvent *events = batch->events.items;
    for (size_t index = start + 1; index < batch->events.count; index++)
        if (events[index].kind == KERNEL_END && events[index].image == events[start].image)
            return (Fate){clock_time_of_steady(&collector->clock, events[index].time),
                          index + 1 < batch->events.count &&
                              events[index + 1].kind == KERNEL_EXEC &&
                              events[index + 1].other == events[start].image};
    return (Fate){TAPE_NEVER, false};
}

// The first process with its pid that an agent has announced between two times.
static Process *find_reported(const Collector *collector, const KernelEvent *start, uint64_t from,
                              uint64_t to) {
    Process *found = NULL;
    for (size_t index = collector->processes.count; index-- > 0;) {
        Process *process = collector->processes.items[index];
        if (process->added + CLOCK_SLACK < from)
            break;
        if (process->identity.pid == start->pid && process->added <= to && !process->is_fed &&
            (process->identity.forked_from != 0) == (start->kind == KERNEL_FORK))
            found = process;
    }
    return found;
}

static Process *find_parent(const FeedImages *images, const KernelEvent *start) {
    const FeedImage *forker = feed_images_find(images, start->other);
    if (forker)
        return forker->process;
    return start->other ? processes_find(images->collector, &images->last_of_pid, start->pid)
                        : NULL;
}

static Process *choose_process(FeedImages *images, const KernelBatch *batch, size_t index,
                               bool final) {
    Collector *collector = images->collector;
    const KernelEvent *start = &batch->events.items[index];
    uint64_t time = clock_time_of_steady(&collector->clock, start->time),
             horizon = clock_time_of_steady(&collector->clock, batch->horizon);
    Fate fate = find_fate(collector, batch, index);
    // Only an exec can follow another so closely that the times must tell them apart.
    Process *process =
        start->kind == KERNEL_ADOPT ? processes_find(collector, &collector->by_pid, start->pid)
        : start->kind == KERNEL_FORK
            ? find_reported(collector, start, time - MIN_OF(time, FORK_PATIENCE), TAPE_NEVER)
            : find_reported(collector, start, time, MIN_OF(fate.end, horizon) + CLOCK_SLACK);
    if (process && !(start->kind == KERNEL_ADOPT && process->ended))
        return process;
    // Between a fork and its exec, a child does its parent's work.
    Process *parent = find_parent(images, start);
    uint64_t patience = start->kind == KERNEL_FORK ? FORK_PATIENCE
                        : images->expects_agents   ? EXEC_PATIENCE
                                                   : 0;
    if (start->kind == KERNEL_FORK && fate.is_replaced && parent && fate.end < time + patience)
        return parent;
    if (!final && fate.end == TAPE_NEVER && start->kind != KERNEL_ADOPT &&
        horizon < time + patience)
        return NULL;
    TapeProcess entry = {.pid = start->pid,
                         .name = start->name,
                         .command = start->text,
                         .start = MIN_OF(time, collector->clock.time),
                         .end = fate.end == TAPE_NEVER ? TAPE_NEVER
                                                       : MIN_OF(fate.end, collector->clock.time)};
    return processes_add_unreported(collector, entry, parent, !final && fate.end == TAPE_NEVER);
}

bool feed_images_start(FeedImages *images, const KernelBatch *batch, size_t index, bool final) {
    const KernelEvent *start = &batch->events.items[index];
    Process *process = choose_process(images, batch, index, final);
    if (!process)
        return false;
    process->is_fed = true;
    FeedImage *image = memory_zeroed(1, sizeof *image);
    *image = (FeedImage){
        .number = start->image, .process = process, .view.generated = &process->generated};
    const FeedImage *forker =
        start->kind == KERNEL_FORK ? feed_images_find(images, start->other) : NULL;
    for (size_t place = 0; forker && place < forker->view.space.count; place++)
        modules_map(&images->collector->modules, &image->view.space,
                    &forker->view.space.items[place]);
    ARRAY_PUSH(images->all, image);
    map_set(&images->places, image->number, (uint32_t)images->all.count);
    return true;
}

void feed_images_map(FeedImages *images, FeedImage *image, const KernelEvent *event) {
    Collector *collector = images->collector;
    WireModule module = *event->module;
    AddressSpace *space = &image->view.space;
    size_t count = space->count;
    if (!event->text) {
        modules_unmap(&collector->modules, space, module.start, module.end);
        if (space->count != count)
            stacks_forget(&image->view);
        return;
    }
    Mapping mapping = {
        module.start, module.end, module.bias,
        modules_identify(&collector->modules, event->pid, &module, event->text, event->text)};
    modules_map(&collector->modules, space, &mapping);
    stacks_forget(&image->view);
}

void feed_images_end(FeedImages *images, FeedImage *image, uint32_t pid) {
    map_set(&images->last_of_pid, pid, image->process->index + 1);
    uint32_t place = map_get(&images->places, image->number);
    FeedImage *last = images->all.items[place - 1] = images->all.items[--images->all.count];
    map_set(&images->places, last->number, place);
    map_remove(&images->places, image->number);
    modules_unmap(&images->collector->modules, &image->view.space, 0, UINT64_MAX);
    free(image->view.space.items);
    free(image);
}

void feed_images_free(FeedImages *images) {
    while (images->all.count > 0)
        feed_images_end(images, images->all.items[0], 0);
    free((void *)images->all.items);
    map_free(&images->places);
    map_free(&images->last_of_pid);
}
