#include "query/wrappers.h"

#include "base/memory.h"
#include "base/text.h"
#include "query/short_name.h"
#include "tape/catalog.h"

#include <string.h>

// Each list holds entries that a | ends. A * at an entry's start or end stands for any text.
// Functions are compared in the form that short_name gives them.

static const char allocators[] =
    // C, C++ and Rust
    "malloc|calloc|realloc|reallocarray|memalign|posix_memalign|aligned_alloc|valloc|pvalloc|"
    "strdup|strndup|wcsdup|__strdup|__strndup|asprintf|vasprintf|operator new*|"
    "heaptape_alloc|heaptape_tell_|"
    "__rust_alloc*|__rust_realloc|__rdl_*|__rg_*|__rustc::*|_obstack_*|"
    // Microsoft's C runtime, linked statically, and mingw's
    "_malloc_*|_calloc_*|_realloc_*|_recalloc*|_expand*|_heap_alloc*|heap_alloc_dbg*|_nh_malloc*|"
    "realloc_dbg*|_aligned_malloc*|_aligned_re*|_aligned_offset_*|_strdup*|_wcsdup*|_mbsdup|"
    "_malloca|__mingw_aligned_*|__mingw_asprintf|__mingw_vasprintf|"
    // Windows, ATL and MFC
    "HeapAlloc|HeapReAlloc|LocalAlloc|LocalReAlloc|GlobalAlloc|GlobalReAlloc|VirtualAlloc*|"
    "CoTaskMemAlloc|CoTaskMemRealloc|SysAllocString*|SysReAllocString*|_com_util::*|"
    "ATL::CWin32Heap::*|ATL::CCRTAllocator::*|ATL::CAtlStringMgr::*|CAfxStringMgr::*|"
    // gnulib, libiberty and their many imitations
    "xmalloc*|xcalloc|xrealloc*|xzalloc|xnmalloc|xnrealloc|x2realloc|x2nrealloc|xpalloc|ximalloc|"
    "xstrdup|xstrndup|xmemdup*|xasprintf|xvasprintf|"
    // jemalloc, tcmalloc and mimalloc
    "je_*|_rjem_*|tc_malloc*|tc_new*|tcmalloc::*|mi_malloc*|mi_new*|mi_heap_*|_mi_*|"
    // Python
    "PyMem_*|_PyMem_*|PyObject_Malloc|PyObject_Calloc|PyObject_Realloc|_PyObject_Malloc|"
    "_PyObject_Calloc|_PyObject_Realloc|_PyObject_New*|_PyObject_GC_New*|_PyObject_GC_Resize|"
    "_PyObject_GC_Malloc|_PyObject_GC_Alloc|gc_alloc|PyType_GenericAlloc|_PyType_AllocNoTrack|"
    // SQLite
    "sqlite3_malloc*|sqlite3_realloc*|sqlite3Malloc*|sqlite3Realloc|sqlite3MemMalloc|"
    "winMemMalloc|winMemRealloc|sqlite3MemRealloc|sqlite3DbMalloc*|sqlite3DbRealloc*|"
    "sqlite3DbStrDup|sqlite3DbStrNDup|"
    "dbMallocRawFinish|dbReallocFinish|mallocWithAlarm|"
    // GLib
    "g_malloc*|g_realloc*|g_try_malloc*|g_try_realloc*|g_slice_*|g_strdup*|g_strndup|g_memdup*|"
    // LLVM
    "llvm::safe_malloc|llvm::safe_calloc|llvm::safe_realloc|llvm::allocate_buffer|"
    "llvm::MallocAllocator::*|llvm::BumpPtrAllocatorImpl<*|llvm::AllocatorBase<*|"
    "llvm::User::operator new|llvm::MDNode::operator new|"
    // Redis, OpenSSL, FFmpeg, Perl, Ruby, Lua, PostgreSQL and nginx
    "zmalloc*|zcalloc*|zrealloc*|ztrymalloc*|ztrycalloc*|ztryrealloc*|zstrdup|"
    "CRYPTO_malloc|CRYPTO_zalloc|CRYPTO_realloc|CRYPTO_clear_realloc|CRYPTO_strdup|CRYPTO_strndup|"
    "av_malloc*|av_calloc|av_realloc*|av_strdup|Perl_safesys*|Perl_savepv*|ruby_xmalloc*|"
    "ruby_xcalloc|ruby_xrealloc*|objspace_xmalloc*|luaM_*|palloc*|repalloc*|pstrdup|"
    "MemoryContextAlloc*|AllocSetAlloc*|ngx_alloc|ngx_calloc|ngx_palloc*|ngx_pcalloc|ngx_pnalloc|";

