#include "base/memory.h"
#include "os/windows/handles.h"
#include "os/windows/wide.h"
#include "symbols/system.h"

const char SYSTEM_SEPARATOR = '\\';

bool system_path_is_local(const char *path) {
    char drive = (char)(path[0] | 0x20);
    return drive >= 'a' && drive <= 'z' && path[1] == ':' && (path[2] == '\\' || path[2] == '/');
}

char *system_variable(const char *name) {
    wchar_t *wide_name = wide_from_text(name);
    const wchar_t *value = _wgetenv(wide_name);
    free(wide_name);
    return value ? wide_to_text(value) : NULL;
}

char *system_cache_folder(void) {
    char *data = system_variable("LOCALAPPDATA");
    char *folder = data && *data ? memory_format("%s\\heaptape\\symbols", data) : NULL;
    free(data);
    return folder;
}

char *system_path_find(const char *folder, const char *name) {
    size_t length = strlen(folder);
    bool ended = length > 0 && (folder[length - 1] == '\\' || folder[length - 1] == '/');
    return memory_format("%s%s%s", folder, ended ? "" : "\\", name);
}

void system_folder_make(const char *path) {
    wchar_t *wide = wide_from_path(path);
    CreateDirectoryW(wide, NULL);
    free(wide);
}

int system_descriptor_copy(int descriptor) {
    HANDLE process = GetCurrentProcess(), file = handles_of(descriptor), copy;
    if (file == INVALID_HANDLE_VALUE ||
        !DuplicateHandle(process, file, process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return -1;
    return handles_to_descriptor(copy);
}
