#include "base/memory.h"
#include "base/string_pool.h"
#include "record/asking.h"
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

static bool send_message(int connection, const ControlRequest *request, int file) {
    ControlAttachment attachment = {.bytes = {0}};
    attachment.header.cmsg_len = CMSG_LEN(sizeof file);
    attachment.header.cmsg_level = SOL_SOCKET;
    attachment.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&attachment.header), &file, sizeof file);
    struct iovec part = {(void *)request, sizeof *request};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &attachment,
                             .msg_controllen = file >= 0 ? sizeof attachment : 0};
    return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof *request;
}

static int send_request(const char *name, const ControlRequest *request, int file) {
    struct sockaddr_un address;
    socklen_t size = control_address(name, &address);
    struct ucred peer;
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 || (connect(connection, (struct sockaddr *)&address, size) == 0 &&
                           control_peer(connection, &peer) && may_record(peer.uid, request->pid) &&
                           send_message(connection, request, file)))
        return connection;
    close(connection);
    return -1;
}

static void receive_reply(int connection, ControlReply *reply) {
    if (recv(connection, reply, sizeof *reply, 0) != sizeof *reply)
        reply->verdict = CONTROL_NOT_MINE;
    reply->text.message[sizeof reply->text.message - 1] = '\0';
}

// All are asked at once, so that one which is stopped holds up no other. Returns the name of the
// one that has the process. Sets `silent` if any has not answered.
static const char *ask_all(const StringPool *names, const ControlRequest *request,
                           ControlReply *reply, bool *silent) {
    size_t count = names->texts.count, waiting = 0, index = 0;
    struct pollfd *connections = memory_zeroed(count, sizeof *connections);
    for (size_t each = 0; each < count; each++) {
        connections[each] =
            (struct pollfd){send_request(names->texts.items[each], request, -1), POLLIN, 0};
        waiting += connections[each].fd >= 0;
    }
    reply->verdict = CONTROL_NOT_MINE;
    for (; waiting > 0 && reply->verdict == CONTROL_NOT_MINE &&
           TEMP_FAILURE_RETRY(poll(connections, count, PATIENCE_MILLISECONDS)) > 0;
         waiting--) {
        index = 0;
        while (!connections[index].revents)
            index++;
        receive_reply(connections[index].fd, reply);
        close(connections[index].fd);
        connections[index].fd = -1;
    }
    for (size_t each = 0; each < count; each++)
        if (connections[each].fd >= 0)
            close(connections[each].fd);
    free(connections);
    *silent = waiting > 0;
    return reply->verdict == CONTROL_NOT_MINE ? NULL : names->texts.items[index];
}

// A file takes as long as it takes. If the recording dies, the connection closes.
bool control_ask_through(const ControlLink *link, ControlVerb verb, int file, ControlReply *reply,
                         Error *error) {
    ControlRequest request = {.verb = verb, .pid = link->pid};
    struct pollfd connection = {send_request(link->name, &request, file), POLLIN, 0};
    reply->verdict = CONTROL_NOT_MINE;
    if (connection.fd >= 0) {
        TEMP_FAILURE_RETRY(poll(&connection, 1, -1));
        receive_reply(connection.fd, reply);
        close(connection.fd);
    }
    return asking_judge(reply, link->pid, error);
}

bool asking_around(const ControlRequest *request, ControlLink *link, ControlReply *reply,
                   Error *error) {
    uint32_t pid = link->pid = request->pid;
    if (kill((pid_t)pid, 0) != 0 && errno == ESRCH)
        return error_set(error, "there is no process %u.", pid);
    StringPool names = {0};
    list_recordings(&names);
    bool silent;
    const char *name = ask_all(&names, request, reply, &silent);
    snprintf(link->name, sizeof link->name, "%s", name ? name : "");
    string_pool_free(&names);
    if (*link->name)
        return true;
    if (silent)
        return asking_unanswered(pid, error);
    return error_set(error,
                     "process %u is not being recorded%s. Start it with 'heaptape record', or "
                     "attach with 'heaptape record --pid %u'. Then ask as the same user, in the "
                     "same container.",
                     pid, geteuid() == 0 ? "" : " by this user", pid);
}
