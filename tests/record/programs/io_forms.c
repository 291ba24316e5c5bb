// io_forms WHAT: moves known numbers of bytes in every way that the C library offers.
#include "probe.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <heaptape/annotate.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>

ssize_t __read_chk(int, void *, size_t, size_t);
ssize_t __pread_chk(int, void *, size_t, off_t, size_t);
ssize_t __recv_chk(int, void *, size_t, size_t, int);
int __open_2(const char *, int);

static char bytes[1 << 16];

#define PART(size) (&(struct iovec){bytes, size})

// A system call that no hook sees.
static long unseen(long number, long first, long second, long third) {
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}

static int create(const char *path) {
    int file = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(file >= 0);
    return file;
}

static void put(int descriptor, int size) {
    CHECK(write(descriptor, bytes, size) == size);
}

SITE void plain_files(void) {
    int file = creat("plain", 0600);
    put(file, 1);
    CHECK(syscall(SYS_write, file, bytes, 2) == 2 && writev(file, PART(4), 1) == 4);
    CHECK(pwrite(file, bytes, 8, 7) == 8 && pwritev(file, PART(16), 1, 15) == 16);
    CHECK(pwritev2(file, PART(32), 1, 31, 0) == 32 && fsync(file) == 0 && fdatasync(file) == 0);
    CHECK(read(file, bytes, 5) == -1 && errno == EBADF && close(file) == 0);
    file = __open_2("plain", O_RDONLY);
    CHECK(read(file, bytes, 1) == 1 && __read_chk(file, bytes, 2, 9) == 2);
    CHECK(readv(file, PART(4), 1) == 4 && read(file, bytes, 1000) == 56);
    CHECK(pread(file, bytes, 8, 0) == 8 && __pread_chk(file, bytes, 16, 0, 99) == 16);
    CHECK(preadv(file, PART(32), 1, 0) == 32 && preadv2(file, PART(99), 1, 0, 0) == 63);
    CHECK(open("missing", O_RDONLY) == -1 && errno == ENOENT);
    CHECK(openat(open("/usr", O_RDONLY), "missing", O_RDONLY) == -1 && errno == ENOENT);
}

// The mode "c" makes stdio use the calls that cannot be cancelled.
SITE void streams(const char *path, const char *writing, const char *reading) {
    FILE *stream = fopen(path, writing);
    for (int line = 0; line < 1000; line++)
        fprintf(stream, "%09d\n", line);
    CHECK(fclose(stream) == 0 && (stream = fopen(path, reading)));
    while (fgets(bytes, 100, stream)) {
    }
    fclose(stream);
}

SITE void transfers(void) {
    int from = create("from"), to = create("to"), ends[2], more[2];
    CHECK(ftruncate(from, 1000) == 0 && pipe(ends) == 0 && pipe(more) == 0);
    CHECK(sendfile(to, from, NULL, 100) == 100);
    CHECK(copy_file_range(from, NULL, to, NULL, 200, 0) == 200);
    CHECK(splice(from, NULL, ends[1], NULL, 5000, 0) == 700);
    CHECK(tee(ends[0], more[1], 30, 0) == 30 && vmsplice(more[1], PART(5), 1, 0) == 5);
    CHECK(vmsplice(more[0], PART(99), 1, 0) == 35);
}

static void files(void) {
    plain_files();
    heaptape_tag_push("buffered");
    streams("stream", "w", "r");
    heaptape_tag_pop();
    streams("nocancel", "wc", "rc");
    transfers();
}

static void descriptors(void) {
    int first = create("a"), other = create("b");
    put(first, 1);
    put(dup(first), 2);
    put(fcntl(first, F_DUPFD, 200), 4);
    CHECK(dup2(other, first) == first);
    put(first, 10);
    unseen(SYS_close, first, 0, 0);
    CHECK(unseen(SYS_open, (long)"c", O_WRONLY | O_CREAT, 0600) == first);
    put(first, 100);
    CHECK(unlink("c") == 0 && close(first) == 0 && create("d") == first);
    put(first, 1000);
    CHECK(unlink("d") == 0);
    put(dup(first), 2000);
    CHECK(close(first) == 0 && eventfd(0, 0) == first && eventfd_write(first, 1) == 0);
    CHECK(close_range(first, first, 0) == 0 && timerfd_create(1, TFD_NONBLOCK) == first);
    CHECK(read(first, bytes, 8) == -1 && errno == EAGAIN);

    pid_t child = vfork();
    if (child == 0) {
        dup2(200, other);
        _exit(write(other, bytes, 8) != 8);
    }
    await_success(child);
    put(other, 20);
    if ((child = fork()) == 0) {
        put(other, 40);
        dup2(other, 1);
        execlp("head", "head", "-c80", "/dev/zero", NULL);
    }
    await_success(child);
}

