#include "os/os.h"

#include "base/memory.h"
#include "os/windows/wide.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

// The C runtime's own splitting of the command line, for which mingw-w64 has no header.
int __wgetmainargs(int *count, wchar_t ***arguments, wchar_t ***environment, int expand_wildcards,
                   int *new_mode);

char **os_process_start(int *count, char **arguments) {
    for (int descriptor = 0; descriptor <= 2; descriptor++)
        _setmode(descriptor, _O_BINARY);
    // Those of main are in the ANSI code page, and a pattern among them may have been expanded.
    wchar_t **wide, **environment;
    if (__wgetmainargs(count, &wide, &environment, 0, &(int){0}) < 0)
        memory_exhausted();
    arguments = memory_zeroed((size_t)*count + 1, sizeof *arguments);
    for (int index = 0; index < *count; index++)
        arguments[index] = wide_to_text(wide[index]);
    return arguments;
}

uint32_t os_process_id(void) {
    return GetCurrentProcessId();
}
