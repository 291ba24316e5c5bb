// Spends CPU time and waits in known ways, measures that, and prints NAME NANOSECONDS for each.
#include <winsock2.h>

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

#define KEPT __attribute__((noipa))
#define LONG_WAIT 2000

static CRITICAL_SECTION section;
static HANDLE held, taken, writer;
static SOCKET sender;
static volatile unsigned sink;

static int64_t now(void) {
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return (int64_t)((double)count.QuadPart * 1e9 / (double)rate.QuadPart);
}

static int64_t cpu_time(void) {
    int64_t times[4];
    FILETIME *as = (FILETIME *)times;
    GetThreadTimes(GetCurrentThread(), as, as + 1, as + 2, as + 3);
    return (times[2] + times[3]) * 100;
}

static void say(const char *name, int64_t value) {
    printf("%s %lld\n", name, (long long)value);
    fflush(stdout);
}

// Most of the time goes on prologues and epilogues.
KEPT static unsigned leaf(unsigned value) {
    return value * 2654435761U + 1;
}

KEPT static unsigned branch(unsigned one, unsigned other) {
    return leaf(one) + leaf(other) * one + other;
}

KEPT static unsigned growing(unsigned value) {
    volatile char *room = __builtin_alloca(value % 64 + 1);
    *room = (char)branch(value, value + 1);
    return value + (unsigned)*room + 1;
}

KEPT static int64_t burn(int64_t length) {
    int64_t start = cpu_time();
    while (cpu_time() - start < length)
        for (int count = 0; count < 3000000; count++)
            sink = growing(sink);
    return cpu_time() - start;
}

KEPT static int64_t seventy(void) {
    return burn(700000000) + 1;
}

KEPT static int64_t thirty(void) {
    return burn(300000000) + 1;
}

static void split(void) {
    int64_t more = 0, less = 0;
    for (int round = 0; round < 3; round++) {
        more += seventy();
        Sleep(100);
        less += thirty();
    }
    say("seventy", more);
    say("thirty", less);
}

#define TIMED(name, call)                                                                          \
    KEPT static int64_t name(void) {                                                               \
        int64_t start = now();                                                                     \
        call;                                                                                      \
        return now() - start;                                                                      \
    }

static HANDLE reader;
static SOCKET receiver;
TIMED(nap, Sleep(LONG_WAIT))
TIMED(contend, EnterCriticalSection(&section))
TIMED(await_event, WaitForSingleObject(taken, INFINITE))
TIMED(read_pipe, ReadFile(reader, &(char){0}, 1, &(DWORD){0}, NULL))
TIMED(receive, recv(receiver, &(char){0}, 1, 0))

KEPT static DWORD WINAPI hold(void *unused) {
    EnterCriticalSection(&section);
    SetEvent(held);
    Sleep(LONG_WAIT);
    LeaveCriticalSection(&section);
    return unused != NULL;
}

KEPT static DWORD WINAPI answer(void *unused) {
    Sleep(LONG_WAIT);
    SetEvent(taken);
    Sleep(LONG_WAIT);
    WriteFile(writer, "x", 1, &(DWORD){0}, NULL);
    Sleep(LONG_WAIT);
    send(sender, "x", 1, 0);
    return unused != NULL;
}

static void connect_sockets(void) {
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    SOCKET listener = socket(AF_INET, SOCK_STREAM, 0);
    bind(listener, (struct sockaddr *)&address, sizeof address);
    getsockname(listener, (struct sockaddr *)&address, &(int){sizeof address});
    listen(listener, 1);
    sender = socket(AF_INET, SOCK_STREAM, 0);
    connect(sender, (struct sockaddr *)&address, sizeof address);
    receiver = accept(listener, NULL, NULL);
}

static void waits(void) {
    InitializeCriticalSection(&section);
    held = CreateEventW(NULL, FALSE, FALSE, NULL);
    taken = CreateEventW(NULL, FALSE, FALSE, NULL);
    int64_t slept = 0, contended = 0;
    for (int round = 0; round < 2; round++) {
        slept += nap();
        CreateThread(NULL, 0, hold, NULL, 0, NULL);
        WaitForSingleObject(held, INFINITE);
        contended += contend();
        LeaveCriticalSection(&section);
    }
    say("nap", slept);
    say("contend", contended);
    say("section", (intptr_t)&section);
    CreatePipe(&reader, &writer, NULL, 0);
    connect_sockets();
    HANDLE answering = CreateThread(NULL, 0, answer, NULL, 0, NULL);
    say("await_event", await_event());
    say("event", (intptr_t)taken);
    say("read_pipe", read_pipe());
    say("receive", receive());
    // Under Wine, an exit that kills a thread can hang: see docs/windows-sampling.md.
    WaitForSingleObject(answering, INFINITE);
}

KEPT static DWORD WINAPI spin(void *unused) {
    return (DWORD)burn(INT64_MAX) + (unused != NULL);
}

TIMED(crowded, say("cpu", burn(1000000000)))

static void crowd(void) {
    DWORD_PTR allowed;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &(DWORD_PTR){0});
    SetProcessAffinityMask(GetCurrentProcess(), allowed & -allowed);
    for (int index = 0; index < 2; index++)
        CreateThread(NULL, 0, spin, NULL, 0, NULL);
    say("crowded", crowded());
}

static volatile LONG beats[4];

KEPT static DWORD WINAPI beat(void *count) {
    for (;; Sleep(1))
        InterlockedIncrement(count);
}

KEPT static DWORD WINAPI forever(void *unused) {
    Sleep(INFINITE);
    return unused != NULL;
}

// Answers each line once all its threads have moved on. After a "b" it burns CPU time first.
static void serve(void) {
    CreateThread(NULL, 0, forever, NULL, 0, NULL);
    for (int index = 0; index < 4; index++)
        CreateThread(NULL, 0, beat, (void *)&beats[index], 0, NULL);
    say("pid", GetCurrentProcessId());
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        int64_t burnt = *line == 'b' ? seventy() : 0;
        for (int index = 0; index < 4; index++)
            for (LONG before = beats[index]; beats[index] == before;)
                Sleep(1);
        say("seventy", burnt);
    }
}

// Spins in memory that belongs to no module, as a runtime's compiled code does.
static void run_generated(void) {
    static const unsigned char countdown[] = {
        0xb8, 0x00, 0x00, 0x00, 0x20, // mov eax, 1 << 29
        0xff, 0xc8,                   // dec eax
        0x75, 0xfc,                   // jnz to the dec
        0xc3,                         // ret
    };
    void *code = VirtualAlloc(NULL, sizeof countdown, MEM_COMMIT, PAGE_EXECUTE_READWRITE);
    memcpy(code, countdown, sizeof countdown);
    int64_t start = cpu_time();
    while (cpu_time() - start < 2000000000)
        ((void (*)(void))code)();
    say("generated", cpu_time() - start);
}

static void spawn(char *program) {
    PROCESS_INFORMATION child;
    char line[] = "timed split";
    if (CreateProcessA(program, line, NULL, NULL, TRUE, 0, NULL, NULL,
                       &(STARTUPINFOA){.cb = sizeof(STARTUPINFOA)}, &child))
        WaitForSingleObject(child.hProcess, INFINITE);
}

int main(int count, char **words) {
    if (count == 3)
        spawn(words[2]);
    else if (strcmp(words[1], "crowd") == 0)
        crowd();
    else if (strcmp(words[1], "generated") == 0)
        run_generated();
    else
        (strcmp(words[1], "split") == 0 ? split : strcmp(words[1], "waits") == 0 ? waits : serve)();
    return 0;
}
