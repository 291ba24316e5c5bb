#include "agent/windows/io_sockets.h"

#include "agent/system.h"
#include "agent/windows/hooks.h"
#include "agent/windows/image.h"
#include "agent/windows/io_calls.h"
#include "agent/windows/io_extensions.h"
#include "agent/windows/locals.h"
#include "agent/windows/modules.h"

#include <string.h>
#include <winsock2.h>

typedef struct sockaddr Address;
typedef LPWSAOVERLAPPED_COMPLETION_ROUTINE Routine;

static struct {
    __typeof__(recv) *recv;
    __typeof__(recvfrom) *recvfrom;
    __typeof__(WSARecv) *WSARecv;
    __typeof__(WSARecvFrom) *WSARecvFrom;
    __typeof__(send) *send;
    __typeof__(sendto) *sendto;
    __typeof__(WSASend) *WSASend;
    __typeof__(WSASendTo) *WSASendTo;
    __typeof__(connect) *connect;
    __typeof__(WSAConnect) *WSAConnect;
    __typeof__(accept) *accept;
    __typeof__(WSAAccept) *WSAAccept;
    __typeof__(WSAGetOverlappedResult) *WSAGetOverlappedResult;
    __typeof__(WSAIoctl) *WSAIoctl;
    // These are not hooked.
    __typeof__(getsockname) *getsockname, *getpeername;
    __typeof__(getsockopt) *getsockopt;
} original;

static CodeRange winsock; // empty unless it is hooked

static bool get_address(__typeof__(getsockname) *get, SOCKET socket, WireAddress *address) {
    int size = sizeof address->bytes;
    bool found = get(socket, (Address *)address->bytes, &size) == 0;
    address->size = found ? (uint16_t)MIN_OF((size_t)size, sizeof address->bytes) : 0;
    return found;
}

bool io_sockets_describe(HANDLE handle, WireObject *object, bool *lasts) {
    SOCKET socket = (SOCKET)handle;
    int type = 0, listens = 0, size = sizeof type;
    if (winsock.size == 0 || original.getsockopt(socket, SOL_SOCKET, SO_TYPE, (char *)&type, &size))
        return false;
    bool is_bound = get_address(original.getsockname, socket, &object->local);
    bool is_connected = get_address(original.getpeername, socket, &object->peer);
    object->type = object->local.family == AF_UNIX ? WIRE_OBJECT_UNIX_STREAM
                   : type == SOCK_STREAM           ? WIRE_OBJECT_TCP
                   : type == SOCK_DGRAM            ? WIRE_OBJECT_UDP
                                                   : WIRE_OBJECT_SOCKET;
    if (type == SOCK_STREAM && !is_connected)
        original.getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, (char *)&listens, &size);
    *lasts = is_connected || listens || (is_bound && type != SOCK_STREAM);
    return true;
}

// Some of Winsock's functions call others, or end by jumping to them.
static bool is_wanted(uintptr_t caller) {
    return io_calls_wanted() && !code_range_holds(&winsock, caller) &&
           !code_range_holds(&modules_agent, caller);
}

static void set_peer(IoCall *call, const Address *address, int size) {
    size_t kept = address && size > 0 ? MIN_OF((size_t)size, sizeof call->peer.bytes) : 0;
    if (kept > 0 && io_calls_read(call->peer.bytes, address, kept))
        call->peer.size = (uint16_t)kept;
}

static IoCall describe_call(WireCallKind kind, SOCKET socket, DWORD flags) {
    return (IoCall){.span = {.kind = kind, .peeks = (flags & MSG_PEEK) != 0},
                    .handle = (HANDLE)socket,
                    .is_socket = true};
}

// A datagram that is too long fills the buffer, and counts as an error.
static int end_plain(IoCall *call, int result, int room) {
    DWORD error = result < 0 ? *locals_last_error() : 0;
    io_calls_end(call, (uint64_t)(error == WSAEMSGSIZE ? room : MAX_OF(result, 0)), error);
    return result;
}

static int WSAAPI on_recv(SOCKET socket, char *buffer, int room, int flags) {
    if (!is_wanted(CALLER))
        return original.recv(socket, buffer, room, flags);
    IoCall call = describe_call(WIRE_CALL_RECV, socket, (DWORD)flags);
    io_calls_begin(&call);
    return end_plain(&call, original.recv(socket, buffer, room, flags), room);
}

static void set_sender(IoCall *call, int result, const Address *sender, const int *size) {
    if ((result >= 0 || *locals_last_error() == WSAEMSGSIZE) && sender && size &&
        call->span.token == 0)
        set_peer(call, sender, *size);
}

static int WSAAPI on_recvfrom(SOCKET socket, char *buffer, int room, int flags, Address *sender,
                              int *size) {
    if (!is_wanted(CALLER))
        return original.recvfrom(socket, buffer, room, flags, sender, size);
    IoCall call = describe_call(WIRE_CALL_RECVFROM, socket, (DWORD)flags);
    io_calls_begin(&call);
    int result = original.recvfrom(socket, buffer, room, flags, sender, size);
    set_sender(&call, result, sender, size);
    return end_plain(&call, result, room);
}

