// The columns of a chunk of events. A chunk decodes alone. All numbers are varints.
//
//     summary     | first event | events | first block | blocks | live bytes before |
//                 | most live bytes | how many of its events lead up to that |
//     operations  | value << 2 | tag |     one for each event, and for each change of thread
//     sizes       for allocations whose size differs from the last in their stack's slot
//     addresses   see address_model.h
//     times       | delay << 5 | run |     a byte: after `delay` microseconds, `run` events
//                 | 0 | delay | run |      the same, for values that do not fit
//     threads     the actor after each OPERATION_SWITCH
//     old blocks  | zigzag(block - previous old block) |      frees of blocks from earlier chunks
//     old owners  | stack << 2 | thread follows << 1 | size follows | [thread] | [size] |
#pragma once

enum {
    EVENTS_PER_CHUNK = 1 << 18,
    SIZE_SLOTS = 4096 // each stack's last size is kept at `stack % SIZE_SLOTS`
};

enum {
    COLUMN_SUMMARY,
    COLUMN_OPERATIONS,
    COLUMN_SIZES,
    COLUMN_ADDRESSES,
    COLUMN_TIMES,
    COLUMN_THREADS,
    COLUMN_OLD_BLOCKS,
    COLUMN_OLD_OWNERS,
    COLUMN_COUNT
};

enum {
    TAG_ALLOCATE_AGAIN, // the value is the stack; the size is the last in its slot
    TAG_ALLOCATE,       // the value is the stack
    TAG_FREE,           // the value is how many blocks this chunk has allocated since that one
    TAG_OTHER,          // the value is one of the operations below
    TAG_BITS = 2,
    TAG_MASK = 3
};

enum {
    OPERATION_SWITCH,
    OPERATION_FREE_OLD,
    OPERATION_RELEASE, // always by the old columns
    OPERATION_UNKNOWN_FREE,
    // From here on: an allocation whose stack is the chunk's highest so far plus 1, plus 2...
    OPERATION_NEW_STACK = 8
};

enum {
    RUN_BITS = 5,
    RUN_MAX = 31,
    DELAY_MAX = 7,
    OWNER_SIZE = 1,
    OWNER_THREAD = 2,
    OWNER_BITS = 2
};
