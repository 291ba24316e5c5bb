// Each recording listens at an abstract socket, which vanishes with it. Askers find them all in
// /proc/net/unix. The number in the name is the version of the messages.
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CONTROL_PREFIX "heaptape-control-1-"

// Room for the descriptor that may come with a request.
typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} ControlAttachment;

// Returns the address's size.
static inline socklen_t control_address(const char *name, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = MIN_OF(strlen(name), sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static inline bool control_peer(int connection, struct ucred *peer) {
    socklen_t size = sizeof *peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}
