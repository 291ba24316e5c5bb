// What goes through a ring. Each box is a 64-bit word; a stamp's low bits hold the record's kind.
//
//     allocate      | stamp | address | size | kept << 32 | added | frame | frame | ...
//     free          | stamp | address |
//     resize begin  | stamp | address |
//     resize end    | kind | 1 if the block was freed, 0 if the call failed |
//     message       | stamp | size << 32 | type | a struct below, then its text, padded |
//     wrap          | kind |                      the next record is at word 0
//
// An allocation keeps the outermost `kept` frames of the ring's previous stack, and adds frames
// inwards. Each is a return address, or one of the markers below.
//
// Order. A free is published before the allocator gets the block, and an allocation is stamped
// after the allocator returns it. So whatever an event causes has a later stamp than the moment it
// was published, and a collector that reads the clock, then the rings, and merges the records with
// earlier stamps never sees an effect before its cause. The end of a resize needs no stamp: it
// takes effect as soon after its beginning as it is seen.
#pragma once

#include <stdint.h>

enum {
    WIRE_KIND_BITS = 4,
    WIRE_KIND_MASK = 15,
    WIRE_MAX_FRAMES = 8192, // beyond these, a stack has one more: a marker
    WIRE_MAX_TEXT = 8192,
    WIRE_MAX_COMMAND = 4096,
    WIRE_MAX_LABEL = 1024,
    WIRE_MAX_BUILD_ID = 64
};

typedef enum {
    WIRE_ALLOCATE = 1,
    WIRE_FREE,
    WIRE_RESIZE_BEGIN,
    WIRE_RESIZE_END,
    WIRE_MESSAGE,
    WIRE_WRAP,
    WIRE_NAMED_ALLOCATE, // as the plain ones, in the heap of the last WIRE_USE_HEAP
    WIRE_NAMED_FREE,
    WIRE_MAP,  // as an allocation, of the kind in the last WIRE_MAPPING; replaces what it overlaps
    WIRE_STACK // as an allocation, without address and size: the stack of the messages that follow
} WireKind;

enum {
    WIRE_FRAME_CUT = 1,
    WIRE_FRAME_UNFINISHED = 2
};

typedef enum {
    WIRE_PROCESS,     // WireProcess; name, NUL, command
    WIRE_THREAD,      // WireThread; name. What follows in this ring is that thread's.
    WIRE_THREAD_NAME, // WireThread, of any thread in the process; name
    WIRE_MODULE,      // WireModule; path, NUL, the name that it was loaded by
    WIRE_UNLOAD,      // WireModule
    WIRE_EXEC,        // WireExec; path
    WIRE_EXEC_FAILED, // WireExec
    WIRE_EXITING,     // nothing
    WIRE_BLIND_SPOT,  // uint32_t, a WireBlindSpot; for some, the cause
    WIRE_MARK,        // nothing; label
    WIRE_TAG_PUSH,    // nothing; name
    WIRE_TAG_POP,     // nothing
    WIRE_USE_HEAP,    // nothing; name
    WIRE_RESET_HEAP,  // nothing; name
    WIRE_MAPPING,     // WireMapping
    WIRE_SYSTEM_HEAP, // WireHeap; for a new one, the base name of the module that has created it
    WIRE_IO_OBJECT,   // WireObject; for a file, its name. See wire/io.h.
    WIRE_IO_CALL,     // WireCall; an address
    WIRE_IO_QUESTION, // WireQuestion
    WIRE_CRASH,       // WireCrash; the name of the cause. See wire/crash.h.
    WIRE_MESSAGE_TYPES
} WireMessage;

typedef struct {
    uint32_t key;
    uint32_t forked_from; // the key of the nearest recorded ancestor; 0 after an exec
    uint32_t pid;         // as the collector sees it; 0 if that is unknown
    uint32_t local_pid;   // as the process sees it
    uint32_t parent_pid;  // as the process sees it
} WireProcess;

typedef struct {
    uint32_t process; // key
    uint32_t tid;
    uint32_t again; // the thread has another ring, which a signal handler found in use
} WireThread;

