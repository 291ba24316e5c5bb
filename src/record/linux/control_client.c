#include "base/memory.h"
#include "base/string_pool.h"
#include "record/control.h"
#include "record/linux/control_address.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE_MILLISECONDS = 10000
};

typedef ARRAY_OF(struct pollfd) Connections;

static void list_recordings(StringPool *names) {
    FILE *table = fopen("/proc/net/unix", "re");
    for (char line[512]; table && fgets(line, sizeof line, table);) {
        const char *name = strstr(line, " @" CONTROL_PREFIX);
        if (name)
            string_pool_add(names, name + 2, strcspn(name + 2, "\n"));
    }
    if (table)
        fclose(table);
}

// Anyone can listen at such a name, so only those hear a request who could record that process.
static bool may_record(uid_t user, uint32_t pid) {
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u", pid);
    return user == geteuid() ||
           (geteuid() == 0 && stat(path, &status) == 0 && status.st_uid == user);
}

static int send_request(const char *name, const ControlRequest *request) {
    struct sockaddr_un address;
    socklen_t size = control_address(name, &address);
    struct ucred peer;
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 ||
        (connect(connection, (struct sockaddr *)&address, size) == 0 &&
         control_peer(connection, &peer) && may_record(peer.uid, request->pid) &&
         send(connection, request, sizeof *request, MSG_NOSIGNAL) == sizeof *request))
        return connection;
    close(connection);
    return -1;
}

// All are asked at once, so that one which is stopped holds up no other. Returns how many are
// silent.
static size_t await_reply(Connections *connections, ControlReply *reply) {
    reply->verdict = CONTROL_NOT_MINE;
    while (connections->count > 0 && reply->verdict == CONTROL_NOT_MINE &&
           poll(connections->items, connections->count, PATIENCE_MILLISECONDS) > 0) {
        size_t index = 0;
        while (!connections->items[index].revents)
            index++;
        if (recv(connections->items[index].fd, reply, sizeof *reply, 0) != sizeof *reply)
            reply->verdict = CONTROL_NOT_MINE;
        close(connections->items[index].fd);
        connections->items[index] = connections->items[--connections->count];
    }
    return connections->count;
}

bool control_ask(const ControlRequest *request, ControlReply *reply, Error *error) {
    uint32_t pid = request->pid;
    if (kill((pid_t)pid, 0) != 0 && errno == ESRCH)
        return error_set(error, "there is no process %u.", pid);
    StringPool names = {0};
    Connections connections = {0};
    list_recordings(&names);
    for (size_t index = 0; index < names.texts.count; index++) {
        int connection = send_request(names.texts.items[index], request);
        if (connection >= 0)
            ARRAY_PUSH(connections, (struct pollfd){connection, POLLIN, 0});
    }
    size_t silent = await_reply(&connections, reply);
    for (size_t index = 0; index < connections.count; index++)
        close(connections.items[index].fd);
    free(connections.items);
    string_pool_free(&names);
    if (reply->verdict == CONTROL_DONE)
        return true;
    if (reply->verdict != CONTROL_NOT_MINE)
        return error_set(error, "the heaptape that records %u is too old for this request.", pid);
    if (silent > 0)
        return error_set(error,
                         "no recording of process %u has answered. A 'heaptape record' is "
                         "stopped or stuck.",
                         pid);
    return error_set(error,
                     "process %u is not being recorded%s. Start it with 'heaptape record', and ask "
                     "as the same user, in the same container.",
                     pid, geteuid() == 0 ? "" : " by this user");
}