static int WSAAPI on_send(SOCKET socket, const char *buffer, int size, int flags) {
    if (!is_wanted(CALLER))
        return original.send(socket, buffer, size, flags);
    IoCall call = describe_call(WIRE_CALL_SEND, socket, 0);
    io_calls_begin(&call);
    return end_plain(&call, original.send(socket, buffer, size, flags), 0);
}

static int WSAAPI on_sendto(SOCKET socket, const char *buffer, int size, int flags,
                            const Address *peer, int peer_size) {
    if (!is_wanted(CALLER))
        return original.sendto(socket, buffer, size, flags, peer, peer_size);
    IoCall call = describe_call(WIRE_CALL_SENDTO, socket, 0);
    set_peer(&call, peer, peer_size);
    io_calls_begin(&call);
    return end_plain(&call, original.sendto(socket, buffer, size, flags, peer, peer_size), 0);
}

// A completion routine's call cannot be followed.
static void begin_extended(IoCall *call, const OVERLAPPED *overlapped, Routine routine) {
    call->span.token = routine ? 0 : (uintptr_t)overlapped;
    io_calls_begin(call);
}

static int end_extended(IoCall *call, int result, const DWORD *count,
                        const OVERLAPPED *overlapped) {
    static _Atomic uint32_t said;
    DWORD error = result != 0 ? *locals_last_error() : 0, moved = 0;
    bool receives = call->span.kind == WIRE_CALL_RECV || call->span.kind == WIRE_CALL_RECVFROM;
    if (error == 0 || (error == WSAEMSGSIZE && receives))
        io_calls_read(&moved,
                      count || !overlapped ? (const void *)count : &overlapped->InternalHigh,
                      sizeof moved);
    if (error != WSA_IO_PENDING)
        io_calls_end(call, moved, error);
    else if (call->span.token == 0)
        io_calls_warn(&said, "it has overlapped calls whose end heaptape cannot follow");
    return result;
}

static DWORD read_flags(const DWORD *flags) {
    DWORD copy = 0;
    io_calls_read(&copy, flags, sizeof copy);
    return copy;
}

static int WSAAPI on_WSARecv(SOCKET socket, WSABUF *parts, DWORD part_count, DWORD *count,
                             DWORD *flags, OVERLAPPED *overlapped, Routine routine) {
    if (!is_wanted(CALLER))
        return original.WSARecv(socket, parts, part_count, count, flags, overlapped, routine);
    IoCall call = describe_call(WIRE_CALL_RECV, socket, read_flags(flags));
    begin_extended(&call, overlapped, routine);
    int result = original.WSARecv(socket, parts, part_count, count, flags, overlapped, routine);
    return end_extended(&call, result, count, overlapped);
}

static int WSAAPI on_WSARecvFrom(SOCKET socket, WSABUF *parts, DWORD part_count, DWORD *count,
                                 DWORD *flags, Address *sender, int *size, OVERLAPPED *overlapped,
                                 Routine routine) {
    if (!is_wanted(CALLER))
        return original.WSARecvFrom(socket, parts, part_count, count, flags, sender, size,
                                    overlapped, routine);
    IoCall call = describe_call(WIRE_CALL_RECVFROM, socket, read_flags(flags));
    begin_extended(&call, overlapped, routine);
    int result = original.WSARecvFrom(socket, parts, part_count, count, flags, sender, size,
                                      overlapped, routine);
    set_sender(&call, result, sender, size);
    return end_extended(&call, result, count, overlapped);
}

static int WSAAPI on_WSASend(SOCKET socket, WSABUF *parts, DWORD part_count, DWORD *count,
                             DWORD flags, OVERLAPPED *overlapped, Routine routine) {
    if (!is_wanted(CALLER))
        return original.WSASend(socket, parts, part_count, count, flags, overlapped, routine);
    IoCall call = describe_call(WIRE_CALL_SEND, socket, 0);
    begin_extended(&call, overlapped, routine);
    int result = original.WSASend(socket, parts, part_count, count, flags, overlapped, routine);
    return end_extended(&call, result, count, overlapped);
}

static int WSAAPI on_WSASendTo(SOCKET socket, WSABUF *parts, DWORD part_count, DWORD *count,
                               DWORD flags, const Address *peer, int peer_size,
                               OVERLAPPED *overlapped, Routine routine) {
    if (!is_wanted(CALLER))
        return original.WSASendTo(socket, parts, part_count, count, flags, peer, peer_size,
                                  overlapped, routine);
    IoCall call = describe_call(WIRE_CALL_SENDTO, socket, 0);
    set_peer(&call, peer, peer_size);
    begin_extended(&call, overlapped, routine);
    int result = original.WSASendTo(socket, parts, part_count, count, flags, peer, peer_size,
                                    overlapped, routine);
    return end_extended(&call, result, count, overlapped);
}

