// Recovers the address of each event. See address_model.h.
#include "base/map.h"
#include "tape/address_model.h"
#include "tape/reader.h"

#include <string.h>

// The address of each live block, by its number.
typedef struct {
    Map slots;
    ARRAY_OF(uint64_t) addresses; // a vacant slot holds the number of the next vacant one
    uint32_t vacant;
} LiveAddresses;

static void keep_address(LiveAddresses *live, uint64_t block, uint64_t address) {
    uint32_t slot = live->vacant;
    if (slot != 0) {
        live->vacant = (uint32_t)live->addresses.items[slot - 1];
        live->addresses.items[slot - 1] = address;
    } else {
        ARRAY_PUSH(live->addresses, address);
        slot = (uint32_t)live->addresses.count;
    }
    map_set(&live->slots, block, slot);
}

static uint64_t take_address(LiveAddresses *live, uint64_t block) {
    uint32_t slot = map_get(&live->slots, block);
    if (slot == 0 || !live->addresses.items)
        return 0;
    map_remove(&live->slots, block);
    uint64_t address = live->addresses.items[slot - 1];
    live->addresses.items[slot - 1] = live->vacant;
    live->vacant = slot;
    return address;
}

typedef struct {
    TapeVisitor *visit;
    void *context;
    LiveAddresses live;
    ARRAY_OF(uint64_t) recent; // of this chunk's blocks; 0 once one has ended
    AddressModel model;
} Replay;

static TapeDetail want_addresses(void *context, const TapeOutline *outline) {
    (void)context, (void)outline;
    return TAPE_ADDRESSES;
}

static void replay_batch(void *context, const TapeBatch *batch) {
    Replay *replay = context;
    uint64_t first_block = batch->outline->first_block;
    ARRAY_RESERVE(replay->recent, batch->count);
    uint64_t *recent = replay->recent.items;
    Cursor input = batch->addresses;
    memset(&replay->model, 0, sizeof replay->model);
    for (const TapeEvent *event = batch->events; event < batch->events + batch->count; event++) {
        uint64_t address = 0;
        if (event->kind == TAPE_ALLOCATE) {
            address = address_read(&replay->model, event->actor, event->size, &input);
            recent[event->block - first_block] = address;
        } else if (event->kind != TAPE_UNKNOWN_FREE && event->block >= first_block) {
            address = recent[event->block - first_block];
            recent[event->block - first_block] = 0;
        } else if (event->kind != TAPE_UNKNOWN_FREE) {
            address = take_address(&replay->live, event->block);
        }
        if (event->kind == TAPE_FREE)
            address_note_free(&replay->model, event->actor, address, event->size);
        replay->visit(replay->context, event, address);
    }
    for (size_t index = 0; index < batch->outline->block_count; index++)
        if (recent[index] != 0)
            keep_address(&replay->live, first_block + index, recent[index]);
}

void tape_replay_addresses(Tape *tape, TapeVisitor *visit, void *context,
                           const Progress *progress) {
    Replay *replay = memory_zeroed(1, sizeof *replay);
    replay->visit = visit;
    replay->context = context;
    tape_scan(tape, &(TapeScan){want_addresses, replay_batch, replay,
                                progress ? *progress : (Progress){0}});
    map_free(&replay->live.slots);
    free(replay->live.addresses.items);
    free(replay->recent.items);
    free(replay);
}
