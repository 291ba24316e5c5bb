#include "os/network.h"

#include "base/memory.h"
#include "os/windows/wide.h"

#include <stdio.h>
#include <string.h>
#include <winsock2.h>
#include <ws2tcpip.h>

enum {
    LOOPBACK_NETWORK = 127
};

static bool describe(OsListener *listener, SOCKET opened) {
    struct sockaddr_storage bound;
    int size = sizeof bound;
    char port[8];
    if (getsockname(opened, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, listener->address, sizeof listener->address,
                    port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    listener->socket = (intptr_t)opened;
    listener->port = (uint16_t)strtoul(port, NULL, 10);
    listener->is_loopback = os_address_is_loopback(listener->address);
    return true;
}

// Returns 0, or the cause. Lingering connections block no port here, and SO_REUSEADDR would let
// two servers share one.
static int listen_at(OsListener *listener, const ADDRINFOW *place) {
    SOCKET opened = WSASocketW(place->ai_family, SOCK_STREAM, 0, NULL, 0,
                               WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (opened == INVALID_SOCKET)
        return WSAGetLastError();
    // As on Linux, [::] stands for the addresses of both families.
    if (place->ai_family == AF_INET6)
        setsockopt(opened, IPPROTO_IPV6, IPV6_V6ONLY, (const char *)&(DWORD){0}, sizeof(DWORD));
    if (ioctlsocket(opened, (long)FIONBIO, &(u_long){1}) == 0 &&
        bind(opened, place->ai_addr, (int)place->ai_addrlen) == 0 &&
        listen(opened, SOMAXCONN) == 0 && describe(listener, opened))
        return 0;
    int cause = WSAGetLastError();
    closesocket(opened);
    return cause;
}

static bool explain(Error *error, int cause, const char *ending) {
    char *words = wide_error_text((unsigned long)cause);
    error_set(error, "%s%s", words, ending);
    free(words);
    return false;
}

bool os_listen(OsListener *listener, const char *host, uint16_t port, Error *error) {
    int cause = WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    if (cause != 0)
        return explain(error, cause, ".");
    wchar_t service[8], *name = wide_from_text(host);
    _ultow(port, service, 10);
    ADDRINFOW wish = {.ai_socktype = SOCK_STREAM}, *places;
    cause = GetAddrInfoW(name, service, &wish, &places);
    free(name);
    if (cause != 0)
        return explain(error, cause, ". Give an address of this machine.");
    cause = WSAEADDRNOTAVAIL;
    for (const ADDRINFOW *place = places;
         place && (cause == WSAEADDRNOTAVAIL || cause == WSAEAFNOSUPPORT); place = place->ai_next)
        cause = listen_at(listener, place);
    FreeAddrInfoW(places);
    if (cause == WSAEADDRINUSE || cause == WSAEACCES)
        return error_set(error, "the port is in use%s. Choose another, or 0 for any free one.",
                         cause == WSAEACCES ? " or reserved" : "");
    if (cause == WSAEADDRNOTAVAIL)
        return error_set(error, "this machine has no such address. 0.0.0.0 stands for all it has.");
    return cause == 0 || explain(error, cause, ".");
}

void os_socket_close(intptr_t socket) {
    closesocket((SOCKET)socket);
}

bool os_socket_is_abandoned(intptr_t socket) {
    WSAPOLLFD polled = {(SOCKET)socket, POLLRDNORM, 0};
    char next;
    return WSAPoll(&polled, 1, 0) > 0 && ((polled.revents & (POLLHUP | POLLERR)) ||
                                          recv((SOCKET)socket, &next, 1, MSG_PEEK) == 0);
}

bool os_address_is_loopback(const char *text) {
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, text, &four) == 1)
        return ntohl(four.s_addr) >> 24 == LOOPBACK_NETWORK;
    return inet_pton(AF_INET6, text, &six) == 1 &&
           (IN6_IS_ADDR_LOOPBACK(&six) ||
            (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == LOOPBACK_NETWORK));
}
