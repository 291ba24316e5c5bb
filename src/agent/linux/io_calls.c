#include "agent/linux/io_calls.h"

#include "agent/io.h"
#include "agent/linux/descriptors.h"
#include "agent/linux/sandbox.h"
#include "agent/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

enum {
    PAGE = 4096
};

static int descriptor_at(const IoCall *call, size_t index) {
    return (int)call->arguments[index];
}

static bool is_readable(const void *start, size_t size) {
    uintptr_t first = (uintptr_t)start / PAGE, last = ((uintptr_t)start + size - 1) / PAGE;
    return system_readable(first * PAGE) && (last == first || system_readable(last * PAGE));
}

static const struct msghdr *message_of(const IoCall *call) {
    return (const struct msghdr *)call->arguments[1];
}

// The kernel overwrites the size of the buffer with that of the address, even if that is larger.
static uint32_t read_address_room(const IoCall *call) {
    IoShape shape = call->form.shape;
    if (shape != SHAPE_RECVFROM && shape != SHAPE_RECVMSG && shape != SHAPE_RECVMMSG)
        return 0;
    const socklen_t *room = shape == SHAPE_RECVFROM ? (const socklen_t *)call->arguments[5]
                                                    : &message_of(call)->msg_namelen;
    return room && is_readable(room, sizeof *room) ? *room : 0;
}

static void look_at(IoCall *call, int descriptor) {
    Described found = descriptors_find(descriptor, NULL);
    call->object = found.key;
    call->may_change = found.may_change;
    if (found.key & IO_KEY_TAKES_ADDRESSES)
        call->address_room = read_address_room(call);
}

// Before the call, since another thread may close a descriptor meanwhile.
static void look_before(IoCall *call) {
    switch (call->form.shape) {
    case SHAPE_SENDFILE:
        call->source = descriptors_find(descriptor_at(call, 1), NULL).key;
        look_at(call, descriptor_at(call, 0));
        break;
    case SHAPE_SPLICE:
        call->source = descriptors_find(descriptor_at(call, 0), NULL).key;
        look_at(call, descriptor_at(call, 2));
        break;
    case SHAPE_TEE:
        look_at(call, descriptor_at(call, 1));
        break;
    case SHAPE_CLOSE:
        call->object = descriptors_find_cheaply(descriptor_at(call, 0));
        break;
    case SHAPE_OPEN:
    case SHAPE_OPENAT:
    case SHAPE_CONNECT:
        break;
    default:
        look_at(call, descriptor_at(call, 0));
    }
    if (call->form.shape == SHAPE_VMSPLICE && descriptors_is_read_only(descriptor_at(call, 0)))
        call->form.kind = WIRE_CALL_VMSPLICE_IN;
}

// Both before and after: the call may never return, and another thread may look in between.
static void forget_what_changes(const IoCall *call) {
    IoShape shape = call->form.shape;
    if (shape == SHAPE_CLOSE || shape == SHAPE_CONNECT || shape == SHAPE_DUP2)
        io_forget((uint32_t)call->arguments[shape == SHAPE_DUP2]);
    else if (shape == SHAPE_CLOSE_RANGE)
        io_forget_range((uint32_t)call->arguments[0], (uint32_t)call->arguments[1]);
}

void io_calls_begin(IoCall *call) {
    int error = errno;
    IoShape shape = call->form.shape;
    call->generation = session.recording;
    if (shape == SHAPE_PRCTL)
        sandbox_before_prctl((int)call->arguments[0], call->arguments[1], call->arguments[2]);
    else if (shape == SHAPE_SECCOMP)
        sandbox_before_seccomp(call->arguments[0], call->arguments[1], call->arguments[2]);
    else if (shape < SHAPE_DUP2)
        look_before(call);
    forget_what_changes(call);
    errno = error;
    if (shape < SHAPE_DUP2)
        call->since = session_stamp(0);
}

static void look_after(IoCall *call, long result) {
    IoShape shape = call->form.shape;
    bool opens = shape == SHAPE_OPEN || shape == SHAPE_OPENAT;
    GivenPath given = {shape == SHAPE_OPENAT ? descriptor_at(call, 0) : AT_FDCWD,
                       (const char *)call->arguments[shape == SHAPE_OPENAT]};
    if ((opens || shape == SHAPE_ACCEPT) && result >= 0) {
        io_forget((uintptr_t)result);
        call->object = descriptors_find((int)result, opens ? &given : NULL).key;
    } else if (opens) {
        call->object = descriptors_name_path(&given);
    } else if (shape == SHAPE_CONNECT || (call->may_change && shape != SHAPE_SPLICE)) {
        call->object = descriptors_find(descriptor_at(call, 0), NULL).key;
    }
}

// `checked` says that the kernel has read or written the first byte.
static void copy_address(WireAddress *peer, const void *address, size_t size, bool checked) {
    size = address ? MIN_OF(size, sizeof peer->bytes) : 0;
    bool safe = checked && (uintptr_t)address % PAGE + size <= PAGE;
    peer->size = size > 0 && (safe || is_readable(address, size)) ? (uint16_t)size : 0;
    if (address)
        memcpy(peer->bytes, address, peer->size);
}

static void copy_sender(WireAddress *peer, const IoCall *call, const void *address, size_t size) {
    copy_address(peer, address, size <= call->address_room ? size : 0, true);
}

