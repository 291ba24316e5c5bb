// The columns of a chunk of events. A chunk decodes alone. All numbers are varints.
// Each kind of question needs only the columns up to some point, and reads no further.
//
//     outline     the members of TapeOutline, as event_totals.c orders them
//     pieces      | time of highest | highest | time of end | level at end |    all as differences
//     cells       | zigzag(stack - previous) | thread | figures... |            may be left out
//     old blocks  | zigzag(block - previous old block) |
//     old owners  | stack << 4 | flags | [thread] | [size] |
//     operations  | value << 2 | tag |     one for each event, and for each change of thread
//     sizes       for allocations whose size differs from the last in their stack's slot
//     times       | delay << 5 | run |     a byte: after `delay` microseconds, `run` events
//                 | 0 | delay | run |      the same, for values that do not fit
//     threads     the actor after each OPERATION_SWITCH
//     addresses   see address_model.h
//
// The old columns list each free of a block from an earlier chunk, and each release.
#pragma once

enum {
    EVENTS_PER_CHUNK = 1 << 18,
    EVENTS_PER_PIECE = 1 << 12,
    EVENTS_PER_CELL = 16, // a chunk with fewer has no cells: they would save too little
    SIZE_SLOTS = 4096     // each stack's last size is kept at `stack % SIZE_SLOTS`
};

enum {
    COLUMN_OUTLINE,
    COLUMN_PIECES,
    COLUMN_CELLS,
    COLUMN_OLD_BLOCKS,
    COLUMN_OLD_OWNERS,
    COLUMN_OPERATIONS,
    COLUMN_SIZES,
    COLUMN_TIMES,
    COLUMN_THREADS,
    COLUMN_ADDRESSES,
    COLUMN_COUNT,
    COLUMN_BIRTHS = COLUMN_COUNT // never in a file: see tape_writer_note_birth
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
    OPERATION_OLD, // the next entry of the old columns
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
    OWNER_BRIEF = 4,
    OWNER_RELEASED = 8,
    OWNER_BITS = 4
};
