// A thread that is about to end its process sends this, and then waits until the collector has set
// the `answer` of its ring.
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t instruction;
    uint64_t address;                  // that could not be accessed, if `has_address`
    uint64_t details, context, answer; // addresses, as in a DumpFault
    uint32_t tid;
    uint32_t code; // of the signal or the exception
    uint32_t has_address;
    uint32_t reserved;
} WireCrash;