static void find_peer(WireAddress *peer, const IoCall *call, bool succeeded) {
    const uintptr_t *arguments = call->arguments;
    const struct msghdr *message = message_of(call);
    IoShape shape = call->form.shape;
    peer->size = 0;
    if (shape == SHAPE_CONNECT && !succeeded)
        copy_address(peer, (const void *)arguments[1], (socklen_t)arguments[2], false);
    else if (!(call->object & IO_KEY_TAKES_ADDRESSES))
        return;
    if (shape == SHAPE_SENDTO)
        copy_address(peer, (const void *)arguments[4], (socklen_t)arguments[5], succeeded);
    else if (shape == SHAPE_SENDMSG && (succeeded || is_readable(message, sizeof *message)))
        copy_address(peer, message->msg_name, message->msg_namelen, succeeded);
    else if (shape == SHAPE_RECVFROM && succeeded && call->address_room > 0)
        copy_sender(peer, call, (const void *)arguments[4], *(const socklen_t *)arguments[5]);
    else if (shape == SHAPE_RECVMSG && succeeded)
        copy_sender(peer, call, message->msg_name, message->msg_namelen);
}

// With MSG_TRUNC, the result is the size of the datagram, however little of it fits.
static uint64_t count_received(uint64_t result, uintptr_t flags, const struct iovec *parts,
                               size_t count) {
    if (flags & (MSG_PEEK | MSG_ERRQUEUE))
        return 0;
    if (!(flags & MSG_TRUNC))
        return result;
    uint64_t room = 0;
    for (size_t index = 0; index < count; index++)
        room += parts[index].iov_len;
    return MIN_OF(result, room);
}

static uint64_t count_bytes(const IoCall *call, uint64_t result) {
    const uintptr_t *arguments = call->arguments;
    switch (call->form.shape) {
    case SHAPE_RECV:
    case SHAPE_RECVFROM:
        return count_received(result, arguments[3], &(struct iovec){NULL, arguments[2]}, 1);
    case SHAPE_RECVMSG:
        return count_received(result, arguments[2], message_of(call)->msg_iov,
                              message_of(call)->msg_iovlen);
    case SHAPE_OPEN:
    case SHAPE_OPENAT:
    case SHAPE_ACCEPT:
        return 0;
    default:
        return result;
    }
}

static bool is_same(const WireAddress *left, const WireAddress *right) {
    for (size_t index = 0; index < left->size && left->size == right->size; index++)
        if (left->bytes[index] != right->bytes[index])
            return false;
    return left->size == right->size;
}

// One span for each run of messages with the same peer. The first has the latency.
static NEVER_INLINE void send_batch(AgentThread *thread, const IoCall *call, WireCall span,
                                    size_t count) {
    const struct mmsghdr *messages = (const struct mmsghdr *)call->arguments[1];
    bool receives = call->form.shape == SHAPE_RECVMMSG;
    WireAddress peer = {0}, next = {0};
    for (size_t index = 0; index < count; index++) {
        const struct msghdr *message = &messages[index].msg_hdr;
        if (receives)
            copy_sender(&next, call, message->msg_name, message->msg_namelen);
        else if (call->object & IO_KEY_TAKES_ADDRESSES)
            copy_address(&next, message->msg_name, message->msg_namelen, true);
        if (index > 0 && !is_same(&peer, &next)) {
            io_send_call(thread, &span, &peer);
            span.since = span.until;
            span.size = 0;
        }
        peer = next;
        span.size += count_received(messages[index].msg_len, receives ? call->arguments[3] : 0,
                                    message->msg_iov, message->msg_iovlen);
    }
    io_send_call(thread, &span, &peer);
}

static NEVER_INLINE void send_spans(AgentThread *thread, const IoCall *call, WireCall span,
                                    long result) {
    IoShape shape = call->form.shape;
    if (result > 0 && (shape == SHAPE_RECVMMSG || shape == SHAPE_SENDMMSG)) {
        send_batch(thread, call, span, (size_t)result);
        return;
    }
    span.size = result > 0 ? count_bytes(call, (uint64_t)result) : 0;
    if (shape == SHAPE_SENDFILE || shape == SHAPE_SPLICE) {
        // Each kind that reads comes just before the one that writes.
        WireCall input = {span.until, span.until, span.size, call->source, .kind = span.kind - 1};
        io_send_call(thread, &input, NULL);
    }
    WireAddress peer;
    find_peer(&peer, call, result >= 0);
    io_send_call(thread, &span, &peer);
}

static void record(IoCall *call, long result, int error) {
    WireCall span = {call->since, session_stamp(0), .error = result < 0 ? (uint32_t)error : 0,
                     .kind = call->form.kind};
    // Daemons close every number that a descriptor could have.
    if (call->form.shape == SHAPE_CLOSE && span.error == EBADF)
        return;
    look_after(call, result);
    span.object = call->object;
    AgentThread *thread = thread_enter();
    if (!thread)
        return;
    io_send_stack(thread, call->frame);
    send_spans(thread, call, span, result);
    thread_leave(thread);
}

void io_calls_end(IoCall *call, long result) {
    int error = errno;
    forget_what_changes(call);
    if (call->form.shape == SHAPE_QUEUE && result >= 0)
        thread_report_blind_spot(WIRE_BLIND_IO_QUEUES);
    else if (call->since != 0 && session.recording && call->generation == session.recording)
        record(call, result, error);
    errno = error;
}
