#include "agent/windows/io_extensions.h"

#include "agent/windows/io_calls.h"

#include <stdatomic.h>
#include <winsock2.h>

#include <mswsock.h>

#define GET_REGISTERED_IO _WSAIORW(IOC_WS2, 36) // older headers lack it

static _Atomic uintptr_t transmit_file, transmit_packets, receive_message, send_message;

static void warn(void) {
    static _Atomic uint32_t said;
    if (io_calls_wanted())
        io_calls_warn(&said, "it uses TransmitFile, WSARecvMsg or a like extension of Winsock");
}

static BOOL WINAPI on_transmit_file(SOCKET socket, HANDLE file, DWORD size, DWORD step,
                                    OVERLAPPED *overlapped, TRANSMIT_FILE_BUFFERS *extras,
                                    DWORD flags) {
    warn();
    return ((LPFN_TRANSMITFILE)transmit_file)(socket, file, size, step, overlapped, extras, flags);
}

static BOOL WINAPI on_transmit_packets(SOCKET socket, TRANSMIT_PACKETS_ELEMENT *packets,
                                       DWORD count, DWORD step, OVERLAPPED *overlapped,
                                       DWORD flags) {
    warn();
    return ((LPFN_TRANSMITPACKETS)transmit_packets)(socket, packets, count, step, overlapped,
                                                    flags);
}

static INT WINAPI on_receive_message(SOCKET socket, WSAMSG *message, DWORD *count,
                                     OVERLAPPED *overlapped,
                                     LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    warn();
    return ((LPFN_WSARECVMSG)receive_message)(socket, message, count, overlapped, routine);
}

static INT WINAPI on_send_message(SOCKET socket, WSAMSG *message, DWORD flags, DWORD *count,
                                  OVERLAPPED *overlapped,
                                  LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    warn();
    return ((LPFN_WSASENDMSG)send_message)(socket, message, flags, count, overlapped, routine);
}

typedef struct {
    GUID name;
    _Atomic uintptr_t *original;
    uintptr_t stand_in;
} Extension;

static const Extension extensions[] = {
    {WSAID_TRANSMITFILE, &transmit_file, (uintptr_t)on_transmit_file},
    {WSAID_TRANSMITPACKETS, &transmit_packets, (uintptr_t)on_transmit_packets},
    {WSAID_WSARECVMSG, &receive_message, (uintptr_t)on_receive_message},
    {WSAID_WSASENDMSG, &send_message, (uintptr_t)on_send_message}};

// Each provider has functions of its own, and a stand-in serves only the first.
static void replace(const Extension *extension, uintptr_t *function) {
    uintptr_t known = 0;
    if (atomic_compare_exchange_strong(extension->original, &known, *function) ||
        known == *function)
        *function = extension->stand_in;
    else
        warn();
}

void io_extensions_watch(DWORD code, const void *input, void *output) {
    if (code == GET_REGISTERED_IO)
        warn();
    if (code != SIO_GET_EXTENSION_FUNCTION_POINTER)
        return;
    const GUID *name = input;
    for (const Extension *known = extensions; known < extensions + COUNT_OF(extensions); known++)
        if (name->Data1 == known->name.Data1 && name->Data2 == known->name.Data2 &&
            name->Data3 == known->name.Data3)
            replace(known, output);
}