// The socket is described afterwards, when it has its addresses.
static void begin_connect(IoCall *call, uintptr_t caller) {
    *call = describe_call(WIRE_CALL_CONNECT, 0, 0);
    if (is_wanted(caller))
        io_calls_begin(call);
}

static int end_connect(IoCall *call, int result, SOCKET socket, const Address *peer, int size) {
    call->handle = (HANDLE)socket;
    io_handles_forget(call->handle);
    if (result != 0 && call->generation != 0)
        set_peer(call, peer, size);
    return end_plain(call, result, 0);
}

static int WSAAPI on_connect(SOCKET socket, const Address *peer, int size) {
    IoCall call;
    begin_connect(&call, CALLER);
    return end_connect(&call, original.connect(socket, peer, size), socket, peer, size);
}

static int WSAAPI on_WSAConnect(SOCKET socket, const Address *peer, int size, WSABUF *sent,
                                WSABUF *received, QOS *quality, QOS *group_quality) {
    IoCall call;
    begin_connect(&call, CALLER);
    int result = original.WSAConnect(socket, peer, size, sent, received, quality, group_quality);
    return end_connect(&call, result, socket, peer, size);
}

static void begin_accept(IoCall *call, SOCKET listener, uintptr_t caller) {
    *call = describe_call(WIRE_CALL_ACCEPT, listener, 0);
    if (is_wanted(caller))
        io_calls_begin(call);
}

static SOCKET end_accept(IoCall *call, SOCKET connection) {
    if (connection != INVALID_SOCKET) {
        call->handle = (HANDLE)connection;
        call->may_change = true;
        io_handles_forget(call->handle);
    }
    end_plain(call, connection == INVALID_SOCKET ? SOCKET_ERROR : 0, 0);
    return connection;
}

static SOCKET WSAAPI on_accept(SOCKET listener, Address *peer, int *size) {
    IoCall call;
    begin_accept(&call, listener, CALLER);
    return end_accept(&call, original.accept(listener, peer, size));
}

static SOCKET WSAAPI on_WSAAccept(SOCKET listener, Address *peer, int *size,
                                  LPCONDITIONPROC condition, DWORD_PTR context) {
    IoCall call;
    begin_accept(&call, listener, CALLER);
    return end_accept(&call, original.WSAAccept(listener, peer, size, condition, context));
}

static BOOL WSAAPI on_WSAGetOverlappedResult(SOCKET socket, OVERLAPPED *overlapped, DWORD *size,
                                             BOOL waits, DWORD *flags) {
    BOOL succeeded = original.WSAGetOverlappedResult(socket, overlapped, size, waits, flags);
    io_calls_review(overlapped);
    return succeeded;
}

static int WSAAPI on_WSAIoctl(SOCKET socket, DWORD code, void *input, DWORD input_size,
                              void *output, DWORD output_size, DWORD *count, OVERLAPPED *overlapped,
                              Routine routine) {
    int result = original.WSAIoctl(socket, code, input, input_size, output, output_size, count,
                                   overlapped, routine);
    if (result == 0 && !overlapped && io_calls_wanted())
        io_extensions_watch(code, input, output);
    return result;
}

#define MEMBER(name)                                                                               \
    { NULL, #name, (uintptr_t)on_##name, .original = &original.name }

static const SystemHook members[] = {MEMBER(WSAGetOverlappedResult),
                                     MEMBER(WSAIoctl),
                                     MEMBER(connect),
                                     MEMBER(WSAConnect),
                                     MEMBER(accept),
                                     MEMBER(WSAAccept),
                                     MEMBER(recv),
                                     MEMBER(recvfrom),
                                     MEMBER(WSARecv),
                                     MEMBER(WSARecvFrom),
                                     MEMBER(send),
                                     MEMBER(sendto),
                                     MEMBER(WSASend),
                                     MEMBER(WSASendTo)};
static SystemHooks group;

#define FIND(name) (original.name = (__typeof__(original.name))image_export(base, #name))

const char *io_sockets_hook(uintptr_t base) {
    if (base == 0 || group.installed)
        return NULL;
    if (!FIND(getsockname) || !FIND(getpeername) || !FIND(getsockopt))
        return "its Winsock lacks a function that heaptape needs";
    // The hooker keeps the hooks of a copy that has been unloaded, so each copy has its own.
    if (!group.members) {
        SystemHook *fresh = system_allocate(sizeof members);
        if (!fresh)
            return "it has no memory for hooks in Winsock";
        group =
            (SystemHooks){memcpy(fresh, members, sizeof members), COUNT_OF(members), .base = base};
    }
    winsock = (CodeRange){base, image_headers(base)->OptionalHeader.SizeOfImage};
    return hooks_install(&group) ? NULL : group.cause;
}

void io_sockets_note_unload(uintptr_t base) {
    if (base != group.base)
        return;
    winsock = (CodeRange){0};
    group = (SystemHooks){0};
}