static const char libraries[] =
    "_start|std::*|__gnu_cxx::*|__cxa_*|alloc::*|core::*|hashbrown::*|smallvec::*|indexmap::*|"
    "stdext::*|__std_*|ATL::CSimpleStringT<*|ATL::CStringT<*|ATL::CAtlArray<*|ATL::CAtlPlex::*|"
    "_bstr_t::*|mainCRTStartup|wmainCRTStartup|WinMainCRTStartup|wWinMainCRTStartup|"
    "__tmainCRTStartup|__scrt_*|invoke_main|__acrt_*|__vcrt_*|__crt_*|_initterm*|__emutls_*|"
    "__do_global_ctors|__dyn_tls_init|__mingw_TLScallback|_GLOBAL__sub_I__ZN9__gnu_cxx*|"
    "boost::container::*|boost::unordered::*|absl::container_internal::*|"
    "llvm::SmallVector*|llvm::SmallPtrSet*|llvm::DenseMap*|llvm::SmallDenseMap<*|llvm::StringMap*|"
    "llvm::detail::DenseSetImpl<*|llvm::FoldingSet*|llvm::SetVector<*|llvm::MapVector<*|"
    "QArrayData*|QListData::*|QHashData::*|QHashPrivate::*|QList<*|QVector<*|QHash<*|QMap<*|"
    "QString::*|QByteArray::*|g_array_*|g_ptr_array_*|g_string_*|"
    "sdsnew*|_sdsnewlen|sdsdup|sdsempty|sdscat*|sdsMakeRoomFor*|_sdsMakeRoomFor|";

static const char library_modules[] =
    "libc.so*|libc-2.*|ld-linux*|ld-2.*|ld-musl*|libpthread*|libdl.so*|libdl-2.*|libgcc_s*|"
    "libstdc++*|libc++*|libjemalloc*|libtcmalloc*|libmimalloc*|"
    "ntdll.dll|kernel32.dll|kernelbase.dll|ucrtbase*|msvcrt.dll|msvcr7*|msvcr8*|msvcr9*|msvcr1*|"
    "msvcp*|vcruntime1*|concrt1*|libwinpthread*|combase.dll|ole32.dll|oleaut32.dll|mimalloc*|"
    "jemalloc*|wow64*|ws2_32.dll|mswsock.dll|libheaptape-agent.so|" TAPE_VDSO_MODULE
    "|" TAPE_KERNEL_MODULE "|";

// In lower case, and with forward slashes.
static const char system_folders[] =
    "*:/windows/system32/*|*:/windows/syswow64/*|*:/windows/winsxs/*|";
static const char library_files[] =
    "*/include/c++/*|/rustc/*|/rust/deps/*|*library/alloc/src/*|*library/core/src/*|"
    "*library/std/src/*|*/vc/tools/msvc/*|*/vc/include/*|*/vctools/crt/*|*minkernel/crts/*|"
    "*/include/10.0.*|*/mingw-w64-crt/*|";

// Words of a name, in lower case.
static const char allocating_words[] = "*malloc*|*calloc*|*realloc*|*memalign|*strdup|*strndup|"
                                       "*memdup|*asprintf|";
static const char allocating_last_words[] = "*alloc|allocate|";
static const char qualifying_words[] = "zero|zeroed|aligned|raw|array|bytes|mem|memory|impl|"
                                       "internal|slow|or|die|fail|checked|n|";
static const char allocator_class_words[] = "allocator|arena|zone|";
static const char container_class_words[] = "vec|vector|array|list|deque|queue|map|set|table|"
                                            "*hashmap|*hashtable|string|buffer|pool|";

// Text that need not end with a NUL.
typedef struct {
    const char *start;
    size_t length;
} Text;

static Text whole(const char *text) {
    return (Text){text, strlen(text)};
}

