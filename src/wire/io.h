// How file and socket calls go through a ring.
//
// What a descriptor leads to is sent once, as a WIRE_IO_OBJECT, under a key that is a hash of the
// description. So a key holds in every thread and process of the recording. A call is a WIRE_STACK
// record and then one or more WIRE_IO_CALL messages, sent after it has returned.
#pragma once

#include <stdint.h>

enum {
    WIRE_MAX_PATH = 4096,
    WIRE_MAX_ADDRESS = 112, // holds a sockaddr_un
    // An address is the system's sockaddr, which starts with one of these.
    WIRE_FAMILY_UNIX = 1,
    WIRE_FAMILY_IPV4 = 2,
#ifdef _WIN32
    WIRE_FAMILY_IPV6 = 23
#else
    WIRE_FAMILY_IPV6 = 10
#endif
};

typedef struct {
    uint16_t size; // 0 if there is none
    union {
        uint16_t family;
        uint8_t bytes[WIRE_MAX_ADDRESS];
    };
} WireAddress;

typedef enum {
    WIRE_OBJECT_FILE, // or anything else that the message's text names
    WIRE_OBJECT_TCP,
    WIRE_OBJECT_UDP,
    WIRE_OBJECT_UNIX_STREAM,
    WIRE_OBJECT_UNIX_DATAGRAM,
    WIRE_OBJECT_NETLINK,
    WIRE_OBJECT_SOCKET,
    WIRE_OBJECT_TYPES
} WireObjectType;

typedef struct {
    uint64_t key;
    uint64_t inode; // of a socket, which stands in for an address that it lacks
    uint32_t type;
    uint32_t peer_pid; // the same for the other end of a Unix socket
    WireAddress local, peer;
    uint32_t reserved;
} WireObject;

// clang-format off
#define WIRE_CALL_KINDS(X) \
    X(READ, "read") X(PREAD, "pread") X(READV, "readv") X(PREADV, "preadv") \
    X(WRITE, "write") X(PWRITE, "pwrite") X(WRITEV, "writev") X(PWRITEV, "pwritev") \
    X(RECV, "recv") X(RECVFROM, "recvfrom") X(RECVMSG, "recvmsg") X(RECVMMSG, "recvmmsg") \
    X(SEND, "send") X(SENDTO, "sendto") X(SENDMSG, "sendmsg") X(SENDMMSG, "sendmmsg") \
    X(SENDFILE_IN, "read (sendfile)") X(SENDFILE, "write (sendfile)") \
    X(SPLICE_IN, "read (splice)") X(SPLICE, "write (splice)") \
    X(COPY_IN, "read (copy_file_range)") X(COPY, "write (copy_file_range)") \
    X(VMSPLICE_IN, "read (vmsplice)") X(VMSPLICE, "write (vmsplice)") X(TEE, "write (tee)") \
    X(FSYNC, "fsync") X(FDATASYNC, "fdatasync") X(SYNC_RANGE, "sync_file_range") \
    X(SYNCFS, "syncfs") X(FLUSH, "flush") \
    X(OPEN, "open") X(CLOSE, "close") X(CONNECT, "connect") X(ACCEPT, "accept")

typedef enum {
#define WIRE_CALL_CONSTANT(constant, name) WIRE_CALL_##constant,
    WIRE_CALL_KINDS(WIRE_CALL_CONSTANT)
    WIRE_CALL_KIND_COUNT
} WireCallKind;
// clang-format on

// An overlapped call is sent in two halves, which may come from different threads.
typedef enum {
    WIRE_CALL_WHOLE,
    WIRE_CALL_ISSUED,   // before it begins: all but `until`, `size` and `error`
    WIRE_CALL_COMPLETED // those three, with no stack; `since` is 0 unless the issuer says so
} WireCallPart;

// Its text is the address of the other end, if the call itself names one.
typedef struct {
    uint64_t since, until; // stamps
    uint64_t size;
    uint64_t object; // a key, or 0
    uint64_t token;  // pairs the halves
    uint32_t error;
    uint16_t kind;
    uint8_t part;
    uint8_t peeks; // it takes no bytes, whatever `size` says
} WireCall;

// A seccomp filter may kill a process for the system calls that name a descriptor. So an agent asks
// whether it has one, and if so has the collector look from outside. It waits for the ring's
// `answer`.
typedef enum {
    WIRE_ASK_IF_FILTERED,
    WIRE_ASK_TO_DESCRIBE // as if a WIRE_IO_OBJECT had come
} WireTopic;

typedef struct {
    uint64_t key;
    uint32_t topic;
    int32_t descriptor;
} WireQuestion;

typedef enum {
    WIRE_UNANSWERED,
    WIRE_ANSWER_NO, // no filter; or no such descriptor
    WIRE_ANSWER_YES,
    WIRE_ANSWER_FOR_NOW // described, but the socket is yet to get its addresses
} WireAnswer;