static struct sockaddr_storage address_of(int socket) {
    struct sockaddr_storage address;
    CHECK(getsockname(socket, (void *)&address, &(socklen_t){sizeof address}) == 0);
    return address;
}

static void print_port(int socket) {
    struct sockaddr_storage address = address_of(socket);
    printf("%d ", ntohs(((struct sockaddr_in *)&address)->sin_port));
}

static int bound(int family, int type) {
    struct sockaddr_in four = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {AF_INET6, .sin6_addr = in6addr_loopback};
    int made = socket(family, type, 0);
    CHECK(family == AF_INET ? !bind(made, (void *)&four, sizeof four)
                            : !bind(made, (void *)&six, sizeof six));
    print_port(made);
    return made;
}

// Prints the ports of the server and of the client.
static void tcp(int family) {
    int listener = bound(family, SOCK_STREAM);
    int client = socket(family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct sockaddr_storage address = address_of(listener);
    CHECK(listen(listener, 1) == 0);
    CHECK(connect(client, (void *)&address, sizeof address) == 0 || errno == EINPROGRESS);
    int server = accept(listener, NULL, NULL);
    print_port(client);
    CHECK(poll(&(struct pollfd){client, POLLOUT}, 1, -1) == 1);
    CHECK(recv(client, bytes, 1, 0) == -1 && errno == EAGAIN);
    put(client, 100);
    CHECK(send(client, bytes, 200, 0) == 200);
    CHECK(sendmsg(client, &(struct msghdr){.msg_iov = PART(400), .msg_iovlen = 1}, 0) == 400);
    CHECK(recv(server, bytes, 50, MSG_PEEK) == 50);
    CHECK(__recv_chk(server, bytes, 600, 600, MSG_WAITALL) == 600);
    CHECK(recvmsg(server, &(struct msghdr){.msg_iov = PART(100), .msg_iovlen = 1}, 0) == 100);
    CHECK(close(listener) == 0);
    CHECK(connect(socket(family, SOCK_STREAM, 0), (void *)&address, sizeof address) == -1);
    CHECK(errno == ECONNREFUSED);
}

// Prints the ports of the sender and of two receivers.
static void udp(void) {
    int sender = bound(AF_INET, SOCK_DGRAM);
    int first = bound(AF_INET, SOCK_DGRAM), second = bound(AF_INET, SOCK_DGRAM);
    struct sockaddr_storage to_first = address_of(first), to_second = address_of(second), from[2];
    CHECK(sendto(sender, bytes, 100, 0, (void *)&to_first, sizeof to_first) == 100);
    struct mmsghdr out[] = {{{&to_first, sizeof to_first, PART(1), 1}},
                            {{&to_second, sizeof to_second, PART(2), 1}},
                            {{&to_second, sizeof to_second, PART(4), 1}}};
    CHECK(sendmmsg(sender, out, 3, 0) == 3);
    CHECK(recvfrom(first, bytes, 10, MSG_TRUNC, (void *)from, &(socklen_t){sizeof *from}) == 100);
    struct mmsghdr in[] = {{{from, sizeof *from, PART(99), 1}},
                           {{from + 1, sizeof *from, PART(99), 1}}};
    CHECK(recvmmsg(second, in, 2, 0, NULL) == 2);
}

static void local(void) {
    struct sockaddr_un address = {AF_UNIX, "door"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    CHECK(connect(client, (void *)&address, sizeof address) == 0);
    put(client, 77);
    CHECK(read(accept4(listener, NULL, NULL, 0), bytes, 99) == 77);
    printf("%d", getpid());
}

static void *write_many(void *number) {
    char path[16];
    for (int round = 0; round < 5000; round++) {
        sprintf(path, "%ld-%d", (long)number, round % 2);
        int file = create(path);
        put(file, 1 + round % 2);
        close(file);
    }
    return NULL;
}

static void threads(void) {
    pthread_t all[4];
    for (long index = 0; index < 4; index++)
        CHECK(pthread_create(&all[index], NULL, write_many, (void *)index) == 0);
    for (long index = 0; index < 4; index++)
        pthread_join(all[index], NULL);
}

static void queue(void) {
    aio_context_t context = 0;
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PWRITE,
                           .aio_fildes = create("queued"),
                           .aio_buf = (uintptr_t)bytes,
                           .aio_nbytes = 10};
    CHECK(syscall(SYS_io_setup, 1, &context) == 0);
    CHECK(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}) == 1);
}

static void tcp4(void) {
    tcp(AF_INET);
}

static void tcp6(void) {
    tcp(AF_INET6);
}

#define WAY(name) is(arguments[1], #name) ? name

int main(int count, char **arguments) {
    // clang-format off
    (WAY(files) : WAY(descriptors) : WAY(tcp4) : WAY(tcp6) : WAY(udp) : WAY(local) : WAY(threads)
     : WAY(queue) : abort)();
    // clang-format on
}
