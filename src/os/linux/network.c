#include "os/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The socket must not take the number of a standard descriptor that was closed.
static int open_socket(int family) {
    int first = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (first < 0 || first > STDERR_FILENO)
        return first;
    int moved = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    return moved;
}

static bool describe(OsListener *listener, int descriptor) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[8];
    if (getsockname(descriptor, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, listener->address, sizeof listener->address,
                    port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    listener->socket = descriptor;
    listener->port = (uint16_t)strtoul(port, NULL, 10);
    listener->is_loopback = os_address_is_loopback(listener->address);
    return true;
}

// Returns 0, or the cause.
static int listen_at(OsListener *listener, const struct addrinfo *place) {
    int descriptor = open_socket(place->ai_family);
    if (descriptor < 0)
        return errno;
    // Connections of an earlier recording linger for a minute, and must not block the port.
    if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(descriptor, place->ai_addr, place->ai_addrlen) == 0 &&
        listen(descriptor, SOMAXCONN) == 0 && describe(listener, descriptor))
        return 0;
    int cause = errno;
    close(descriptor);
    return cause;
}

bool os_listen(OsListener *listener, const char *host, uint16_t port, Error *error) {
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo wish = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *places;
    int cause = getaddrinfo(host, service, &wish, &places);
    if (cause != 0)
        return error_set(error, "%s. Give an address of this machine.", gai_strerror(cause));
    cause = EADDRNOTAVAIL;
    for (const struct addrinfo *place = places;
         place && (cause == EADDRNOTAVAIL || cause == EAFNOSUPPORT); place = place->ai_next)
        cause = listen_at(listener, place);
    freeaddrinfo(places);
    if (cause == EADDRINUSE)
        return error_set(error, "the port is in use. Choose another, or 0 for any free one.");
    if (cause == EADDRNOTAVAIL)
        return error_set(error, "this machine has no such address. 0.0.0.0 stands for all it has.");
    return cause == 0 || error_set(error, "%s.%s", strerror(cause),
                                   cause == EACCES ? " Choose a port above 1023." : "");
}

void os_socket_close(intptr_t socket) {
    close((int)socket);
}

bool os_socket_is_abandoned(intptr_t socket) {
    return poll(&(struct pollfd){(int)socket, POLLRDHUP, 0}, 1, 0) > 0;
}

bool os_address_is_loopback(const char *text) {
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, text, &four) == 1)
        return ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, text, &six) == 1 &&
           (IN6_IS_ADDR_LOOPBACK(&six) ||
            (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET));
}
