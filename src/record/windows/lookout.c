#include "record/windows/lookout.h"

#include "os/os.h"
#include "os/windows/wide.h"

#include <windows.h>

#include <tlhelp32.h>

enum {
    SHORTEST_INTERVAL = 20000, // microseconds
    INTERVAL_PER_COST = 20
};

static int stem_length(const wchar_t *name) {
    size_t length = wcslen(name), suffix = wcslen(L".exe");
    return (int)(length > suffix && _wcsicmp(name + length - suffix, L".exe") == 0 ? length - suffix
                                                                                   : length);
}

static bool is_wanted(const RecordOptions *options, const wchar_t *name) {
    bool wanted = false;
    for (size_t index = 0; !wanted && index < options->name_count; index++) {
        wchar_t *path = wide_from_text(options->names[index]);
        const wchar_t *base = path;
        while (wcspbrk(base, L"\\/"))
            base = wcspbrk(base, L"\\/") + 1;
        wanted = CompareStringOrdinal(base, stem_length(base), name, stem_length(name), TRUE) ==
                 CSTR_EQUAL;
        free(path);
    }
    return wanted;
}

void lookout_look(Lookout *lookout) {
    uint64_t start = os_monotonic_time();
    lookout->found.count = 0;
    HANDLE list = start >= lookout->next_time ? CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)
                                              : INVALID_HANDLE_VALUE;
    if (list == INVALID_HANDLE_VALUE)
        return;
    Map seen = {0};
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    for (BOOL more = Process32FirstW(list, &entry); more; more = Process32NextW(list, &entry)) {
        if (entry.th32ProcessID == GetCurrentProcessId() ||
            !is_wanted(lookout->options, entry.szExeFile))
            continue;
        map_set(&seen, entry.th32ProcessID, 1);
        if (!map_get(&lookout->seen, entry.th32ProcessID))
            ARRAY_PUSH(lookout->found, entry.th32ProcessID);
    }
    CloseHandle(list);
    map_free(&lookout->seen);
    lookout->seen = seen;
    uint64_t cost = os_monotonic_time() - start;
    lookout->next_time = start + MAX_OF(SHORTEST_INTERVAL, cost * INTERVAL_PER_COST);
}

void lookout_free(Lookout *lookout) {
    map_free(&lookout->seen);
    free(lookout->found.items);
}
