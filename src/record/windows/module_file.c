#include "record/module_file.h"

#include "os/os.h"
#include "os/windows/handles.h"
#include "os/windows/wide.h"
#include "symbols/module_probe.h"

#include <string.h>

// All processes see the same files.
void module_file_hold_mounts(HeldMounts *held, uint32_t pid) {
    (void)held, (void)pid;
}

void module_file_release_mounts(HeldMounts *held) {
    (void)held;
}

void module_file_clean_path(char *path) {
    wide_simplify_path(path);
}

static bool try_file(SymbolSource *source, const char *path) {
    uint64_t size;
    int descriptor = os_file_open(path, &size);
    if (descriptor < 0)
        return false;
    FILETIME written;
    if (!GetFileTime(handles_of(descriptor), NULL, NULL, &written) ||
        !module_probe_has_build_id(descriptor, source->build_id, source->build_id_size)) {
        os_file_close(descriptor);
        return false;
    }
    source->descriptor = descriptor;
    source->file_size = size;
    source->modified = handles_nanoseconds_since_1970(written);
    return true;
}

// What a 32-bit program knows as System32 is SysWOW64 to us. Returns a new string, or NULL.
static char *redirect(const char *path) {
    wchar_t native[MAX_PATH] = L"", narrow[MAX_PATH] = L"";
    if (!GetSystemDirectoryW(native, MAX_PATH) || !GetSystemWow64DirectoryW(narrow, MAX_PATH))
        return NULL;
    char *from = wide_to_text(native), *to = wide_to_text(narrow);
    size_t length = strlen(from);
    char *redirected = _strnicmp(path, from, length) == 0 && path[length] == '\\'
                           ? memory_format("%s%s", to, path + length)
                           : NULL;
    free(from);
    free(to);
    return redirected;
}

static bool is_narrow(uint32_t pid) {
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    BOOL narrow = FALSE;
    if (process) {
        IsWow64Process(process, &narrow);
        CloseHandle(process);
    }
    return narrow;
}

void module_file_open(uint32_t pid, const WireModule *module, const char *name,
                      SymbolSource *source) {
    (void)name;
    source->descriptor = source->root = -1;
    // The process may be gone, but a build id tells the two files apart as well.
    char *other = module->build_id_size > 0 || is_narrow(pid) ? redirect(source->path) : NULL;
    if (!other || !try_file(source, other))
        try_file(source, source->path);
    free(other);
}

// However it is shared, an open file keeps its folder from being renamed.
bool module_file_pins_mount(int descriptor) {
    return descriptor >= 0;
}
