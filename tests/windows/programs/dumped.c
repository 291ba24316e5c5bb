// Parks threads in known functions. With no argument it then echoes lines. With a kind of crash and
// a path, it writes its own minidump there.
#include <stdio.h>
#include <string.h>
#include <windows.h>

#include <dbghelp.h>

#define KEPT __attribute__((noipa))

static HANDLE ready;
static const char *path;
static volatile int calls;
static int *volatile wild = (int *)0x1230;

KEPT static void descend(int depth) {
    if (depth > 0)
        descend(depth - 1);
    else
        SignalObjectAndWait(ready, GetCurrentProcess(), INFINITE, FALSE);
    calls++;
}

KEPT static DWORD WINAPI park(void *depth) {
    descend((int)(INT_PTR)depth);
    return 0;
}

static DWORD WINAPI write_dump(void *fault) {
    HANDLE file = CreateFileA(path, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
    ExitProcess(!MiniDumpWriteDump(GetCurrentProcess(), GetCurrentProcessId(), file, MiniDumpNormal,
                                   fault, NULL, NULL));
}

static LONG WINAPI on_crash(EXCEPTION_POINTERS *pointers) {
    MINIDUMP_EXCEPTION_INFORMATION fault = {GetCurrentThreadId(), pointers, FALSE};
    WaitForSingleObject(CreateThread(NULL, 0, write_dump, &fault, 0, NULL), INFINITE);
    return EXCEPTION_EXECUTE_HANDLER;
}

KEPT static void scribble(void) {
    *wild = 1;
}

KEPT static void crash(const char *kind) {
    if (strcmp(kind, "write") == 0)
        scribble();
    else if (strcmp(kind, "call") == 0)
        ((void (*)(void))wild)();
    else if (strcmp(kind, "heap") == 0)
        RaiseException(0xc0000374, 0, 0, NULL);
    else
        RaiseException(0xc0000409, 0, 1, &(ULONG_PTR){FAST_FAIL_FATAL_APP_EXIT});
    calls++;
}

int main(int count, char **words) {
    ready = CreateEventW(NULL, FALSE, FALSE, NULL);
    DWORD shallow, deep;
    CreateThread(NULL, 0, park, (void *)2, 0, &shallow);
    WaitForSingleObject(ready, INFINITE);
    CreateThread(NULL, 0, park, (void *)2000, 0, &deep);
    WaitForSingleObject(ready, INFINITE);
    printf("%lu %lu %lu %lu\n", GetCurrentProcessId(), GetCurrentThreadId(), shallow, deep);
    fflush(stdout);
    if (count == 3) {
        path = words[2];
        SetUnhandledExceptionFilter(on_crash);
        crash(words[1]);
    }
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout))
        fputs(line, stdout);
    return 0;
}