static bool entry_matches(Text entry, Text text) {
    bool open_start = entry.start[0] == '*', open_end = entry.start[entry.length - 1] == '*';
    size_t length = entry.length - open_start - open_end;
    if (length > text.length)
        return false;
    size_t first = open_end ? 0 : text.length - length,
           last = open_start ? text.length - length : 0;
    for (size_t at = first; at <= last; at++)
        if (memcmp(text.start + at, entry.start + open_start, length) == 0)
            return true;
    return false;
}

static bool listed(const char *list, Text text) {
    if (text.length == 0)
        return false;
    for (const char *end; (end = strchr(list, '|')) != NULL; list = end + 1)
        if ((*list == '*' || *list == *text.start) &&
            entry_matches((Text){list, (size_t)(end - list)}, text))
            return true;
    return false;
}

static bool is_upper(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

static bool is_lower(char letter) {
    return letter >= 'a' && letter <= 'z';
}

static char to_lower(char letter) {
    return is_upper(letter) ? (char)(letter - 'A' + 'a') : letter;
}

typedef struct {
    char letters[32];
    size_t length;
} Word;

// Takes the last word off a name in snake case or camel case. Returns false if none is left.
static bool take_last_word(Text *name, Word *word) {
    size_t end = name->length;
    while (end > 0 && !is_lower(to_lower(name->start[end - 1])))
        end--;
    size_t start = end;
    while (start > 0 && is_lower(name->start[start - 1]))
        start--;
    if (start < end)
        start -= start > 0 && is_upper(name->start[start - 1]);
    else
        while (start > 0 && is_upper(name->start[start - 1]))
            start--;
    name->length = start;
    word->length = MIN_OF(end - start, sizeof word->letters);
    for (size_t index = 0; index < word->length; index++)
        word->letters[index] = to_lower(name->start[start + index]);
    return word->length > 0;
}

static bool word_listed(const char *list, const Word *word) {
    return listed(list, (Text){word->letters, word->length});
}

// `pool_alloc_zeroed` and `checkedMalloc` sound like allocators; `alloc_node` makes a thing.
static bool sounds_like_allocator(Text name) {
    bool last = true;
    for (Word word; take_last_word(&name, &word);) {
        if (word_listed(allocating_words, &word) ||
            (last && word_listed(allocating_last_words, &word)))
            return true;
        last = last && word_listed(qualifying_words, &word);
    }
    return false;
}

// Only a template counts as a container: `SymbolTable` is somebody's own work.
static bool sounds_like_utility_class(Text name) {
    bool is_template = name.length > 0 && name.start[name.length - 1] == '>';
    Word word;
    while (take_last_word(&name, &word) && word_listed("base|impl|", &word))
        continue;
    return word_listed(allocator_class_words, &word) ||
           (is_template && word_listed(container_class_words, &word));
}

// Takes the part after the last `::` off a qualified name.
static Text take_last_part(Text *name) {
    size_t start = name->length;
    while (start > 0 && name->start[start - 1] != ':')
        start--;
    Text part = {name->start + start, name->length - start};
    name->length = start >= 2 ? start - 2 : 0;
    return part;
}

static Role role_of_short_name(Text name) {
    if (listed(allocators, name))
        return ROLE_ALLOCATOR;
    if (listed(libraries, name))
        return ROLE_LIBRARY;
    Text function = take_last_part(&name);
    if (listed("operator new*|", function))
        return ROLE_ALLOCATOR;
    bool suspect =
        sounds_like_allocator(function) || sounds_like_utility_class(take_last_part(&name));
    return suspect ? ROLE_SUSPECT : ROLE_OWN;
}

Role wrappers_function_role(const char *function) {
    char *name = short_name(function);
    name[strcspn(name, ".@")] = '\0'; // xmalloc.part.0, strdup@GLIBC_2.2.5
    Role role = role_of_short_name(whole(name));
    free(name);
    return role;
}

// Windows minds neither letter case nor the kind of slash.
static bool path_listed(const char *list, const char *path) {
    char *plain = memory_copy_text(path);
    for (char *letter = plain; *letter; letter++)
        *letter = *letter == '\\' ? '/' : to_lower(*letter);
    bool found = listed(list, whole(plain));
    free(plain);
    return found;
}

bool wrappers_is_library_file(const char *path) {
    return path_listed(library_files, path);
}

bool wrappers_is_library_module(const char *path) {
    return path_listed(library_modules, text_base_name(path)) ||
           (path_listed(system_folders, path) && path_listed("*.dll|", path));
}
