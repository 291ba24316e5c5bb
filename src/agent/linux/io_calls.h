// Records one file or socket call, from its arguments and its result.
//
// Nothing is held while the call runs, so it may block for ever, be cancelled or be jumped out of.
#pragma once

#include "wire/io.h"

#include <stdbool.h>

// What the arguments mean. The first is a descriptor, except where a shape says otherwise.
typedef enum {
    SHAPE_NONE,
    SHAPE_BYTES, // it returns how many it has moved
    SHAPE_STATUS,
    SHAPE_RECV,
    SHAPE_RECVFROM,
    SHAPE_RECVMSG,
    SHAPE_RECVMMSG,
    SHAPE_SENDTO,
    SHAPE_SENDMSG,
    SHAPE_SENDMMSG,
    SHAPE_SENDFILE, // to, from
    SHAPE_SPLICE,   // from, offset, to
    SHAPE_TEE,      // from, to
    SHAPE_VMSPLICE,
    SHAPE_OPEN,   // path
    SHAPE_OPENAT, // folder, path
    SHAPE_CLOSE,
    SHAPE_CONNECT,
    SHAPE_ACCEPT,
    // These are not recorded.
    SHAPE_DUP2,        // from, to
    SHAPE_CLOSE_RANGE, // first, last
    SHAPE_QUEUE,       // of io_uring or Linux AIO
    SHAPE_PRCTL,
    SHAPE_SECCOMP
} IoShape;

typedef struct {
    uint8_t shape;
    uint8_t kind; // a WireCallKind; where there are two, the one that writes
} IoForm;

typedef struct {
    IoForm form;
    uintptr_t arguments[6];
    const uintptr_t *frame; // as for events_allocate
    // The rest is private, and zero at first.
    uint32_t generation;
    uint32_t address_room;
    uint64_t since, object, source;
    bool may_change;
} IoCall;

// Both leave errno alone. `result` is negative if the call has failed and set errno.
void io_calls_begin(IoCall *call);
void io_calls_end(IoCall *call, long result);
