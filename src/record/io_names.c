#include "record/io_names.h"

#include "base/compiler.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    // Offsets in a sockaddr.
    PORT_AT = 2,
    PATH_AT = 2,
    IPV4_AT = 4,
    IPV6_AT = 8,
    IPV6_GROUPS = 8
};

PRINTF_LIKE(2, 3) static void append(IoName *name, const char *format, ...) {
    size_t length = strlen(name->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name->text + length, sizeof name->text - length, format, arguments);
    va_end(arguments);
}

static unsigned pair_at(const uint8_t *bytes, size_t index) {
    return (unsigned)bytes[2 * index] << 8 | bytes[2 * index + 1];
}

static void append_ipv4(IoName *name, const uint8_t *bytes) {
    append(name, "%u.%u.%u.%u", bytes[0], bytes[1], bytes[2], bytes[3]);
}

// As RFC 5952 has it: the first of the longest runs of two or more zeros is left out.
static void append_ipv6(IoName *name, const uint8_t *bytes) {
    size_t gap = IPV6_GROUPS, gap_size = 1;
    for (size_t index = 0, run = 0; index < IPV6_GROUPS; index++) {
        run = pair_at(bytes, index) == 0 ? run + 1 : 0;
        if (run > gap_size) {
            gap = index + 1 - run;
            gap_size = run;
        }
    }
    append(name, "[");
    for (size_t index = 0; index < IPV6_GROUPS; index++) {
        if (index == gap)
            append(name, "::");
        else if (index < gap || index >= gap + gap_size)
            append(name, "%s%x", index == 0 || index == gap + gap_size ? "" : ":",
                   pair_at(bytes, index));
    }
    append(name, "]");
}

static void append_path(IoName *name, const uint8_t *path, size_t size) {
    bool abstract = path[0] == '\0';
    for (size_t index = 0; index < size && (abstract || path[index]); index++)
        append(name, "%c", path[index] ? path[index] : '@');
}

IoName io_names_address(const WireAddress *address) {
    // A server that listens for both versions must name a connection as its client does.
    static const uint8_t mapped_ipv4[12] = {[10] = 0xff, 0xff};
    IoName name = {""};
    const uint8_t *bytes = address->bytes;
    size_t size = MIN_OF(address->size, sizeof address->bytes);
    bool is_ipv6 = address->family == WIRE_FAMILY_IPV6 && size >= IPV6_AT + 2 * IPV6_GROUPS;
    if (address->family == WIRE_FAMILY_UNIX && size > PATH_AT)
        append_path(&name, bytes + PATH_AT, size - PATH_AT);
    else if (address->family == WIRE_FAMILY_IPV4 && size >= IPV4_AT + 4)
        append_ipv4(&name, bytes + IPV4_AT);
    else if (is_ipv6 && memcmp(bytes + IPV6_AT, mapped_ipv4, sizeof mapped_ipv4) == 0)
        append_ipv4(&name, bytes + IPV6_AT + sizeof mapped_ipv4);
    else if (is_ipv6)
        append_ipv6(&name, bytes + IPV6_AT);
    if (name.text[0] && address->family != WIRE_FAMILY_UNIX)
        append(&name, ":%u", pair_at(bytes + PORT_AT, 0));
    return name;
}

IoName io_names_local(const WireObject *socket) {
    static const char *const protocols[WIRE_OBJECT_TYPES] = {
        [WIRE_OBJECT_TCP] = "tcp",          [WIRE_OBJECT_UDP] = "udp",
        [WIRE_OBJECT_UNIX_STREAM] = "unix", [WIRE_OBJECT_UNIX_DATAGRAM] = "unix",
        [WIRE_OBJECT_NETLINK] = "netlink",  [WIRE_OBJECT_SOCKET] = "socket"};
    IoName name = {""}, address = io_names_address(&socket->local);
    append(&name, "%s", protocols[socket->type]);
    if (address.text[0])
        append(&name, " %s", address.text);
    else if (socket->inode != 0)
        append(&name, " [%" PRIu64 "]", socket->inode);
    return name;
}

IoName io_names_peer(const WireObject *socket) {
    IoName name = io_names_address(&socket->peer);
    if (!name.text[0] && socket->peer_pid != 0)
        append(&name, "pid %" PRIu32, socket->peer_pid);
    else if (!name.text[0] && socket->peer.size > 0)
        append(&name, "(unnamed)");
    return name;
}
