#include "agent/linux/annotations.h"

#include "agent/events.h"
#include "agent/linux/notes.h"

#define HEAPTAPE_DISABLE
#include <heaptape/annotate.h>
#include <string.h>

enum {
    HOOK_NOTE = 1
};

typedef void Hook(unsigned what, const char *name, const void *block, size_t size);

static void send_name(AgentThread *thread, WireMessage type, const char *name) {
    size_t length = 0;
    while (name && length < WIRE_MAX_LABEL && name[length])
        length++;
    ring_send(&thread->ring, type, "", 0, name, length);
}

// A program built with a later header may ask for more than this agent knows.
static void hook(unsigned what, const char *name, const void *block, size_t size) {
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
        events_write_allocation(thread, WIRE_NAMED_ALLOCATE, (uintptr_t)block, size,
                                __builtin_frame_address(0));
    else if (what == HEAPTAPE_FREE_)
        events_write_short(thread, WIRE_NAMED_FREE, (uintptr_t)block);
    thread_leave(thread);
}

static bool is_writable(const struct dl_phdr_info *module, uintptr_t address) {
    for (size_t index = 0; index < module->dlpi_phnum; index++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[index];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
            address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

void annotations_connect(const struct dl_phdr_info *module) {
    size_t size;
    const uint8_t *note = notes_find(module, "heaptape", HOOK_NOTE, &size);
    uintptr_t distance;
    if (!note || size != sizeof distance)
        return;
    memcpy(&distance, note, sizeof distance);
    uintptr_t place = (uintptr_t)note + distance;
    if (is_writable(module, place))
        *(Hook *volatile *)place = hook;
}
