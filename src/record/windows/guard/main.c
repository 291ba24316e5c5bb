// heaptape-guard.exe PROCESS SECTION: see ../guard.h. Both are handles that it has inherited.
#include "record/windows/guard.h"

#include <stdlib.h>

int main(int count, char **words) {
    if (count != 3)
        return 2;
    HANDLE sampler = ULongToHandle(strtoul(words[1], NULL, 10));
    const GuardNote *note = MapViewOfFile(ULongToHandle(strtoul(words[2], NULL, 10)), FILE_MAP_READ,
                                          0, 0, sizeof *note);
    if (!note || WaitForSingleObject(sampler, INFINITE) != WAIT_OBJECT_0)
        return 2;
    DWORD rights = THREAD_SUSPEND_RESUME | THREAD_QUERY_LIMITED_INFORMATION;
    HANDLE thread = note->tid ? OpenThread(rights, FALSE, note->tid) : NULL;
    if (thread && GetProcessIdOfThread(thread) == note->pid)
        ResumeThread(thread);
    return 0;
}
