// heaptape-attach32.exe PID PATH_ADDRESS WELCOME_ADDRESS AGENT: summons the agent into a 32-bit
// process for heaptape.exe, and exits with the outcome.
#include "wire/windows/summon.h"

#include <stdint.h>
#include <wchar.h>

int wmain(int count, wchar_t **arguments) {
    if (count != 5)
        return ERROR_BAD_ARGUMENTS;
    HANDLE process = OpenProcess(PROCESS_CREATE_THREAD | PROCESS_QUERY_INFORMATION |
                                     PROCESS_VM_OPERATION | PROCESS_VM_READ | PROCESS_VM_WRITE,
                                 FALSE, wcstoul(arguments[1], NULL, 10));
    if (!process)
        return (int)GetLastError();
    return (int)summon_agent(process, arguments[4],
                             (void *)(uintptr_t)wcstoul(arguments[2], NULL, 10),
                             (void *)(uintptr_t)wcstoul(arguments[3], NULL, 10));
}
