// io_calls WHAT: moves known numbers of bytes through files, pipes and loopback sockets.
// It loads Winsock only when it needs that, unless it is built with LINKED.
#include <winsock2.h>

#include <mswsock.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define SITE __attribute__((noipa))
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: error %lu\n", __LINE__, GetLastError());                     \
            exit(42);                                                                              \
        }                                                                                          \
    } while (0)

static HMODULE winsock;
#ifdef LINKED
#define WINSOCK(name) name
#else
#define WINSOCK(name) ((__typeof__(name) *)GetProcAddress(winsock, #name))
#endif

static char bytes[4096];
static DWORD moved;

static HANDLE open_file(const char *path, DWORD disposition, DWORD flags) {
    return CreateFileA(path, GENERIC_READ | GENERIC_WRITE, 0, NULL, disposition, flags, NULL);
}

static void put(HANDLE file, DWORD size) {
    CHECK(WriteFile(file, bytes, size, &moved, NULL) && moved == size);
}

SITE void files(void) {
    HANDLE file = open_file("plain", CREATE_ALWAYS, 0), copy, self = GetCurrentProcess();
    SetLastError(1234);
    put(file, 100);
    CHECK(GetLastError() == 1234 && FlushFileBuffers(file));
    CHECK(DuplicateHandle(self, file, self, &copy, 0, FALSE,
                          DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE));
    put(copy, 200);
    SetFilePointer(copy, 50, NULL, FILE_BEGIN);
    CHECK(ReadFile(copy, bytes, 1000, &moved, NULL) && moved == 250 && CloseHandle(copy));
    CHECK(open_file("missing", OPEN_EXISTING, 0) == INVALID_HANDLE_VALUE);
    CHECK(GetLastError() == ERROR_FILE_NOT_FOUND);
    FILE *stream = fopen("stream", "w+b");
    for (int line = 0; line < 1000; line++)
        fprintf(stream, "%09d\n", line);
    rewind(stream);
    while (fgets(bytes, 100, stream)) {
    }
    fclose(stream);
}

static void CALLBACK on_done(DWORD error, DWORD size, OVERLAPPED *overlapped) {}

SITE void overlapped_pipe(BOOL followed) {
    char name[64];
    sprintf(name, "\\\\.\\pipe\\heaptape-test-%lu", GetCurrentProcessId());
    HANDLE server = CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED, 0, 1, 4096,
                                     4096, 0, NULL);
    HANDLE client = open_file(name, OPEN_EXISTING, 0);
    OVERLAPPED overlapped = {.hEvent = CreateEventA(NULL, TRUE, FALSE, NULL)};
    if (followed)
        CHECK(!ReadFile(server, bytes, 99, NULL, &overlapped) &&
              GetLastError() == ERROR_IO_PENDING);
    else
        CHECK(ReadFileEx(server, bytes, 99, &overlapped, on_done));
    put(client, 60);
    if (followed)
        CHECK(GetOverlappedResult(server, &overlapped, &moved, TRUE) && moved == 60);
    else
        CHECK(SleepEx(INFINITE, TRUE) == WAIT_IO_COMPLETION);
}

static struct sockaddr_in print_address(SOCKET socket) {
    struct sockaddr_in address;
    CHECK(WINSOCK(getsockname)(socket, (void *)&address, &(int){sizeof address}) == 0);
    printf("%d ", __builtin_bswap16(address.sin_port));
    return address;
}

static SOCKET bound(int type) {
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = __builtin_bswap32(INADDR_LOOPBACK)};
    SOCKET made = WINSOCK(socket)(AF_INET, type, 0);
    CHECK(WINSOCK(bind)(made, (void *)&address, sizeof address) == 0);
    return made;
}

