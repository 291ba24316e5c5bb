#include "os/windows/replacement.h"

#include "base/memory.h"
#include "base/text.h"
#include "os/os.h"
#include "os/path.h"
#include "os/windows/handles.h"
#include "os/windows/wide.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <wchar.h>

enum {
    LONGEST_PATH = 32768,
    // FileRenameInfoEx and its flags, which mingw-w64 does not declare.
    RENAME_WITH_FLAGS = 22,
    RENAME_REPLACE_IF_EXISTS = 1,
    RENAME_POSIX_SEMANTICS = 2
};

char *replacement_resolve(const char *path) {
    HANDLE file = handles_open(path, FILE_READ_ATTRIBUTES, 0);
    if (file == INVALID_HANDLE_VALUE) {
        handles_fail();
        return NULL;
    }
    wchar_t *final = memory_zeroed(LONGEST_PATH, sizeof *final);
    DWORD length = GetFinalPathNameByHandleW(file, final, LONGEST_PATH, 0);
    CloseHandle(file);
    // Some drivers of RAM disks and shared folders cannot tell.
    char *text = length > 0 && length < LONGEST_PATH ? wide_to_text(final) : os_path_absolute(path);
    free(final);
    return text;
}

char *replacement_name_beside(const char *target) {
    static _Atomic unsigned count;
    return memory_format("%.*sheaptape-%" PRIu32 "-%" PRIx64 ".partial",
                         (int)(text_base_name(target) - target), target, os_process_id(),
                         os_calendar_time() + count++);
}

// One step even if the target is open, but only on NTFS.
static bool move_over_open_file(const char *path, const wchar_t *target) {
    HANDLE file = handles_open(path, DELETE, 0);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    size_t name_size = wcslen(target) * sizeof *target, size = sizeof(FILE_RENAME_INFO) + name_size;
    FILE_RENAME_INFO *wish = memory_zeroed(size, 1);
    wish->ReplaceIfExists = RENAME_REPLACE_IF_EXISTS | RENAME_POSIX_SEMANTICS; // overlays the flags
    wish->FileNameLength = (DWORD)name_size;
    memcpy((char *)wish + offsetof(FILE_RENAME_INFO, FileName), target, name_size);
    bool moved = SetFileInformationByHandle(file, (FILE_INFO_BY_HANDLE_CLASS)RENAME_WITH_FLAGS,
                                            wish, (DWORD)size);
    free(wish);
    CloseHandle(file);
    return moved;
}

// Elsewhere an open file can only be moved aside.
static bool move_in_two_steps(const char *path, const char *target) {
    char *aside = replacement_name_beside(target);
    bool moved = false;
    if (os_file_rename(target, aside)) {
        moved = os_file_rename(path, target);
        int cause = errno;
        if (moved)
            os_path_remove(aside);
        else
            os_file_rename(aside, target);
        errno = cause;
    }
    free(aside);
    return moved;
}

bool replacement_move(const char *path, const char *target) {
    wchar_t *source = wide_from_path(path), *goal = wide_from_path(target);
    bool moved = MoveFileExW(source, goal, MOVEFILE_REPLACE_EXISTING) || handles_fail();
    if (!moved && errno == EACCES &&
        !(GetFileAttributesW(goal) & (FILE_ATTRIBUTE_READONLY | FILE_ATTRIBUTE_DIRECTORY)))
        moved = move_over_open_file(path, goal) || move_in_two_steps(path, target);
    free(source);
    free(goal);
    return moved;
}

// Returns a new descriptor, or NULL.
static PSECURITY_DESCRIPTOR read_permissions(const char *path) {
    wchar_t *whole = wide_from_path(path);
    DWORD size = 0;
    GetFileSecurityW(whole, DACL_SECURITY_INFORMATION, NULL, 0, &size);
    PSECURITY_DESCRIPTOR security = memory_zeroed(size, 1);
    bool read = GetFileSecurityW(whole, DACL_SECURITY_INFORMATION, security, size, &size);
    free(whole);
    if (read)
        return security;
    free(security);
    return NULL;
}

static void forget(OsReplacement *replacement) {
    int cause = errno;
    free(replacement->target);
    free(replacement->temporary);
    *replacement = (OsReplacement){-1, NULL, NULL};
    errno = cause;
}

bool os_replacement_begin(OsReplacement *replacement, const char *path, bool inherits) {
    *replacement = (OsReplacement){-1, replacement_resolve(path), NULL};
    if (!replacement->target)
        return false;
    replacement->temporary = replacement_name_beside(replacement->target);
    PSECURITY_DESCRIPTOR security = inherits ? read_permissions(replacement->target) : NULL;
    replacement->descriptor =
        handles_to_descriptor(handles_create(replacement->temporary, 0, 0, security));
    free(security);
    if (replacement->descriptor < 0)
        forget(replacement);
    return replacement->descriptor >= 0;
}

static bool reach_disk(const char *path) {
    HANDLE file = handles_open(path, GENERIC_WRITE, 0);
    if (file == INVALID_HANDLE_VALUE)
        return handles_fail();
    bool flushed = FlushFileBuffers(file) || handles_fail();
    CloseHandle(file);
    return flushed;
}

bool os_replacement_end(OsReplacement *replacement, bool keep) {
    bool replaced = keep && reach_disk(replacement->temporary) &&
                    replacement_move(replacement->temporary, replacement->target);
    if (!replaced) {
        int cause = errno;
        os_path_remove(replacement->temporary);
        errno = cause;
    }
    forget(replacement);
    return replaced == keep;
}
