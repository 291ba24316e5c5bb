#include "agent/linux/connection.h"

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

WireHeader *connection_open(const char *value, uint32_t *pid) {
    HelloReply reply = {0};
    int descriptor = -1;
    if (say_hello(value, &reply, &descriptor))
        anchor = mapping_anchor(descriptor, reply.segment);
    if (descriptor >= 0)
        RAW(SYS_close, descriptor);
    *pid = reply.pid;
    return anchor ? mapping_piece(anchor, 0, WIRE_HEADER_SIZE) : NULL;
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

WireRing *system_grow_ring(WireRing *ring, size_t size, size_t new_size) {
    long moved = RAW(SYS_mremap, ring, size, new_size, MREMAP_MAYMOVE);
    return raw_failed(moved) ? NULL : (WireRing *)moved;
}

void system_unmap_ring(WireRing *ring, size_t size) {
    RAW(SYS_munmap, ring, size);
}
