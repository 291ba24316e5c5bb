#include "tape/addresses.h"

#include "base/map.h"
#include "tape/address_model.h"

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

struct TapeAddresses {
    TapeVisitor *visit;
    void *context;
    LiveAddresses live;
    ARRAY_OF(uint64_t) recent; // of this chunk's blocks; 0 once one has ended
    AddressModel model;
};

TapeAddresses *tape_addresses_new(TapeVisitor *visit, void *context) {
    TapeAddresses *replay = memory_zeroed(1, sizeof *replay);
    replay->visit = visit;
    replay->context = context;
    return replay;
}

void tape_addresses_free(TapeAddresses *replay) {
    map_free(&replay->live.slots);
    free(replay->live.addresses.items);
    free(replay->recent.items);
    free(replay);
}

void tape_addresses_add(TapeAddresses *replay, uint64_t block, uint64_t address) {
    keep_address(&replay->live, block, address);
}

void tape_addresses_replay(TapeAddresses *replay, const TapeBatch *batch) {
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

static TapeDetail want_addresses(void *context, const TapeOutline *outline) {
    (void)context, (void)outline;
    return TAPE_ADDRESSES;
}

static void replay_batch(void *context, const TapeBatch *batch) {
    tape_addresses_replay(context, batch);
}

void tape_replay_addresses(Tape *tape, TapeVisitor *visit, void *context,
                           const Progress *progress) {
    TapeAddresses *replay = tape_addresses_new(visit, context);
    tape_scan(tape, &(TapeScan){want_addresses, replay_batch, replay,
                                progress ? *progress : (Progress){0}});
    tape_addresses_free(replay);
}
