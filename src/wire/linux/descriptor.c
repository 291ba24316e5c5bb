#include "wire/linux/descriptor.h"

#include "wire/linux/syscall.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

static bool get_option(int descriptor, int option, void *value, socklen_t size) {
    return RAW(SYS_getsockopt, descriptor, SOL_SOCKET, option, value, &size) == 0;
}

static void get_address(long call, int descriptor, WireAddress *address) {
    socklen_t size = sizeof address->bytes;
    if (RAW(call, descriptor, address->bytes, &size) == 0)
        address->size = (uint16_t)(size < sizeof address->bytes ? size : sizeof address->bytes);
}

static bool describe_internet(int descriptor, WireObject *object) {
    int protocol = 0;
    get_option(descriptor, SO_PROTOCOL, &protocol, sizeof protocol);
    const int multipath_tcp = 262;
    object->type = protocol == IPPROTO_TCP || protocol == multipath_tcp ? WIRE_OBJECT_TCP
                   : protocol == IPPROTO_UDP                            ? WIRE_OBJECT_UDP
                                                                        : WIRE_OBJECT_SOCKET;
    // Unlike getpeername, this answers during the handshake and after a reset.
    if (get_option(descriptor, SO_PEERNAME, object->peer.bytes, object->local.size))
        object->peer.size = object->local.size;
    bool has_port = object->local.bytes[2] != 0 || object->local.bytes[3] != 0;
    return object->peer.size > 0 || (object->type != WIRE_OBJECT_TCP && has_port);
}

static bool describe_unix(int descriptor, WireObject *object) {
    int type = 0;
    get_option(descriptor, SO_TYPE, &type, sizeof type);
    object->type = type == SOCK_DGRAM ? WIRE_OBJECT_UNIX_DATAGRAM : WIRE_OBJECT_UNIX_STREAM;
    get_address(SYS_getpeername, descriptor, &object->peer);
    struct ucred other = {0};
    if (object->peer.size == sizeof(sa_family_t) &&
        get_option(descriptor, SO_PEERCRED, &other, sizeof other))
        object->peer_pid = (uint32_t)other.pid;
    return object->peer.size > 0 || type == SOCK_DGRAM;
}

bool descriptor_describe_socket(int descriptor, WireObject *object) {
    get_address(SYS_getsockname, descriptor, &object->local);
    uint16_t family = object->local.family;
    object->type = family == AF_NETLINK ? WIRE_OBJECT_NETLINK : WIRE_OBJECT_SOCKET;
    bool lasts = family == AF_INET || family == AF_INET6 ? describe_internet(descriptor, object)
                 : family == AF_UNIX                     ? describe_unix(descriptor, object)
                                                         : true;
    int listens = 0;
    return lasts || (get_option(descriptor, SO_ACCEPTCONN, &listens, sizeof listens) && listens);
}

size_t descriptor_read_link(const char *link, bool deleted, char name[WIRE_MAX_PATH]) {
    static const char suffix[] = " (deleted)";
    const long extra = sizeof suffix - 1;
    long length = RAW(SYS_readlink, link, name, WIRE_MAX_PATH - 1);
    if (deleted && length > extra && strncmp(name + length - extra, suffix, extra) == 0)
        length -= extra;
    return length > 0 ? (size_t)length : 0;
}
