#include "agent/linux/annotations.h"

#include "agent/linux/notes.h"
#include "agent/thread.h"

#define HEAPTAPE_DISABLE
#include <heaptape/annotate.h>
#include <string.h>

enum {
    HOOK_NOTE = 1
};

typedef void Hook(unsigned what, const char *name, const void *block, size_t size);

static void send_mark(const char *label) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    size_t length = 0;
    while (length < WIRE_MAX_LABEL && label[length])
        length++;
    ring_send(&thread->ring, WIRE_MARK, "", 0, label, length);
    thread_leave(thread);
}

// A program built with a later header may ask for more than this agent knows.
static void hook(unsigned what, const char *name, const void *block, size_t size) {
    (void)block, (void)size;
    if (what == HEAPTAPE_MARK_ && name)
        send_mark(name);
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
