// Listening TCP sockets.
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    intptr_t socket;  // no program that this process starts inherits it
    char address[64]; // in digits
    uint16_t port;
    bool is_loopback;
} OsListener;

// `host` is a name or an address, and port 0 is any free one. A failure gives only the cause and
// the remedy.
bool os_listen(OsListener *listener, const char *host, uint16_t port, Error *error);
void os_socket_close(intptr_t socket);
// Whether the other side has hung up. Does not wait.
bool os_socket_is_abandoned(intptr_t socket);
// Whether the text is an address in digits that leads only to this machine.
bool os_address_is_loopback(const char *text);
