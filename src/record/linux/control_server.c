#include "base/memory.h"
#include "record/control.h"
#include "record/linux/control_address.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    MOST_ASKERS = 256 // more wait in the socket's queue
};

typedef struct {
    int connection;
    bool has_asked;
    ControlRequest request;
} Asker;

struct Control {
    int listener;
    ARRAY_OF(Asker) askers;
};

Control *control_open(Error *error) {
    uint64_t chance = 0;
    char name[64];
    struct sockaddr_un address;
    int listener = getrandom(&chance, sizeof chance, 0) == sizeof chance
                       ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)
                       : -1;
    snprintf(name, sizeof name, CONTROL_PREFIX "%016" PRIx64, chance);
    socklen_t size = control_address(name, &address);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, SOMAXCONN) != 0) {
        error_set(error, "cannot open a local socket: %s.", strerror(errno));
        if (listener >= 0)
            close(listener);
        return NULL;
    }
    Control *control = memory_zeroed(1, sizeof *control);
    control->listener = listener;
    return control;
}

void control_close(Control *control) {
    close(control->listener);
    for (size_t index = 0; index < control->askers.count; index++)
        close(control->askers.items[index].connection);
    free(control->askers.items);
    free(control);
}

static void dismiss(Control *control, size_t index) {
    Asker *askers = control->askers.items;
    close(askers[index].connection);
    memmove(askers + index, askers + index + 1, (--control->askers.count - index) * sizeof *askers);
}

void control_listen(Control *control) {
    for (size_t tries = control->askers.count; tries < MOST_ASKERS; tries++) {
        int connection = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (connection < 0)
            break;
        struct ucred peer;
        if (control_peer(connection, &peer) && (peer.uid == 0 || peer.uid == geteuid()))
            ARRAY_PUSH(control->askers, (Asker){.connection = connection});
        else
            close(connection);
    }
    for (size_t index = control->askers.count; index-- > 0;) {
        Asker *asker = &control->askers.items[index];
        ssize_t size = recv(asker->connection, &asker->request, sizeof asker->request, 0);
        asker->request.label[WIRE_MAX_LABEL] = '\0';
        asker->has_asked = size == sizeof asker->request;
        if (!asker->has_asked && (size >= 0 || errno != EAGAIN))
            dismiss(control, index);
    }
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
        if (recv(asker->connection, &more, 1, MSG_PEEK) != 0) {
            ControlReply reply = handle(context, &asker->request);
            send(asker->connection, &reply, sizeof reply, MSG_NOSIGNAL);
        }
        dismiss(control, index);
    }
}
