#include "agent/linux/connection.h"

#include "agent/session.h"
#include "agent/system.h"
#include "base/compiler.h"
#include "wire/linux/hello.h"
#include "wire/linux/mapping.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

enum {
    PAGE = 4096,
    PATIENCE_SECONDS = 3
};

static void *anchor;

static long connect_to(const char *path, bool abstract) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + abstract, path, strlen(path));
    long connection = RAW(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return connection;
    struct timeval patience = {PATIENCE_SECONDS, 0};
    RAW(SYS_setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    RAW(SYS_setsockopt, connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    long result;
    do
        result = RAW(SYS_connect, connection, &address, sizeof address);
    while (result == -EINTR);
    if (result == 0)
        return connection;
    RAW(SYS_close, connection);
    return result;
}

// `*descriptor` is -1 if none came along.
static bool receive(long connection, HelloReply *reply, int *descriptor) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct iovec part = {reply, sizeof *reply};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    long size;
    do
        size = RAW(SYS_recvmsg, connection, &message, MSG_CMSG_CLOEXEC);
    while (size == -EINTR);
    if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(descriptor, CMSG_DATA(&control.header), sizeof *descriptor);
    return size == sizeof *reply;
}

static bool say_hello(const char *value, HelloReply *reply, int *descriptor) {
    // The abstract name works across mount namespaces, and the file across network namespaces.
    long connection = connect_to(value + HELLO_PATH_AT, true);
    if (connection == -ECONNREFUSED)
        connection = connect_to(value + HELLO_PATH_AT, false);
    if (connection < 0)
        return false;
    HelloRequest request = {.version = WIRE_VERSION};
    memcpy(request.question, value + HELLO_QUESTION_AT, HELLO_SECRET_SIZE);
    bool answered =
        RAW(SYS_sendto, connection, &request, sizeof request, MSG_NOSIGNAL) == sizeof request &&
        receive(connection, reply, descriptor) &&
        strncmp(reply->answer, value + HELLO_ANSWER_AT, HELLO_SECRET_SIZE) == 0;
    RAW(SYS_close, connection);
    return answered;
}

// A thread may still look at an earlier recording's header, so each takes the place of the last.
static void *replace(void *old, void *fresh, size_t size) {
    if (!old || !fresh)
        return fresh;
    if (!raw_failed(RAW(SYS_mremap, fresh, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, old)))
        return old;
    RAW(SYS_munmap, fresh, size);
    return NULL;
}

static WireHeader *map_arena(bool answered, const HelloReply *reply, int descriptor) {
    void *fresh = answered ? mapping_anchor(descriptor, reply->segment) : NULL;
    if (descriptor >= 0)
        RAW(SYS_close, descriptor);
    fresh = replace(anchor, fresh, PAGE);
    if (!fresh)
        return NULL;
    anchor = fresh;
    return replace(session.header, mapping_piece(anchor, 0, WIRE_HEADER_SIZE), WIRE_HEADER_SIZE);
}

WireHeader *connection_open(const char *value, uint32_t *pid) {
    HelloReply reply = {0};
    int descriptor = -1;
    bool answered = say_hello(value, &reply, &descriptor);
    *pid = reply.pid;
    return map_arena(answered, &reply, descriptor);
}

WireHeader *connection_reopen(const char *value, int connection) {
    HelloReply reply = {0};
    int descriptor = -1;
    bool answered = connection >= 0 ? receive(connection, &reply, &descriptor)
                                    : say_hello(value, &reply, &descriptor);
    return map_arena(answered, &reply, descriptor);
}

uint32_t connection_ask_pid(const char *value) {
    HelloReply reply = {0};
    int descriptor = -1;
    bool answered = say_hello(value, &reply, &descriptor);
    if (descriptor >= 0)
        RAW(SYS_close, descriptor);
    return answered ? reply.pid : 0;
}

WireRing *system_map_ring(uint32_t index, size_t size) {
    return mapping_piece(anchor, wire_ring_offset(index), size);
}

WireRing *system_grow_ring(WireRing *ring, uint32_t index, size_t size, size_t new_size) {
    (void)index;
    long moved = RAW(SYS_mremap, ring, size, new_size, MREMAP_MAYMOVE);
    return raw_failed(moved) ? NULL : (WireRing *)moved;
}

void system_unmap_ring(WireRing *ring, size_t size) {
    RAW(SYS_munmap, ring, size);
}
