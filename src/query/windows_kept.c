// Without their PDBs, the system's DLLs have names only where they are exported, so the lists hold
// entry points too. Each name may have a prefix of underscores, and any ending.
#include "query/windows_kept.h"

#include "base/text.h"

#include <string.h>
#include <strings.h>

// clang-format off
static const char *const runtime_modules[] = {
    "ntdll.dll", "kernel32.dll", "kernelbase.dll", "ucrtbase", "msvcrt.dll", "msvcr7", "msvcr8",
    "msvcr9", "msvcr1", "msvcp", "vcruntime1", "vcomp1", "concrt1", "libstdc++-", "libc++.dll",
    "libgcc_s_", "libwinpthread", "libgomp-"};

static const char *const system_folders[] = {
    ":\\windows\\system32\\", ":\\windows\\syswow64\\", ":\\windows\\winsxs\\"};

// Where Microsoft builds its runtimes, and mingw-w64 its own.
static const char *const runtime_folders[] = {
    "minkernel\\crts\\", "\\vctools\\crt\\", "mingw-w64-crt/"};

// For a runtime that has names but no files. These count only after an underscore.
static const char *const linked_functions[] = {
    "malloc_", "calloc_", "realloc_", "recalloc", "acrt_", "vcrt_", "crt_", "emutls_",
    "w64_mingwthr_", "Balloc_D2A", "tmainCRTStartup", "mingw_TLScallback"};

static const char *const keeping_functions[] = {
    // The loader, with all that the system's DLLs set up when it calls them.
    "Ldr", "LoadLibrary", "ResolveDelayLoaded", "RtlRunOnceExecuteOnce", "InitOnceExecuteOnce",
    // The start of a program.
    "getmainargs", "wgetmainargs", "configure_narrow_argv", "configure_wide_argv",
    "acrt_initialize", "vcrt_initialize", "initialize_narrow_env", "initialize_wide_env",
    "tmainCRTStartup", "get_initial_", "p___argv", "p___wargv", "p__environ", "p__wenviron",
    "scrt_initialize_",
    // Streams. The runtimes keep a closed FILE for the next fopen, so an open one looks the same.
    "acrt_stdio_", "acrt_lowio_", "stdio_common_vf", "getbuf", "flsbuf", "filbuf", "lock",
    "printf", "wprintf", "fprintf", "fwprintf", "vprintf", "vfprintf", "vfwprintf", "puts", "putc",
    "putw", "fput", "fwrite", "fread", "fget", "getc", "getwc", "scanf", "fscanf", "ungetc",
    "fopen", "wfopen", "fsopen", "wfsopen", "fdopen", "wfdopen", "setvbuf", "Balloc_D2A",
    "std::ios_base::Init::Init", "std::ios_base::sync_with_stdio", "std::ios_base::_Init",
    // Locales, time zones and the environment.
    "setlocale", "wsetlocale", "setmbcp", "std::locale::", "std::_Locinfo", "std::_Facet_Register",
    "std::num_put<", "std::num_get<", "std::__numpunct_cache<", "tzset", "localtime", "gmtime",
    "mktime", "ctime", "asctime", "strftime", "wcsftime", "strerror", "wcserror", "getenv",
    "wgetenv", "putenv", "wputenv", "SetEnvironmentVariable", "RtlSetEnvironmentVar",
    "SetCurrentDirectory", "RtlSetCurrentDirectory", "GetTimeZoneInformation", "GetLocaleInfo",
    // Threads, locks, exit handlers and exceptions.
    "acrt_getptd", "vcrt_getptd", "getptd", "errno", "FlsAlloc", "FlsSetValue", "RtlFls",
    "TlsAlloc", "TlsSetValue", "emutls_get_address", "w64_mingwthr_add_key_dtor", "pthread_once",
    "pthread_self", "pthread_key_create", "pthread_setspecific", "onexit", "dllonexit",
    "register_onexit_function", "crt_atexit", "tlregdtor", "cxa_thread_atexit", "cxa_get_globals",
    "mingw_TLScallback", "SetConsoleCtrlHandler", "GOMP_parallel", "vcomp_fork"};
// clang-format on

bool windows_kept_is_runtime_module(const char *path) {
    return text_begins_with_any(text_base_name(path), runtime_modules, COUNT_OF(runtime_modules),
                                strncasecmp) ||
           (*path &&
            text_begins_with_any(path + 1, system_folders, COUNT_OF(system_folders), strncasecmp));
}

bool windows_kept_is_linked_runtime(const TapeSymbol *symbol) {
    for (size_t index = 0; symbol->file && index < COUNT_OF(runtime_folders); index++)
        if (strstr(symbol->file, runtime_folders[index]))
            return true;
    const char *function = symbol->function;
    return function && *function == '_' &&
           text_begins_with_any(function + strspn(function, "_"), linked_functions,
                                COUNT_OF(linked_functions), strncmp);
}

bool windows_kept_by(const char *function) {
    return text_begins_with_any(function + strspn(function, "_"), keeping_functions,
                                COUNT_OF(keeping_functions), strncmp);
}
