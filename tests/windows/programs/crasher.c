// crasher HOW: fails in the way that HOW names. With a second argument, it first prints its pid and
// waits for a line.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define APART __attribute__((noipa))

static char *page;

APART static void store(volatile char *place) {
    *place = 1;
}

APART static char *make_victim(size_t size) {
    return malloc(size);
}

APART static int recurse(int depth) {
    volatile char room[200];
    room[0] = (char)depth;
    return recurse(depth + 1) + room[0];
}

static LONG WINAPI mend(EXCEPTION_POINTERS *pointers) {
    VirtualAlloc(page, 1, MEM_COMMIT, PAGE_READWRITE);
    return EXCEPTION_CONTINUE_EXECUTION;
}

static LONG WINAPI give_up(EXCEPTION_POINTERS *pointers) {
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), "handled\n", 8, &(DWORD){0}, NULL);
    return EXCEPTION_EXECUTE_HANDLER;
}

APART static void fail(const char *how, char **arguments) {
    if (!strcmp(how, "recover") || !strcmp(how, "handled") || !strcmp(how, "overflow"))
        SetUnhandledExceptionFilter(how[0] == 'r' ? mend : give_up);
    if (!strcmp(how, "abort"))
        abort();
    if (!strcmp(how, "overflow"))
        recurse(0);
    if (!strcmp(how, "corruption"))
        RaiseException(0xc0000374, EXCEPTION_NONCONTINUABLE, 0, NULL);
    if (!strcmp(how, "use-after-free")) {
        page = make_victim(8 << 20);
        free(page);
        page += 400;
    }
    if (!strcmp(how, "child")) {
        char command[1024];
        PROCESS_INFORMATION child;
        snprintf(command, sizeof command, "\"%s\" fault", arguments[0]);
        CreateProcessA(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL,
                       &(STARTUPINFOA){sizeof(STARTUPINFOA)}, &child);
        WaitForSingleObject(child.hProcess, INFINITE);
        return;
    }
    store(page);
    printf("%d\n", SetUnhandledExceptionFilter(NULL) == mend);
}

int main(int count, char **arguments) {
    setvbuf(stdout, NULL, _IONBF, 0);
    SetErrorMode(SEM_NOGPFAULTERRORBOX);
    page = VirtualAlloc(NULL, 1, MEM_RESERVE, PAGE_NOACCESS);
    if (count > 2) {
        printf("%lu\n", GetCurrentProcessId());
        getchar();
    }
    fail(arguments[1], arguments);
    return 0;
}
