#include "agent/annotations.h"

#include "agent/events.h"

#define HEAPTAPE_DISABLE
#include <heaptape/annotate.h>

static void send_name(AgentThread *thread, WireMessage type, const char *name) {
    size_t length = 0;
    while (name && length < WIRE_MAX_LABEL && name[length])
        length++;
    ring_send(&thread->ring, type, "", 0, name, length);
}

// A program built with a later header may ask for more than this agent knows.
void annotations_send(unsigned what, const char *name, const void *block, size_t size,
                      const uintptr_t *frame) {
    static const WireMessage messages[] = {
        [HEAPTAPE_MARK_] = WIRE_MARK,       [HEAPTAPE_TAG_PUSH_] = WIRE_TAG_PUSH,
        [HEAPTAPE_TAG_POP_] = WIRE_TAG_POP, [HEAPTAPE_ALLOC_] = WIRE_USE_HEAP,
        [HEAPTAPE_FREE_] = WIRE_USE_HEAP,   [HEAPTAPE_RESET_] = WIRE_RESET_HEAP};
    if (what == 0 || what >= COUNT_OF(messages) || (what == HEAPTAPE_MARK_ && !name) ||
        (messages[what] == WIRE_USE_HEAP && (!block || session.sample_interval == WIRE_NO_HEAP)))
        return;
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    send_name(thread, messages[what], name);
    if (what == HEAPTAPE_ALLOC_)
        events_write_allocation(thread, WIRE_NAMED_ALLOCATE, (uintptr_t)block, size, frame);
    else if (what == HEAPTAPE_FREE_)
        events_write_short(thread, WIRE_NAMED_FREE, (uintptr_t)block);
    thread_leave(thread);
}
