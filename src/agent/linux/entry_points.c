#include "agent/linux/entry_points.h"

// clang-format off
#define ALLOCATES(name, size, count) {name, ENTRY_ALLOCATE, size, count, 0}
#define COPIES(name) {name, ENTRY_COPY_STRING, 0, 0, 0}
#define FREES(name) {name, ENTRY_FREE, 0, 0, 1}
#define RESIZES(name, block, size, count) {name, ENTRY_RESIZE, size, count, block}

#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"
#define NEW_FORMS(name) \
    ALLOCATES(name, 1, 0), ALLOCATES(name NOTHROW, 1, 0), \
    ALLOCATES(name ALIGNED, 1, 0), ALLOCATES(name ALIGNED NOTHROW, 1, 0)
#define DELETE_FORMS(name) \
    FREES(name), FREES(name "m"), FREES(name NOTHROW), \
    FREES(name ALIGNED), FREES(name "m" ALIGNED), FREES(name ALIGNED NOTHROW)

#define MALLOC_FAMILY(prefix) \
    ALLOCATES(prefix "malloc", 1, 0), ALLOCATES(prefix "calloc", 2, 1), \
    ALLOCATES(prefix "valloc", 1, 0), ALLOCATES(prefix "memalign", 2, 0), \
    ALLOCATES(prefix "aligned_alloc", 2, 0), RESIZES(prefix "realloc", 1, 2, 0), \
    FREES(prefix "free"), FREES(prefix "cfree"), FREES(prefix "free_sized"), \
    FREES(prefix "free_aligned_sized"), \
    {prefix "reallocf", ENTRY_RESIZE_OR_FREE, 2, 0, 1}, \
    {prefix "pvalloc", ENTRY_ALLOCATE_PAGES, 1, 0, 0}, \
    {prefix "posix_memalign", ENTRY_ALLOCATE_THROUGH, 3, 0, 0}

#define JEMALLOC_OWN(prefix) \
    ALLOCATES(prefix "mallocx", 1, 0), FREES(prefix "dallocx"), FREES(prefix "sdallocx"), \
    {prefix "rallocx", ENTRY_RESIZE_OR_KEEP, 2, 0, 1}, \
    {prefix "xallocx", ENTRY_RESIZE_IN_PLACE, 2, 0, 1}

#define TCMALLOC_NEW(new, delete) \
    ALLOCATES(new, 1, 0), ALLOCATES(new "_nothrow", 1, 0), \
    ALLOCATES(new "_aligned", 1, 0), ALLOCATES(new "_aligned_nothrow", 1, 0), \
    FREES(delete), FREES(delete "_nothrow"), FREES(delete "_sized"), \
    FREES(delete "_aligned"), FREES(delete "_aligned_nothrow"), FREES(delete "_sized_aligned")

// Most of mimalloc's functions have a twin that takes a heap first.
#define MI_ALLOCATES(name, size, count) \
    ALLOCATES("mi_" name, size, count), \
    ALLOCATES("mi_heap_" name, (size) + 1, (count) ? (count) + 1 : 0)
#define MI_RESIZES(name, size, count) \
    RESIZES("mi_" name, 1, size, count), \
    RESIZES("mi_heap_" name, 2, (size) + 1, (count) ? (count) + 1 : 0)
#define MI_ALIGNED(form, name, size, count) \
    form(name "_aligned", size, count), form(name "_aligned_at", size, count)

const size_t entry_point_new_count = 8;

const EntryPoint entry_points[] = {
    NEW_FORMS("_Znwm"), NEW_FORMS("_Znam"), DELETE_FORMS("_ZdlPv"), DELETE_FORMS("_ZdaPv"),

    MALLOC_FAMILY(""), MALLOC_FAMILY("__libc_"), FREES("vfree"),
    RESIZES("reallocarray", 1, 3, 2),

    JEMALLOC_OWN(""), JEMALLOC_OWN("je_"), MALLOC_FAMILY("je_"),
    JEMALLOC_OWN("_rjem_"), MALLOC_FAMILY("_rjem_"),

    MALLOC_FAMILY("tc_"), ALLOCATES("tc_malloc_skip_new_handler", 1, 0),
    TCMALLOC_NEW("tc_new", "tc_delete"), TCMALLOC_NEW("tc_newarray", "tc_deletearray"),

    MALLOC_FAMILY("mi_"),
    ALLOCATES("mi_heap_malloc", 2, 0), ALLOCATES("mi_heap_calloc", 3, 2),
    RESIZES("mi_heap_realloc", 2, 3, 0), {"mi_heap_reallocf", ENTRY_RESIZE_OR_FREE, 3, 0, 2},
    MI_ALLOCATES("zalloc", 1, 0), MI_ALLOCATES("mallocn", 2, 1),
    MI_ALLOCATES("malloc_small", 1, 0), MI_ALLOCATES("zalloc_small", 1, 0),
    MI_RESIZES("reallocn", 3, 2), MI_RESIZES("rezalloc", 2, 0), MI_RESIZES("recalloc", 3, 2),
    MI_ALIGNED(MI_ALLOCATES, "malloc", 1, 0), MI_ALIGNED(MI_ALLOCATES, "zalloc", 1, 0),
    MI_ALIGNED(MI_ALLOCATES, "calloc", 2, 1), MI_ALIGNED(MI_RESIZES, "realloc", 2, 0),
    MI_ALIGNED(MI_RESIZES, "rezalloc", 2, 0), MI_ALIGNED(MI_RESIZES, "recalloc", 3, 2),
    RESIZES("mi_reallocarray", 1, 3, 2), RESIZES("mi_aligned_recalloc", 1, 3, 2),
    RESIZES("mi_aligned_offset_recalloc", 1, 3, 2),
    {"mi_expand", ENTRY_RESIZE_OR_KEEP, 2, 0, 1},
    COPIES("mi_strdup"), COPIES("mi_strndup"), COPIES("mi_heap_strdup"), COPIES("mi_heap_strndup"),
    ALLOCATES("mi_new", 1, 0), ALLOCATES("mi_new_nothrow", 1, 0), ALLOCATES("mi_new_n", 2, 1),
    ALLOCATES("mi_new_aligned", 1, 0), ALLOCATES("mi_new_aligned_nothrow", 1, 0),
    ALLOCATES("mi_heap_alloc_new", 2, 0), ALLOCATES("mi_heap_alloc_new_n", 3, 2),
    RESIZES("mi_new_realloc", 1, 2, 0), RESIZES("mi_new_reallocn", 1, 3, 2),
    FREES("mi_free_size"), FREES("mi_free_aligned"), FREES("mi_free_size_aligned"),
    {"mi_heap_destroy", ENTRY_DESTROY_HEAP, 0, 0, 1},
    // mimalloc replaces these too, without going through malloc.
    COPIES("strdup"), COPIES("strndup"),
};
// clang-format on

const size_t entry_point_count = COUNT_OF(entry_points);
