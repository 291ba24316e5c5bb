#include "export/sqlite_system.h"

#include <sqlite3.h>
#include <windows.h>

static HANDLE WINAPI open_removable(const wchar_t *path, DWORD access, DWORD sharing,
                                    SECURITY_ATTRIBUTES *security, DWORD disposition, DWORD flags,
                                    HANDLE model) {
    return CreateFileW(path, access, sharing | FILE_SHARE_DELETE, security, disposition, flags,
                       model);
}

void sqlite_system_prepare(void) {
    // The usual one takes only 1,040 bytes of a path.
    sqlite3_vfs *files = sqlite3_vfs_find("win32-longpath");
    if (!files)
        return;
    sqlite3_vfs_register(files, 1);
    files->xSetSystemCall(files, "CreateFileW", (sqlite3_syscall_ptr)open_removable);
}
