#include "agent/windows/io_handles.h"

#include "agent/io.h"
#include "agent/windows/io_sockets.h"
#include "agent/windows/native.h"

#include <string.h>

enum {
    HANDLE_STEP = 4
};

uint64_t io_handles_recall(HANDLE handle) {
    return io_recall((uintptr_t)handle / HANDLE_STEP, 0);
}

void io_handles_forget(HANDLE handle) {
    io_forget((uintptr_t)handle / HANDLE_STEP);
}

static void append_wide(IoDescription *description, const wchar_t *wide, size_t count) {
    description->length += native_to_text(wide, count, description->name + description->length,
                                          sizeof description->name - description->length);
}

// Turns \\?\C:\a and \??\C:\a into C:\a, and \\?\UNC\host\a into \\host\a.
static void append_path(IoDescription *description, const wchar_t *path, size_t count) {
    size_t skipped = count > 4 && path[0] == '\\' && path[2] == '?' && path[3] == '\\' ? 4 : 0;
    if (skipped && count > 8 && path[4] == 'U' && path[5] == 'N' && path[6] == 'C' &&
        path[7] == '\\') {
        io_append(description, "\\");
        skipped = 7;
    }
    append_wide(description, path + skipped, count - skipped);
}

// Volumes without a letter, such as some disks in memory, have only the kernel's name.
static bool name_file(IoDescription *description, HANDLE handle) {
    wchar_t *path = description->scratch;
    DWORD room = COUNT_OF(description->scratch);
    DWORD count = GetFinalPathNameByHandleW(handle, path, room, FILE_NAME_NORMALIZED);
    if (count == 0)
        count = GetFinalPathNameByHandleW(handle, path, room, FILE_NAME_OPENED | VOLUME_NAME_NT);
    if (count == 0 || count >= room)
        return false;
    append_path(description, path, count);
    return true;
}

static void name_by_number(IoDescription *description, const char *kind, HANDLE handle) {
    io_append(description, kind);
    io_append(description, ":[");
    io_append_number(description, (uintptr_t)handle);
    io_append(description, "]");
}

static void name_pipe(IoDescription *description, HANDLE handle) {
    FILE_NAME_INFO *found = (FILE_NAME_INFO *)description->scratch;
    if (GetFileInformationByHandleEx(handle, FileNameInfo, found, sizeof description->scratch) &&
        found->FileNameLength > sizeof(wchar_t)) {
        io_append(description, "\\\\.\\pipe");
        append_wide(description, found->FileName, found->FileNameLength / sizeof(wchar_t));
    } else {
        name_by_number(description, "pipe", handle);
    }
}

// Returns false if the handle is not what the call needs, which then fails.
static bool describe(AgentThread *thread, HANDLE handle, bool is_socket, bool *lasts) {
    IoDescription *description = io_begin_description(thread);
    if (is_socket)
        return io_sockets_describe(handle, &description->object, lasts);
    DWORD type = GetFileType(handle), mode;
    if (type == FILE_TYPE_UNKNOWN && GetLastError() != NO_ERROR)
        return false;
    if (type == FILE_TYPE_PIPE) {
        if (GetNamedPipeInfo(handle, NULL, NULL, NULL, NULL) ||
            !io_sockets_describe(handle, &description->object, lasts))
            name_pipe(description, handle);
    } else if (type == FILE_TYPE_CHAR && GetConsoleMode(handle, &mode)) {
        io_append(description, "console");
    } else if (type != FILE_TYPE_DISK) {
        name_by_number(description, "device", handle);
    } else if (!name_file(description, handle)) {
        name_by_number(description, "file", handle);
        io_send_blind_spot(thread, WIRE_BLIND_IO_NAMES, "Windows does not name them");
    }
    return true;
}

Described io_handles_find(HANDLE handle, bool is_socket) {
    uint64_t key = io_handles_recall(handle);
    AgentThread *thread = key == 0 ? thread_enter() : NULL;
    if (!thread)
        return (Described){key, false};
    bool lasts = true;
    if (describe(thread, handle, is_socket, &lasts))
        key = io_send_description(thread);
    if (key != 0 && lasts && ring_is_current(&thread->ring))
        io_remember((uintptr_t)handle / HANDLE_STEP, 0, key);
    thread_leave(thread);
    return (Described){key, !lasts};
}

uint64_t io_handles_name_path(const OBJECT_ATTRIBUTES *attributes) {
    AgentThread *thread = thread_enter();
    if (!thread)
        return 0;
    IoDescription *description = io_begin_description(thread);
    if (attributes->RootDirectory && name_file(description, attributes->RootDirectory) &&
        description->name[description->length - 1] != '\\')
        io_append(description, "\\");
    const UNICODE_STRING *name = attributes->ObjectName;
    append_path(description, name->Buffer, name->Length / sizeof(wchar_t));
    uint64_t key = io_send_description(thread);
    thread_leave(thread);
    return key;
}
