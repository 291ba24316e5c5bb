#include "os/draft.h"

#include "base/memory.h"
#include "os/os.h"
#include "os/path.h"
#include "os/windows/handles.h"
#include "os/windows/replacement.h"
#include "os/windows/wide.h"

#include <errno.h>
#include <io.h>
#include <string.h>

static SRWLOCK lock = SRWLOCK_INIT; // Ctrl-C comes on a thread of its own
static wchar_t *doomed;             // the name that it must remove
static bool is_marked;              // for deletion, so that the system removes it however we end

static BOOL CALLBACK find_scratch_folder(INIT_ONCE *once, void *folder, void **unused) {
    (void)once, (void)unused;
    const wchar_t *chosen = _wgetenv(L"TMPDIR");
    wchar_t usual[MAX_PATH + 2] = L".";
    DWORD length = GetTempPathW(COUNT_OF(usual), usual);
    if (length > 0 && length < COUNT_OF(usual))
        usual[length - 1] = L'\0';
    *(char **)folder = wide_to_text(chosen && *chosen ? chosen : usual);
    return TRUE;
}

const char *os_scratch_folder(void) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static char *folder;
    InitOnceExecuteOnce(&once, find_scratch_folder, &folder, NULL);
    return folder;
}

// Opened twice, since a read would move the place at which a shared handle writes.
bool os_scratch_open(int *writer, int *reader) {
    char *folder = memory_format("%s\\", os_scratch_folder());
    char *path = replacement_name_beside(folder);
    *writer = handles_to_descriptor(
        handles_create(path, 0, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL));
    *reader = *writer < 0 ? -1 : handles_to_descriptor(handles_open(path, GENERIC_READ, 0));
    if (*writer >= 0 && *reader < 0)
        _close(*writer);
    free(path);
    free(folder);
    return *reader >= 0;
}

void os_draft_abandon(void) {
    AcquireSRWLockExclusive(&lock);
    if (doomed)
        DeleteFileW(doomed);
    ReleaseSRWLockExclusive(&lock);
}

static BOOL WINAPI abandon_and_die(DWORD event) {
    (void)event;
    os_draft_abandon();
    return FALSE;
}

static void doom(const char *path) {
    wchar_t *name = path ? wide_from_path(path) : NULL;
    AcquireSRWLockExclusive(&lock);
    free(doomed);
    doomed = name;
    ReleaseSRWLockExclusive(&lock);
    SetConsoleCtrlHandler(abandon_and_die, path != NULL);
}

static bool mark_for_deletion(int descriptor, bool marked) {
    return SetFileInformationByHandle(handles_of(descriptor), FileDispositionInfo,
                                      &(FILE_DISPOSITION_INFO){marked},
                                      sizeof(FILE_DISPOSITION_INFO)) ||
           handles_fail();
}

static void forget(OsDraft *draft) {
    int cause = errno;
    doom(NULL);
    free(draft->target);
    free(draft->temporary);
    *draft = (OsDraft){.descriptor = -1};
    errno = cause;
}

static bool fail(int cause) {
    errno = cause;
    return false;
}

static bool begin_in_place(OsDraft *draft, const char *path, unsigned flags) {
    if (flags & OS_DRAFT_NAMED)
        return fail(ESPIPE);
    draft->descriptor = path ? os_path_open_stream(path) : _dup(1);
    return draft->descriptor >= 0;
}

// SQLite opens a named draft, and could not once that is marked for deletion. It takes the path as
// it is, so that must be the system's form of it.
static bool create_temporary(OsDraft *draft, bool is_named) {
    char *name = replacement_name_beside(draft->target);
    wchar_t *whole = wide_from_path(name);
    draft->temporary = wide_to_text(whole);
    free(whole);
    free(name);
    doom(draft->temporary);
    draft->descriptor =
        handles_to_descriptor(handles_create(draft->temporary, is_named ? 0 : DELETE, 0, NULL));
    if (draft->descriptor < 0) {
        forget(draft);
        return false;
    }
    is_marked = !is_named && mark_for_deletion(draft->descriptor, true);
    return true;
}

bool os_draft_begin(OsDraft *draft, const char *path, unsigned flags) {
    *draft = (OsDraft){.descriptor = -1, .replace = flags & OS_DRAFT_REPLACE};
    if (strcmp(path, "-") == 0)
        return begin_in_place(draft, NULL, flags);
    OsPathKind kind = os_path_kind(path);
    if (kind == OS_PATH_MISSING && (errno != ENOENT || !*path))
        return false;
    if (kind == OS_PATH_STREAM)
        return begin_in_place(draft, path, flags);
    if (kind == OS_PATH_FOLDER || kind == OS_PATH_OTHER)
        return fail(kind == OS_PATH_FOLDER ? EISDIR : ENODEV);
    if (kind == OS_PATH_FILE && !draft->replace)
        return fail(EEXIST);
    draft->target = kind == OS_PATH_FILE ? replacement_resolve(path) : os_path_absolute(path);
    return draft->target && create_temporary(draft, flags & OS_DRAFT_NAMED);
}

static bool publish(const OsDraft *draft) {
    if (!FlushFileBuffers(handles_of(draft->descriptor)))
        return handles_fail();
    if (is_marked && !mark_for_deletion(draft->descriptor, false))
        return false;
    return draft->replace ? replacement_move(draft->temporary, draft->target)
                          : os_file_rename(draft->temporary, draft->target);
}

bool os_draft_end(OsDraft *draft, bool keep) {
    bool sound = !keep || !draft->target || publish(draft);
    int cause = errno;
    _close(draft->descriptor);
    os_draft_abandon();
    errno = cause;
    forget(draft);
    return sound;
}
