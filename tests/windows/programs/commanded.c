// Prints its id, then follows lines of the form COMMAND WORD, and answers each with "done".
#include "site.h"

#include <aclapi.h>

enum {
    WORKERS = 4,
    SHARED_SLOTS = 64
};

static void *kept[1 << 20], *volatile shared[SHARED_SLOTS];
static size_t kept_count;
static volatile LONG stopping;
static HANDLE workers[WORKERS];
static char word[32768];
static PROCESS_INFORMATION child;

SITE void keep(long count) {
    while (count-- > 0)
        kept[kept_count++] = held(malloc(1234));
}

SITE void *exchanged(unsigned choice) {
    unsigned *block = held(realloc(malloc(8), 8 + choice % 700));
    block[0] = ~(block[1] = choice);
    return block;
}

// The workers free each other's blocks, and check that nothing has touched them.
static DWORD WINAPI exchange(void *rounds) {
    for (size_t round = 0; rounds ? round < (size_t)rounds : !stopping; round++) {
        unsigned choice = (unsigned)(round + GetCurrentThreadId()) * 2654435761U >> 8;
        unsigned *old =
            InterlockedExchangePointer(&shared[choice % SHARED_SLOTS], exchanged(choice));
        REQUIRE(!old || old[0] == ~old[1]);
        free(old);
    }
    return 0;
}

static DWORD WINAPI load_and_unload(void *path) {
    while (!stopping)
        REQUIRE(FreeLibrary(LoadLibraryA(path)));
    return 0;
}

static DWORD WINAPI keep_one(void *name) {
    HRESULT(WINAPI * describe)
    (HANDLE, const wchar_t *) =
        (void *)GetProcAddress(GetModuleHandleA("kernelbase"), "SetThreadDescription");
    keep(1);
    return describe(GetCurrentThread(), name);
}

static DWORD WINAPI hold_heap(void *ready) {
    HANDLE heap = held(HeapCreate(0, 0, 0));
    HeapLock(heap);
    SetEvent(ready);
    // Until it has had to wait for heaptape.
    for (DWORD last = GetTickCount(); GetTickCount() - last < 900;) {
        Sleep(1);
        last = GetTickCount();
        HeapFree(heap, 0, HeapAlloc(heap, 0, 8));
    }
    REQUIRE(HeapUnlock(heap) && HeapDestroy(heap));
    return 0;
}

static void start_workers(LPTHREAD_START_ROUTINE work, void *argument, int count) {
    stopping = 0;
    while (count-- > 0)
        workers[count] = CreateThread(NULL, 0, work, argument, 0, NULL);
}

static void stop_workers(void) {
    stopping = 1;
    for (int index = 0; index < WORKERS && workers[index]; workers[index++] = NULL)
        join_thread(workers[index]);
    for (int slot = 0; slot < SHARED_SLOTS; slot++)
        free(InterlockedExchangePointer(&shared[slot], NULL));
}

static void spawn(DWORD flags) {
    REQUIRE(CreateProcessA(NULL, word, NULL, NULL, FALSE, flags, NULL, NULL,
                           &(STARTUPINFOA){sizeof(STARTUPINFOA)}, &child));
    printf("%lu\n", child.dwProcessId);
}

static void await_child(DWORD suspensions) {
    DWORD status;
    REQUIRE(suspensions == 0 || ResumeThread(child.hThread) == suspensions);
    REQUIRE(WaitForSingleObject(child.hProcess, INFINITE) == 0);
    REQUIRE(GetExitCodeProcess(child.hProcess, &status));
    printf("%lx\n", status);
}

// As a debugger's breakpoint would.
static void spoil(const char *function) {
    unsigned char *code = (unsigned char *)GetProcAddress(GetModuleHandleA("ntdll"), function);
    REQUIRE(VirtualProtect(code, 1, PAGE_EXECUTE_READWRITE, &(DWORD){0}));
    *code = 0xcc;
}

static void deny_access(void) {
    ACL nobody;
    InitializeAcl(&nobody, sizeof nobody, ACL_REVISION);
    REQUIRE(SetSecurityInfo(GetCurrentProcess(), SE_KERNEL_OBJECT, DACL_SECURITY_INFORMATION, NULL,
                            NULL, &nobody, NULL) == 0);
}

static void obey(const char *command, long number) {
    if (same(command, "keep"))
        keep(number);
    else if (same(command, "free"))
        while (number-- > 0)
            free(kept[--kept_count]);
    else if (same(command, "exchange"))
        start_workers(exchange, (void *)(size_t)number, WORKERS);
    else if (same(command, "load"))
        start_workers(load_and_unload, strdup(word), 1);
    else if (same(command, "hold"))
        start_workers(hold_heap, child.hThread = CreateEventA(NULL, 0, 0, NULL), 1),
            WaitForSingleObject(child.hThread, INFINITE);
    else if (same(command, "stop"))
        stop_workers();
    else if (same(command, "threads"))
        while (number-- > 0)
            join_thread(CreateThread(NULL, 0, keep_one, L"w\u00f6rker", 0, NULL));
    else if (same(command, "slots"))
        while (number-- > 0)
            TlsAlloc();
    else if (same(command, "spawn") || same(command, "suspended"))
        spawn(same(command, "spawn") ? 0 : CREATE_SUSPENDED);
    else if (same(command, "await"))
        await_child(number);
    else if (same(command, "spoil"))
        spoil(word);
    else if (same(command, "deny"))
        deny_access();
    else if (same(command, "terminate"))
        TerminateProcess(GetCurrentProcess(), number);
    else if (same(command, "crash"))
        *(volatile int *)(size_t)number = 0;
    else
        exit(number);
}

int main(int count, char **arguments) {
    SetErrorMode(SEM_NOGPFAULTERRORBOX);
    if (count == 3)
        return obey(arguments[1], strtoul(arguments[2], NULL, 0)), 0;
    printf("%lu\n", GetCurrentProcessId());
    for (char command[16]; fflush(stdout) == 0 && scanf("%15s %32767[^\r\n]", command, word) == 2;
         puts("done"))
        obey(command, strtoul(word, NULL, 0));
}
