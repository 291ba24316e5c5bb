#include "os/windows/handles.h"

#include "base/memory.h"
#include "os/windows/security.h"
#include "os/windows/wide.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>

HANDLE handles_of(int descriptor) {
    return descriptor < 0 ? INVALID_HANDLE_VALUE : (HANDLE)_get_osfhandle(descriptor);
}

int handles_to_descriptor(HANDLE handle) {
    if (handle == INVALID_HANDLE_VALUE) {
        handles_fail();
        return -1;
    }
    int descriptor = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT);
    if (descriptor < 0)
        CloseHandle(handle);
    return descriptor;
}

static HANDLE open_path(const char *path, DWORD access, SECURITY_ATTRIBUTES *attributes,
                        DWORD disposition, DWORD flags) {
    wchar_t *wide = wide_from_path(path);
    // The path may name a pipe, whose server must not get to act as this user.
    flags |= SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION;
    HANDLE file =
        CreateFileW(wide, access, HANDLES_SHARE_ALL, attributes, disposition, flags, NULL);
    DWORD cause = GetLastError();
    free(wide);
    SetLastError(cause);
    return file;
}

HANDLE handles_open(const char *path, DWORD access, DWORD flags) {
    return open_path(path, access, NULL, OPEN_EXISTING, flags);
}

HANDLE handles_create(const char *path, DWORD more_access, DWORD flags,
                      PSECURITY_DESCRIPTOR security) {
    SECURITY_ATTRIBUTES attributes = {sizeof attributes, security ? security : security_private(),
                                      FALSE};
    if (!attributes.lpSecurityDescriptor)
        return INVALID_HANDLE_VALUE;
    return open_path(path, GENERIC_WRITE | FILE_READ_ATTRIBUTES | more_access, &attributes,
                     CREATE_NEW, flags);
}

bool handles_fail(void) {
    static const struct {
        DWORD code;
        int cause;
    } causes[] = {{ERROR_FILE_NOT_FOUND, ENOENT},
                  {ERROR_PATH_NOT_FOUND, ENOENT},
                  {ERROR_INVALID_DRIVE, ENOENT},
                  {ERROR_BAD_NETPATH, ENOENT},
                  {ERROR_BAD_NET_NAME, ENOENT},
                  {ERROR_BAD_PATHNAME, ENOENT},
                  {ERROR_FILE_EXISTS, EEXIST},
                  {ERROR_ALREADY_EXISTS, EEXIST},
                  {ERROR_ACCESS_DENIED, EACCES},
                  {ERROR_SHARING_VIOLATION, EACCES},
                  {ERROR_LOCK_VIOLATION, EACCES},
                  {ERROR_PRIVILEGE_NOT_HELD, EACCES},
                  {ERROR_NETWORK_ACCESS_DENIED, EACCES},
                  {ERROR_USER_MAPPED_FILE, EACCES},
                  {ERROR_WRITE_PROTECT, EROFS},
                  {ERROR_DISK_FULL, ENOSPC},
                  {ERROR_HANDLE_DISK_FULL, ENOSPC},
                  {ERROR_FILE_TOO_LARGE, EFBIG},
                  {ERROR_BROKEN_PIPE, EPIPE},
                  {ERROR_NO_DATA, EPIPE},
                  {ERROR_PIPE_NOT_CONNECTED, EPIPE},
                  {ERROR_INVALID_HANDLE, EBADF},
                  {ERROR_INVALID_NAME, EINVAL},
                  {ERROR_INVALID_PARAMETER, EINVAL},
                  {ERROR_DIRECTORY, ENOTDIR},
                  {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
                  {ERROR_NOT_SAME_DEVICE, EXDEV},
                  {ERROR_TOO_MANY_OPEN_FILES, EMFILE},
                  {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
                  {ERROR_OUTOFMEMORY, ENOMEM}};
    DWORD code = GetLastError();
    errno = EIO;
    for (size_t index = 0; index < COUNT_OF(causes); index++)
        if (causes[index].code == code)
            errno = causes[index].cause;
    return false;
}
