// The labels of sockets.
#pragma once

#include "wire/io.h"

// Each has room for the longest, with a NUL.
typedef struct {
    char text[WIRE_MAX_ADDRESS + 16];
} IoName;

// "127.0.0.1:80", "[::1]:80", "/run/app.sock" or "@abstract"; empty if the address has no name.
IoName io_names_address(const WireAddress *address);
// The protocol and the socket's own end, as in "tcp 127.0.0.1:41000". The type must be a socket's.
IoName io_names_local(const WireObject *socket);
// Empty if it has no other end.
IoName io_names_peer(const WireObject *socket);
