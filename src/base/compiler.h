// Hints for the compiler, and the few helpers that every folder needs.
#pragma once

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

// To GCC for Windows, plain `printf` means Microsoft's old formats. clang knows no other name.
#ifdef __clang__
#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))
#else
#define PRINTF_LIKE(format_index, first) __attribute__((format(gnu_printf, format_index, first)))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

// For a variable of the agent's hot path, which is then reached without a table.
#ifdef _WIN32
#define MODULE_LOCAL
#else
#define MODULE_LOCAL __attribute__((visibility("hidden")))
#endif
