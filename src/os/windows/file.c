#include "os/os.h"

#include "base/memory.h"
#include "os/draft.h"
#include "os/path.h"
#include "os/windows/handles.h"
#include "os/windows/wide.h"

#include <errno.h>
#include <io.h>

enum {
    MOST_AT_ONCE = 16 << 20 // bytes; a network drive may refuse more
};

// Locks are enforced, so a claim lies far beyond any data. Its length tells the writer's id.
#define CLAIM_START (UINT64_C(1) << 62)

static OVERLAPPED at(uint64_t offset) {
    return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

int os_file_open(const char *path, uint64_t *size) {
    OsPathKind kind = os_path_kind(path);
    if (kind != OS_PATH_FILE && kind != OS_PATH_MISSING) {
        errno = kind == OS_PATH_FOLDER ? EISDIR : ESPIPE;
        return -1;
    }
    int descriptor = handles_to_descriptor(handles_open(path, GENERIC_READ, 0));
    if (descriptor < 0 ||
        (GetFileType(handles_of(descriptor)) == FILE_TYPE_DISK && os_file_size(descriptor, size)))
        return descriptor;
    _close(descriptor);
    errno = ESPIPE;
    return -1;
}

int os_file_create(const char *path) {
    // CREATE_NEW would open a device, and blame a folder on permissions.
    if (os_path_kind(path) != OS_PATH_MISSING) {
        errno = EEXIST;
        return -1;
    }
    return handles_to_descriptor(handles_create(path, 0, 0, NULL));
}

bool os_file_read(int descriptor, uint64_t offset, void *bytes, size_t size) {
    HANDLE file = handles_of(descriptor);
    for (size_t done = 0; done < size;) {
        OVERLAPPED place = at(offset + done);
        DWORD count = 0;
        if (!ReadFile(file, (char *)bytes + done, (DWORD)MIN_OF(size - done, MOST_AT_ONCE), &count,
                      &place) &&
            GetLastError() != ERROR_HANDLE_EOF)
            return handles_fail();
        if (count == 0) {
            errno = 0;
            return false;
        }
        done += count;
    }
    return true;
}

bool os_file_write(int descriptor, const void *bytes, size_t size) {
    HANDLE file = handles_of(descriptor);
    for (size_t done = 0; done < size;) {
        DWORD count;
        if (!WriteFile(file, (const char *)bytes + done, (DWORD)MIN_OF(size - done, MOST_AT_ONCE),
                       &count, NULL))
            return handles_fail();
        done += count;
    }
    return true;
}

bool os_file_close(int descriptor) {
    return _close(descriptor) == 0;
}

bool os_file_size(int descriptor, uint64_t *size) {
    LARGE_INTEGER bytes = {0};
    bool known = GetFileSizeEx(handles_of(descriptor), &bytes) || handles_fail();
    *size = (uint64_t)bytes.QuadPart;
    return known;
}

bool os_file_same(const char *path, const char *other) {
    if (os_path_kind(path) != OS_PATH_FILE || os_path_kind(other) != OS_PATH_FILE)
        return false;
    // The numbers are unique only while both are open.
    HANDLE files[] = {handles_open(path, FILE_READ_ATTRIBUTES, 0),
                      handles_open(other, FILE_READ_ATTRIBUTES, 0)};
    BY_HANDLE_FILE_INFORMATION one, two;
    bool same = GetFileInformationByHandle(files[0], &one) &&
                GetFileInformationByHandle(files[1], &two) &&
                one.dwVolumeSerialNumber == two.dwVolumeSerialNumber &&
                one.nFileIndexHigh == two.nFileIndexHigh && one.nFileIndexLow == two.nFileIndexLow;
    for (size_t index = 0; index < COUNT_OF(files); index++)
        if (files[index] != INVALID_HANDLE_VALUE)
            CloseHandle(files[index]);
    return same;
}

bool os_file_rename(const char *path, const char *new_path) {
    wchar_t *old_name = wide_from_path(path), *new_name = wide_from_path(new_path);
    bool renamed = MoveFileExW(old_name, new_name, 0) || handles_fail();
    free(old_name);
    free(new_name);
    return renamed;
}

void os_file_claim(int descriptor) {
    OVERLAPPED place = at(CLAIM_START);
    HANDLE file = handles_of(descriptor);
    if (GetFileType(file) == FILE_TYPE_DISK)
        LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0,
                   GetCurrentProcessId(), 0, &place);
}

static bool is_locked(HANDLE file, uint64_t offset) {
    OVERLAPPED place = at(offset);
    if (!LockFileEx(file, LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place))
        return GetLastError() == ERROR_LOCK_VIOLATION;
    UnlockFileEx(file, 0, 1, 0, &place);
    return false;
}

bool os_file_is_claimed(int descriptor, uint32_t *pid) {
    HANDLE file = handles_of(descriptor);
    uint32_t length = 0;
    for (uint32_t bit = UINT32_C(1) << 31; bit != 0; bit >>= 1)
        if (is_locked(file, CLAIM_START + (length | bit) - 1))
            length |= bit;
    // The length is wrong if the claim has ended meanwhile.
    *pid = is_locked(file, CLAIM_START) ? length : 0;
    return *pid != 0;
}
