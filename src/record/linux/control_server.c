#include "base/memory.h"
#include "record/control.h"
#include "record/linux/control_address.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ASKERS = 256 // more wait in the socket's queue
};

typedef struct {
    int connection;
    bool has_asked;
    int file;
    ControlRequest request;
} Asker;

struct Control {
    int listener;
    ControlLink link;
    ARRAY_OF(Asker) askers;
};

Control *control_open(Error *error) {
    uint64_t chance = 0;
    ControlLink link = {.pid = (uint32_t)getpid()};
    struct sockaddr_un address;
    int listener = getrandom(&chance, sizeof chance, 0) == sizeof chance
                       ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
                       : -1;
    snprintf(link.name, sizeof link.name, CONTROL_PREFIX "%016" PRIx64, chance);
    socklen_t size = control_address(link.name, &address);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        error_set(error, "cannot open a local socket: %s.", strerror(errno));
        if (listener >= 0)
            close(listener);
        return NULL;
    }
    Control *control = memory_zeroed(1, sizeof *control);
    control->listener = listener;
    control->link = link;
    return control;
}

ControlLink control_own_link(const Control *control) {
    return control->link;
}

static void forget(Control *control, size_t index) {
    Asker *askers = control->askers.items;
    memmove(askers + index, askers + index + 1, (--control->askers.count - index) * sizeof *askers);
}

static void dismiss(Control *control, size_t index) {
    const Asker *asker = &control->askers.items[index];
    close(asker->connection);
    if (asker->file >= 0)
        close(asker->file);
    forget(control, index);
}

void control_close(Control *control) {
    close(control->listener);
    while (control->askers.count > 0)
        dismiss(control, control->askers.count - 1);
    free(control->askers.items);
    free(control);
}

// Returns false for an asker that is not worth waiting for.
static bool receive(Asker *asker) {
    ControlAttachment attachment;
    struct iovec part = {&asker->request, sizeof asker->request};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t size = recvmsg(asker->connection, &message, MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno == EAGAIN;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(&asker->file, CMSG_DATA(header), sizeof(int));
    // A pipe could hold up every other file.
    struct stat status;
    if (message.msg_flags & MSG_CTRUNC ||
        (asker->file >= 0 && (fstat(asker->file, &status) != 0 || !S_ISREG(status.st_mode)))) {
        static const ControlReply refusal = {
            .verdict = CONTROL_FAILED,
            .text = {"the recording cannot write to that file. Give -o a regular one."}};
        send(asker->connection, &refusal, sizeof refusal, MSG_NOSIGNAL);
        return false;
    }
    asker->request.label[WIRE_MAX_LABEL] = '\0';
    return asker->has_asked = size == sizeof asker->request;
}

void control_listen(Control *control) {
    // An accept that finds nobody still makes a socket, and costs ten times as much as this.
    bool knocks = poll(&(struct pollfd){control->listener, POLLIN, 0}, 1, 0) == 1;
    for (size_t tries = control->askers.count; knocks && tries < MOST_ASKERS; tries++) {
        int connection = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (connection < 0)
            break;
        struct ucred peer;
        if (control_peer(connection, &peer) && (peer.uid == 0 || peer.uid == geteuid()))
            ARRAY_PUSH(control->askers, (Asker){.connection = connection, .file = -1});
        else
            close(connection);
    }
    for (size_t index = control->askers.count; index-- > 0;)
        if (!receive(&control->askers.items[index]))
            dismiss(control, index);
}

void control_answer(Control *control, ControlHandler *handle, void *context) {
    for (size_t index = 0; index < control->askers.count;) {
        const Asker *asker = &control->askers.items[index];
        if (!asker->has_asked) {
            index++;
            continue;
        }
        // One that has given up has told its user that nothing was done.
        char more;
        if (recv(asker->connection, &more, 1, MSG_PEEK) == 0) {
            dismiss(control, index);
        } else {
            handle(context, &asker->request, asker->file, asker->connection);
            forget(control, index);
        }
    }
}

void control_reply(int asker, const ControlReply *reply) {
    send(asker, reply, sizeof *reply, MSG_NOSIGNAL);
    close(asker);
}
