#include "record/module_file.h"

#include "os/draft.h"
#include "os/os.h"
#include "os/windows/handles.h"
#include "os/windows/wide.h"
#include "symbols/module_probe.h"

#include <string.h>

enum {
    LARGEST_COPY = 64 << 20,
    COPIED_AT_ONCE = 1 << 20
};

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

// Returns the rest of the path, from its backslash on, or NULL if it lies elsewhere.
static const char *within(const char *path, const wchar_t *folder) {
    char *start = wide_to_text(folder);
    size_t length = strlen(start);
    bool inside = length > 0 && _strnicmp(path, start, length) == 0 && path[length] == '\\';
    free(start);
    return inside ? path + length : NULL;
}

// What a 32-bit program knows as System32 is SysWOW64 to us. Returns a new string, or NULL.
static char *redirect(const char *path) {
    wchar_t native[MAX_PATH] = L"", narrow[MAX_PATH] = L"";
    GetSystemDirectoryW(native, MAX_PATH);
    const char *rest = within(path, native);
    if (!rest || !GetSystemWow64DirectoryW(narrow, MAX_PATH))
        return NULL;
    char *folder = wide_to_text(narrow), *redirected = memory_format("%s%s", folder, rest);
    free(folder);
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

static bool is_of_system(const char *path) {
    wchar_t folder[MAX_PATH] = L"";
    GetSystemWindowsDirectoryW(folder, MAX_PATH);
    const char *rest = within(path, folder);
    return rest && _strnicmp(rest, "\\Temp\\", 6) != 0;
}

// However it is shared, an open file fails those who ask to have it alone, and a program may do so
// the moment that a plugin is unloaded or a child has ended. The program waits for this copy.
static void swap_for_copy(SymbolSource *source) {
    int writer, reader;
    if (source->descriptor < 0 || source->file_size > LARGEST_COPY || is_of_system(source->path) ||
        !os_scratch_open(&writer, &reader))
        return;
    char *bytes = memory_resize(NULL, COPIED_AT_ONCE, 1);
    bool sound = true;
    for (uint64_t done = 0; sound && done < source->file_size; done += COPIED_AT_ONCE) {
        size_t size = (size_t)MIN_OF(source->file_size - done, COPIED_AT_ONCE);
        sound = os_file_read(source->descriptor, done, bytes, size) &&
                os_file_write(writer, bytes, size);
    }
    free(bytes);
    os_file_close(writer);
    os_file_close(sound ? source->descriptor : reader);
    source->descriptor = sound ? reader : source->descriptor;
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
    swap_for_copy(source);
}

// A module that is no longer in use is let go at once, with its PDB.
bool module_file_pins_mount(int descriptor) {
    return descriptor >= 0;
}

bool module_file_needs_wait(const char *path) {
    return !is_of_system(path);
}
