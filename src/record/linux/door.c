#include "record/linux/door.h"

#include "base/memory.h"
#include "record/linux/arena_sharing.h"
#include "wire/linux/hello.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define PATH_PREFIX "/tmp/heaptape-"

enum {
    NAME_SIZE = 16,
    MOST_CALLERS = 1024, // that have connected and not yet asked
    PAUSE_MICROSECONDS = 10000,
    // The first of the descriptors that are polled.
    QUIT = 0,
    ABSTRACT_SOCKET,
    FILE_SOCKET,
    FIRST_CALLER
};

struct Door {
    char variable[sizeof HELLO_VARIABLE + HELLO_MAX_VALUE];
    const Arena *arena;
    pid_t only;
    _Atomic uint64_t visits;
    bool running;
    pthread_t thread;
    size_t count, next_victim;
    struct pollfd polled[FIRST_CALLER + MOST_CALLERS];
};

static const char *value_of(const Door *door) {
    return door->variable + sizeof HELLO_VARIABLE;
}

const char *door_variable(const Door *door) {
    return door->variable;
}

const char *door_path(const Door *door) {
    return value_of(door) + HELLO_PATH_AT;
}

Door *door_create(Error *error) {
    char letters[2 * HELLO_SECRET_SIZE + NAME_SIZE];
    if (getrandom(letters, sizeof letters, 0) != sizeof letters) {
        error_set(error, "cannot get random numbers: %s.", strerror(errno));
        return NULL;
    }
    for (size_t index = 0; index < sizeof letters; index++)
        letters[index] = "abcdefghijklmnopqrstuvwxyz234567"[letters[index] & 31];
    Door *door = memory_zeroed(1, sizeof *door);
    snprintf(door->variable, sizeof door->variable, HELLO_VARIABLE "=+%.*s" PATH_PREFIX "%.*s",
             2 * HELLO_SECRET_SIZE, letters + NAME_SIZE, NAME_SIZE, letters);
    for (; door->count < FIRST_CALLER; door->count++)
        door->polled[door->count] = (struct pollfd){-1, POLLIN, 0};
    return door;
}

static int listen_at(const char *path, bool abstract) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + abstract, path, strlen(path));
    int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    // A program may have changed its user. The secret guards the door.
    mode_t mask = umask(0);
    bool bound =
        descriptor >= 0 && bind(descriptor, (struct sockaddr *)&address, sizeof address) == 0;
    umask(mask);
    if (bound && listen(descriptor, SOMAXCONN) == 0)
        return descriptor;
    int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = cause;
    return -1;
}

static bool knows_secret(const Door *door, const HelloRequest *request) {
    int difference = 0;
    for (size_t index = 0; index < HELLO_SECRET_SIZE; index++)
        difference |= request->question[index] ^ value_of(door)[HELLO_QUESTION_AT + index];
    return difference == 0 && request->version == WIRE_VERSION;
}

void door_send_arena(Door *door, int caller, pid_t pid) {
    HelloReply reply = {.pid = (uint32_t)pid};
    memcpy(reply.answer, value_of(door) + HELLO_ANSWER_AT, HELLO_SECRET_SIZE);
    int descriptor = arena_share(door->arena, &reply.segment);
    door->visits++;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {.bytes = {0}};
    struct iovec part = {&reply, sizeof reply};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (descriptor >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &descriptor, sizeof descriptor);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    sendmsg(caller, &message, MSG_NOSIGNAL);
    if (descriptor >= 0)
        close(descriptor);
}

// Returns false if the caller has not asked yet. Otherwise closes the connection.
static bool serve(Door *door, int caller) {
    HelloRequest request;
    ssize_t size = recv(caller, &request, sizeof request, 0);
    if (size < 0 && errno == EAGAIN)
        return false;
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    if (size == sizeof request && knows_secret(door, &request) &&
        getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
        (door->only == 0 || peer.pid == door->only))
        door_send_arena(door, caller, peer.pid);
    close(caller);
    return true;
}

static void admit(Door *door, int listener) {
    int caller = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (caller < 0 && errno != EAGAIN)
        usleep(PAUSE_MICROSECONDS); // out of descriptors, most likely
    if (caller < 0 || serve(door, caller))
        return;
    size_t place = door->count;
    if (door->count == COUNT_OF(door->polled)) {
        place = FIRST_CALLER + door->next_victim++ % MOST_CALLERS;
        close(door->polled[place].fd);
    } else {
        door->count++;
    }
    door->polled[place] = (struct pollfd){caller, POLLIN, 0};
}

static void *answer(void *argument) {
    Door *door = argument;
    struct pollfd *polled = door->polled;
    while (!polled[QUIT].revents) {
        if (poll(polled, door->count, -1) <= 0)
            continue;
        for (size_t index = door->count; index-- > FIRST_CALLER;)
            if (polled[index].revents && serve(door, polled[index].fd))
                polled[index] = polled[--door->count];
        for (size_t index = ABSTRACT_SOCKET; index <= FILE_SOCKET; index++)
            if (polled[index].revents)
                admit(door, polled[index].fd);
    }
    return NULL;
}

bool door_open(Door *door, const Arena *arena, pid_t only, Error *error) {
    door->arena = arena;
    door->only = only;
    struct pollfd *polled = door->polled;
    polled[FILE_SOCKET].fd = listen_at(door_path(door), false);
    polled[ABSTRACT_SOCKET].fd = listen_at(door_path(door), true);
    if (polled[ABSTRACT_SOCKET].fd < 0)
        return error_set(error, "cannot open a local socket: %s.", strerror(errno));
    polled[QUIT].fd = eventfd(0, EFD_CLOEXEC);
    int failure = polled[QUIT].fd < 0 ? errno : pthread_create(&door->thread, NULL, answer, door);
    door->running = failure == 0;
    return door->running || error_set(error, "cannot start a thread: %s.", strerror(failure));
}

bool door_has_let_in(const Door *door, pid_t pid) {
    return arena_is_mapped_by(door->arena, pid);
}

uint64_t door_visits(const Door *door) {
    return door->visits;
}

void door_close(Door *door) {
    if (door->running && eventfd_write(door->polled[QUIT].fd, 1) == 0)
        pthread_join(door->thread, NULL);
    if (door->polled[FILE_SOCKET].fd >= 0)
        unlink(door_path(door));
    for (size_t index = 0; index < door->count; index++)
        if (door->polled[index].fd >= 0)
            close(door->polled[index].fd);
    free(door);
}