SITE void receive_through_port(SOCKET server, SOCKET client) {
    HANDLE port = CreateIoCompletionPort((HANDLE)server, NULL, 0, 0);
    OVERLAPPED overlapped = {0}, *done;
    for (int round = 0; round < 2; round++) {
        CHECK(WINSOCK(WSARecv)(server, &(WSABUF){2000, bytes}, 1, NULL, &(DWORD){0}, &overlapped,
                               NULL) != 0);
        CHECK(WINSOCK(WSASend)(client, &(WSABUF){1000, bytes}, 1, &moved, 0, NULL, NULL) == 0);
        if (round == 0)
            CHECK(GetQueuedCompletionStatus(port, &moved, &(ULONG_PTR){0}, &done, INFINITE));
        else
            CHECK(
                GetQueuedCompletionStatusEx(port, &(OVERLAPPED_ENTRY){0}, 1, &moved, INFINITE, 0));
    }
    // This one ends at once, and is reported by the port as well.
    CHECK(WINSOCK(send)(client, bytes, 5, 0) == 5 &&
          WINSOCK(recv)(server, bytes, 5, MSG_PEEK) == 5);
    WINSOCK(WSARecv)(server, &(WSABUF){2000, bytes}, 1, NULL, &(DWORD){0}, &overlapped, NULL);
    CHECK(GetQueuedCompletionStatus(port, &moved, &(ULONG_PTR){0}, &done, INFINITE) && moved == 5);
}

// Prints the ports of a server, its client, a sender of datagrams and their receiver.
SITE DWORD WINAPI sockets(void *unused) {
    CHECK((winsock = LoadLibraryA("ws2_32.dll")) && !WINSOCK(WSAStartup)(0x202, &(WSADATA){0}));
    SOCKET listener = bound(SOCK_STREAM), client = WINSOCK(socket)(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = print_address(listener);
    CHECK(WINSOCK(listen)(listener, 1) == 0);
    CHECK(WINSOCK(connect)(client, (void *)&address, sizeof address) == 0);
    SOCKET server = WINSOCK(accept)(listener, NULL, NULL);
    print_address(client);
    CHECK(WINSOCK(send)(client, bytes, 300, 0) == 300);
    CHECK(WINSOCK(recv)(server, bytes, 1000, 0) == 300);
    receive_through_port(server, client);

    SOCKET sender = bound(SOCK_DGRAM), receiver = bound(SOCK_DGRAM);
    print_address(sender);
    address = print_address(receiver);
    CHECK(WINSOCK(sendto)(sender, bytes, 70, 0, (void *)&address, sizeof address) == 70);
    CHECK(WINSOCK(recvfrom)(receiver, bytes, 99, 0, (void *)&address, &(int){sizeof address}) ==
          70);
    CHECK(WINSOCK(WSACleanup)() == 0 && FreeLibrary(winsock));
    return 0;
}

static void transmit(void) {
    CHECK((winsock = LoadLibraryA("ws2_32.dll")) && !WINSOCK(WSAStartup)(0x202, &(WSADATA){0}));
    SOCKET listener = bound(SOCK_STREAM), client = WINSOCK(socket)(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = print_address(listener);
    CHECK(WINSOCK(listen)(listener, 1) == 0);
    CHECK(WINSOCK(connect)(client, (void *)&address, sizeof address) == 0);
    LPFN_TRANSMITFILE function;
    CHECK(!WINSOCK(WSAIoctl)(client, SIO_GET_EXTENSION_FUNCTION_POINTER, &(GUID)WSAID_TRANSMITFILE,
                             sizeof(GUID), &function, sizeof function, &moved, NULL, NULL));
    CHECK(function(client, NULL, 0, 0, NULL, &(TRANSMIT_FILE_BUFFERS){bytes, 9}, 0));
    CHECK(WINSOCK(recv)(WINSOCK(accept)(listener, NULL, NULL), bytes, 99, 0) == 9);
}

// Writes as many bytes as it is told, to a file that it has had open all along.
static void serve(void) {
    HANDLE file = open_file("log", CREATE_ALWAYS, 0);
    printf("%lu\n", GetCurrentProcessId());
    for (int size; fflush(stdout) == 0 && scanf("%*s %d", &size) == 1; puts("done"))
        put(file, size);
}

int main(int count, char **arguments) {
    const char *what = arguments[1];
    if (strcmp(what, "files") == 0) {
        files();
    } else if (strcmp(what, "sockets") == 0) {
        // Wine's Winsock does not work again in a thread that has used an earlier copy.
        for (int round = 0; round < 2; round++)
            WaitForSingleObject(CreateThread(NULL, 0, sockets, NULL, 0, NULL), INFINITE);
    } else if (strcmp(what, "transmit") == 0) {
        transmit();
    } else if (strcmp(what, "serve") == 0) {
        CHECK(SetCurrentDirectoryA(arguments[2]));
        serve();
    } else {
        overlapped_pipe(strcmp(what, "awaited") == 0);
    }
}
