/* Lets a program tell heaptape what it is doing. It needs no library: copy this file, or include
 * it. While nothing records, a call costs one load and one predictable branch. It works in C and
 * C++, on any thread, in a signal handler, and in a stripped program.
 *
 * With HEAPTAPE_DISABLE defined, or on a system that heaptape does not support, calls do nothing.
 */
#ifndef HEAPTAPE_ANNOTATE_H
#define HEAPTAPE_ANNOTATE_H

#include <stddef.h>

/* Names that end in an underscore are private. Programs that were built with them keep working. */

#define HEAPTAPE_MARK_ 1U
#define HEAPTAPE_TAG_PUSH_ 2U
#define HEAPTAPE_TAG_POP_ 3U
#define HEAPTAPE_ALLOC_ 4U
#define HEAPTAPE_FREE_ 5U
#define HEAPTAPE_RESET_ 6U

#if defined(__GNUC__) && defined(__linux__) && defined(__x86_64__) && defined(__LP64__) &&         \
    !defined(HEAPTAPE_DISABLE)

/* Each executable and library has one such pointer. heaptape finds it through an ELF note, which
 * holds its distance, and sets it. */
#ifdef __cplusplus
extern "C" {
#endif
extern void (*volatile heaptape_hook_)(unsigned, const char *, const void *, size_t)
    __attribute__((visibility("hidden")));
#ifdef __cplusplus
}
#endif

__asm__(".hidden heaptape_hook_\n"
        ".comm heaptape_hook_, 8, 8\n"
        ".pushsection .note.heaptape, \"a\", @note\n"
        ".balign 4\n"
        ".long 9, 8, 1\n"
        ".asciz \"heaptape\"\n"
        ".balign 4\n"
        ".quad heaptape_hook_ - .\n"
        ".popsection\n");

#define HEAPTAPE_INLINE_ static __inline__ __attribute__((always_inline, unused))

HEAPTAPE_INLINE_ void heaptape_tell_(unsigned what, const char *name, const void *block,
                                     size_t size) {
    void (*hook)(unsigned, const char *, const void *, size_t) = heaptape_hook_;
    if (__builtin_expect(!!hook, 0)) {
        hook(what, name, block, size);
        __asm__ __volatile__(""); /* no tail call: the caller must stay on the stack */
    }
}

#elif defined(_WIN32) && !defined(HEAPTAPE_DISABLE) && (defined(__GNUC__) || defined(_MSC_VER))

/* Each source file has one such pointer. heaptape finds them by their section, and sets them. */
#if defined(__GNUC__)
#define HEAPTAPE_INLINE_ static __inline__ __attribute__((always_inline, unused))
#define HEAPTAPE_SECTION_ __attribute__((section(".htape")))
#else
#define HEAPTAPE_INLINE_ static __forceinline
#define HEAPTAPE_SECTION_ __declspec(allocate(".htape"))
#pragma section(".htape", read, write)
#endif

typedef void(__cdecl *HeaptapeHook_)(unsigned, const char *, const void *, size_t);
HEAPTAPE_SECTION_ static volatile HeaptapeHook_ heaptape_hook_ = 0;

HEAPTAPE_INLINE_ void heaptape_tell_(unsigned what, const char *name, const void *block,
                                     size_t size) {
    HeaptapeHook_ hook = heaptape_hook_;
    if (hook) {
        hook(what, name, block, size);
        hook = heaptape_hook_; /* no tail call: the caller must stay on the stack */
        (void)hook;
    }
}

#else

#if defined(__GNUC__)
#define HEAPTAPE_INLINE_ static __inline__ __attribute__((unused))
#elif defined(_MSC_VER)
#define HEAPTAPE_INLINE_ static __inline
#else
#define HEAPTAPE_INLINE_ static inline
#endif

HEAPTAPE_INLINE_ void heaptape_tell_(unsigned what, const char *name, const void *block,
                                     size_t size) {
    (void)what, (void)name, (void)block, (void)size;
}

#endif

/* Every label and name is copied, up to 1,024 bytes. */

/* Names this moment, for --from, --to and --at. A label may be used many times. */
HEAPTAPE_INLINE_ void heaptape_mark(const char *label) {
    heaptape_tell_(HEAPTAPE_MARK_, label, label, 0);
}

/* Gives this thread's allocations a tag, until the matching pop. The innermost tag counts. */
HEAPTAPE_INLINE_ void heaptape_tag_push(const char *tag) {
    heaptape_tell_(HEAPTAPE_TAG_PUSH_, tag, tag, 0);
}

HEAPTAPE_INLINE_ void heaptape_tag_pop(void) {
    heaptape_tell_(HEAPTAPE_TAG_POP_, "", "", 0);
}

/* Records a block of a pool, an arena or any other resource, in the heap of that name. Call it once
 * the block is yours. `block` is only a number, and is never read; NULL is a failed allocation. */
HEAPTAPE_INLINE_ void heaptape_alloc(const char *heap, const void *block, size_t size) {
    heaptape_tell_(HEAPTAPE_ALLOC_, heap, block, size);
}

/* Call it before the block can be given out again. */
HEAPTAPE_INLINE_ void heaptape_free(const char *heap, const void *block) {
    heaptape_tell_(HEAPTAPE_FREE_, heap, block, 0);
}

/* Frees all blocks of the heap. */
HEAPTAPE_INLINE_ void heaptape_reset(const char *heap) {
    heaptape_tell_(HEAPTAPE_RESET_, heap, heap, 0);
}

#endif