enum {
    WIRE_MODULE_PROGRAM = 1,
    WIRE_MODULE_AGENT = 2,          // its frames are left out of stacks
    WIRE_MODULE_ALLOCATOR_FOUND = 4 // the agent hooks the one inside it, or says why not
};

typedef struct {
    uint64_t start, end, bias;
    uint64_t first_mapping_end;
    uint32_t flags;
    uint32_t build_id_size;
    uint8_t build_id[WIRE_MAX_BUILD_ID];
} WireModule;

typedef enum {
    WIRE_MAPPED_ANONYMOUS,
    WIRE_MAPPED_ALLOCATOR, // by an allocator, to hand out as blocks
    WIRE_MAPPED_FILE,
    WIRE_MAPPED_SHARED, // without a file
    WIRE_MAPPED_STACK,
    WIRE_MAPPED_RESERVED,
    WIRE_MAPPED_COMMITTED,
    WIRE_MAPPED_HEAP_RESERVED,
    WIRE_MAPPED_HEAP_COMMITTED, // by the system heap in use
    WIRE_MAPPED_KINDS,
    WIRE_MAPPED_AS_BEFORE = 256 // a flag: the kind of the mapping at `address`, if that is known
} WireMappedKind;

// Sent after a call that has changed the address space. Whatever that mapped follows as a WIRE_MAP.
typedef struct {
    uint64_t address, size; // what it unmapped; the size may be 0
    // A stamp from before the call. Another thread may have been given the range since, and have
    // said so first: only older mappings are gone.
    uint64_t since;
    uint32_t kind;
    uint32_t reserved;
} WireMapping;

typedef enum {
    WIRE_HEAP_USED,
    WIRE_HEAP_IS_DEFAULT,
    WIRE_HEAP_CREATED,
    WIRE_HEAP_DESTROYED
} WireHeapNews;

// Where the system has several heaps. The blocks that follow in the ring are in this one.
typedef struct {
    uint64_t handle;
    uint32_t news;
    uint32_t reserved;
} WireHeap;

// Why a program cannot be recorded.
typedef enum {
    WIRE_OBSTACLE_NONE,
    WIRE_OBSTACLE_STATIC,
    WIRE_OBSTACLE_32_BIT,
    WIRE_OBSTACLE_MACHINE,
    WIRE_OBSTACLE_PRIVILEGED,
    WIRE_OBSTACLE_OTHER_LIBC,
    WIRE_OBSTACLE_SANITIZER,
    WIRE_OBSTACLE_NO_AGENT,
    WIRE_OBSTACLE_NESTED,
    WIRE_OBSTACLES
} WireObstacle;

// A program that is about to start, or, from a spawn, may have started already.
typedef struct {
    uint64_t since;     // a stamp from before it could start
    uint32_t local_pid; // 0 for the shell of popen, whose id is not known
    uint32_t pid;       // as the collector sees it; 0 if that is unknown
    uint32_t obstacle;
    uint32_t reserved;
} WireExec;

// Why some allocations or calls of a recorded process are not seen.
typedef enum {
    WIRE_BLIND_OWN_MALLOC,
    WIRE_BLIND_NAMESPACE,
    WIRE_BLIND_REDIRECT,
    WIRE_BLIND_SANDBOX,
    WIRE_BLIND_STRIPPED_ALLOCATOR,
    WIRE_BLIND_RUST_ALLOCATOR,
    WIRE_BLIND_UNHOOKED_ALLOCATOR, // with a cause
    WIRE_BLIND_MAPPINGS,           // with a cause
    WIRE_BLIND_OLDER_BLOCKS,       // with a cause
    WIRE_BLIND_CHILDREN,           // with a cause
    WIRE_BLIND_HEAPS,              // with a cause
    WIRE_BLIND_IO,                 // with a cause
    WIRE_BLIND_IO_NAMES,           // with a cause
    WIRE_BLIND_IO_QUEUES,
    WIRE_BLIND_CRASHES, // with a cause
    WIRE_BLIND_SPOTS
} WireBlindSpot;

static inline uint64_t wire_module_key(const WireModule *module) {
    uint64_t key = 0;
    for (uint32_t index = 0; index < module->build_id_size && index < WIRE_MAX_BUILD_ID; index++)
        key = (key << 8 | key >> 56) ^ module->build_id[index];
    return key;
}
