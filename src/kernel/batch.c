#include "kernel/batch.h"

#include <string.h>

void batch_add(KernelBatch *batch, KernelEvent event, const KernelStack *stack) {
    size_t count = stack ? stack->frames.count : 0;
    event.first_frame = batch->frames.count;
    event.kernel_frames = stack ? (uint32_t)stack->kernel_frames : 0;
    event.user_frames = (uint32_t)count - event.kernel_frames;
    ARRAY_RESERVE(batch->frames, batch->frames.count + count);
    while (count > 0)
        batch->frames.items[batch->frames.count++] = stack->frames.items[--count];
    ARRAY_PUSH(batch->events, event);
}

void batch_note(KernelBatch *batch, KernelEventKind kind, uint32_t tables, char *text) {
    batch_add(batch, (KernelEvent){.kind = kind, .other = tables, .text = text}, NULL);
}

void batch_move(KernelBatch *from, KernelBatch *to) {
    for (size_t index = 0; index < from->events.count; index++) {
        from->events.items[index].first_frame += to->frames.count;
        ARRAY_PUSH(to->events, from->events.items[index]);
    }
    ARRAY_RESERVE(to->frames, to->frames.count + from->frames.count + 1);
    if (from->frames.count > 0)
        memcpy(to->frames.items + to->frames.count, from->frames.items,
               from->frames.count * sizeof(uint64_t));
    to->frames.count += from->frames.count;
    to->horizon = MAX_OF(to->horizon, from->horizon);
    from->events.count = from->frames.count = 0;
}

void kernel_batch_drop(KernelBatch *batch, size_t count) {
    if (count == 0)
        return;
    KernelEvent *events = batch->events.items;
    for (size_t index = 0; index < count; index++) {
        free(events[index].text);
        free(events[index].module);
    }
    size_t frames = count < batch->events.count ? events[count].first_frame : batch->frames.count;
    batch->events.count -= count;
    batch->frames.count -= frames;
    for (size_t index = 0; index < batch->events.count; index++) {
        events[index] = events[count + index];
        events[index].first_frame -= frames;
    }
    if (batch->frames.count > 0)
        memmove(batch->frames.items, batch->frames.items + frames,
                batch->frames.count * sizeof(uint64_t));
}

void kernel_batch_free(KernelBatch *batch) {
    kernel_batch_drop(batch, batch->events.count);
    free(batch->events.items);
    free(batch->frames.items);
}
