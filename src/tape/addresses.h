// Recovers the address of each event, chunk by chunk. See address_model.h.
#pragma once

#include "tape/reader.h"

typedef struct TapeAddresses TapeAddresses;

TapeAddresses *tape_addresses_new(TapeVisitor *visit, void *context);
void tape_addresses_free(TapeAddresses *replay);

// Tells of a block from before the first chunk that will be replayed.
void tape_addresses_add(TapeAddresses *replay, uint64_t block, uint64_t address);
// The batch has the detail TAPE_ADDRESSES.
void tape_addresses_replay(TapeAddresses *replay, const TapeBatch *batch);
