// A stack qualifies by the runtime's calls at its inner end, up to the program's first. Those of a
// stripped runtime have names only where they are exported, so the list holds entry points too.
#include "query/runtime_kept.h"

#include "base/text.h"
#include "query/stack_walk.h"
#include "query/windows_kept.h"

#include <string.h>

enum {
    UNJUDGED,
    PROGRAM,
    RUNTIME,
    LOADER,
    RUNTIME_KEEPING
};

static const char *const runtime_modules[] = {
    "libc.so",   "libc-2.",   "ld-linux",  "ld-2.",   "libpthread", "libdl",   "libstdc++.so",
    "libc++.so", "libc++abi", "libgcc_s.", "libnss_", "libresolv",  "libgomp."};

// Each may have a prefix of underscores or GI, and any ending.
// clang-format off
static const char *const keeping_functions[] = {
    // Streams. A stream that is never closed is a leak, but its buffer looks like any other's.
    "IO_file_doallocate", "IO_wfile_doallocate", "IO_doallocbuf", "IO_wdoallocbuf", "fwide",
    "std::ios_base::Init::Init", "std::ios_base::sync_with_stdio",
    // Locales, with the caches that they fill as they are used.
    "setlocale", "nl_find_locale", "bindtextdomain", "bind_textdomain", "textdomain", "dcigettext",
    "dcgettext", "dgettext", "gettext", "gconv_read_conf", "gconv_load_c", "gconv_find_shlib",
    "wcsmbs_load_conv", "btowc", "mbrtowc", "mbsrtowcs", "mbstowcs", "wcrtomb", "wcsrtombs",
    "std::locale::", "std::num_put<", "std::num_get<", "std::__numpunct_cache<",
    // Time zones, and results that the next call overwrites.
    "tzset", "tz_convert", "localtime", "gmtime", "mktime", "ctime", "strftime", "strerror",
    "strsignal", "fcvt", "ttyname", "getlogin", "getmntent",
    // The environment.
    "setenv", "putenv", "add_to_environ",
    // Threads, exit handlers and exceptions.
    "pthread_create", "dl_allocate_tls", "tls_get_addr", "pthread_setspecific", "pthread_atfork",
    "register_atfork", "cxa_atexit", "cxa_thread_atexit", "new_exitfn", "on_exit", "GOMP_parallel",
    "cxa_get_globals", "(anonymous namespace)::pool::pool", "GLOBAL__sub_I_eh_alloc",
    // The loader.
    "dlopen", "dlmopen", "dlsym", "dlerror", "dl_open", "dl_catch_", "dl_find_object",
    "libc_dlopen", "libc_unwind_link_get",
    // Name services.
    "nss_", "getpw", "getgr", "gethostby", "getservby", "getprotoby", "getnetby", "resolv_con",
    "res_init", "res_ninit"};
// clang-format on

static bool keeps(const char *function) {
    function += strspn(function, "_");
    if (strncmp(function, "GI_", 3) == 0)
        function += 2 + strspn(function + 2, "_");
    return text_begins_with_any(function, keeping_functions, COUNT_OF(keeping_functions), strncmp);
}

// What these allocate belongs to an object of the program's, whichever function calls them.
static bool serves_program(const char *function) {
    static const char *const names[] = {"std::basic_string", "std::__cxx11::basic_string",
                                        "std::__1::basic_string"};
    return text_begins_with_any(function, names, COUNT_OF(names), strncmp);
}

// Every thread starts in the module that holds the loader, so only names tell the loader's work.
static uint8_t judge_on_windows(const TapeCatalog *catalog, const TapeFrame *frame,
                                const char *path) {
    bool runtime = windows_kept_is_runtime_module(path);
    for (uint32_t index = 0; index < frame->symbol_count; index++) {
        const TapeSymbol *symbol = &catalog->symbols.items[frame->first_symbol + index];
        const char *function = symbol->function ? symbol->function : "";
        // libstdc++'s pool for exceptions, under either of its names.
        if (strstr(function, "_sub_I_eh_alloc") ||
            strstr(function, "_sub_I__ZN9__gnu_cxx9__freeres"))
            return RUNTIME_KEEPING;
        if (serves_program(function) || !(runtime || windows_kept_is_linked_runtime(symbol)))
            return PROGRAM;
        if (windows_kept_by(function))
            return RUNTIME_KEEPING;
    }
    return runtime || frame->symbol_count > 0 ? RUNTIME : PROGRAM;
}

static uint8_t judge(const TapeCatalog *catalog, const TapeFrame *frame) {
    const char *path = frame->module == TAPE_NONE ? "" : catalog->modules.items[frame->module].path;
    if (*path != '/' && strchr(path, '\\'))
        return judge_on_windows(catalog, frame, path);
    const char *module = text_base_name(path);
    bool runtime =
        text_begins_with_any(module, runtime_modules, COUNT_OF(runtime_modules), strncmp);
    for (uint32_t index = 0; index < frame->symbol_count; index++) {
        const char *function = catalog->symbols.items[frame->first_symbol + index].function;
        if (function && serves_program(function))
            return PROGRAM;
        // The pool for exceptions is known in a runtime that is linked statically, too.
        if (function && (runtime ? keeps(function) : strstr(function, "_sub_I_eh_alloc") != NULL))
            return RUNTIME_KEEPING;
    }
    return !runtime ? PROGRAM : strncmp(module, "ld-", 3) == 0 ? LOADER : RUNTIME;
}

void runtime_kept_init(RuntimeKept *kept, const TapeCatalog *catalog) {
    *kept = (RuntimeKept){catalog, memory_zeroed(catalog->frames.count, 1)};
}

void runtime_kept_free(RuntimeKept *kept) {
    free(kept->frames);
}

bool runtime_kept_has(RuntimeKept *kept, uint32_t stack) {
    const TapeCatalog *catalog = kept->catalog;
    bool loading = false;
    for (; stack_has_call(catalog, (StackPosition){stack, 0});
         stack = catalog->stacks.items[stack].parent) {
        uint8_t *verdict = &kept->frames[catalog->stacks.items[stack].frame];
        if (*verdict == UNJUDGED)
            *verdict = judge(catalog, stack_frame(catalog, stack));
        if (*verdict == PROGRAM || *verdict == RUNTIME_KEEPING)
            return *verdict == RUNTIME_KEEPING;
        loading |= *verdict == LOADER;
    }
    // None of the program's code is on it. Under the loader that is the runtime starting up, and
    // elsewhere a thread's function that has ended in a tail call.
    return loading;
}
