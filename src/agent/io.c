#include "agent/io.h"

#include "agent/events.h"
#include "agent/system.h"

#include <string.h>

enum {
    SLOTS = 1 << 17 // descriptors that share one are only described more often
};

// The seal depends on the key too, so a reader can tell when it has halves of two entries.
typedef struct {
    volatile uint64_t key, seal;
} Slot;

static Slot *slots;
static _Atomic uint32_t slots_used;

bool io_prepare(void) {
    if (!slots)
        slots = system_allocate(SLOTS * sizeof *slots);
    return slots != NULL;
}

static uint64_t seal(uintptr_t descriptor, uint64_t identity, uint64_t key) {
    return io_mix(io_mix(key, identity), (uint64_t)session.generation << 32 ^ descriptor);
}

uint64_t io_recall(uintptr_t descriptor, uint64_t identity) {
    const Slot *slot = &slots[descriptor % SLOTS];
    uint64_t key = slot->key;
    return slot->seal == seal(descriptor, identity, key) ? key : 0;
}

void io_remember(uintptr_t descriptor, uint64_t identity, uint64_t key) {
    uint32_t index = descriptor % SLOTS;
    for (uint32_t used = slots_used; used <= index;)
        if (atomic_compare_exchange_weak(&slots_used, &used, index + 1))
            break;
    slots[index].key = key;
    slots[index].seal = seal(descriptor, identity, key);
}

void io_forget(uintptr_t descriptor) {
    // A page that is only read takes no memory.
    if (slots[descriptor % SLOTS].key != 0)
        slots[descriptor % SLOTS].key = 0;
}

void io_forget_range(uintptr_t first, uintptr_t last) {
    for (uint32_t index = 0, used = slots_used; index < used; index++)
        if ((index - first) % SLOTS <= last - first)
            io_forget(index);
}

IoDescription *io_begin_description(AgentThread *thread) {
    memset(&thread->description.object, 0, sizeof thread->description.object);
    thread->description.length = 0;
    return &thread->description;
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    const uint8_t *next = bytes;
    for (uint64_t word; size >= sizeof word; next += sizeof word, size -= sizeof word) {
        __builtin_memcpy(&word, next, sizeof word);
        hash = io_mix(hash, word);
    }
    while (size-- > 0)
        hash = io_mix(hash, *next++);
    return hash;
}

uint64_t io_send_description(AgentThread *thread) {
    IoDescription *description = &thread->description;
    WireObject *object = &description->object;
    uint64_t hash = hash_bytes(hash_bytes(description->length, object, sizeof *object),
                               description->name, description->length);
    bool takes_addresses = object->type == WIRE_OBJECT_UDP || object->type == WIRE_OBJECT_SOCKET ||
                           object->type == WIRE_OBJECT_UNIX_DATAGRAM;
    object->key = hash << 2 | 2 | (takes_addresses ? IO_KEY_TAKES_ADDRESSES : 0);
    ring_send(&thread->ring, WIRE_IO_OBJECT, object, sizeof *object, description->name,
              description->length);
    return object->key;
}

void io_send_stack(AgentThread *thread, const uintptr_t *frame) {
    events_write_allocation(thread, WIRE_STACK, 0, 0, frame);
}

void io_send_call(AgentThread *thread, const WireCall *call, const WireAddress *peer) {
    ring_send(&thread->ring, WIRE_IO_CALL, call, sizeof *call,
              peer ? (const char *)peer->bytes : "", peer ? peer->size : 0);
}

void io_send_blind_spot(AgentThread *thread, WireBlindSpot spot, const char *cause) {
    ring_send(&thread->ring, WIRE_BLIND_SPOT, &(uint32_t){spot}, sizeof(uint32_t), cause,
              strlen(cause));
}

void io_append(IoDescription *description, const char *text) {
    while (*text && description->length < sizeof description->name - 1)
        description->name[description->length++] = *text++;
    description->name[description->length] = '\0';
}

void io_append_number(IoDescription *description, uint64_t number) {
    char digits[24] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) != 0);
    io_append(description, first);
}
