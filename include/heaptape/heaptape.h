/* libheaptape: open a tape, run a query, and walk its rows and stacks.
 * Build with `pkg-config --cflags --libs heaptape`.
 *
 * Options, keys and columns go by the names that `heaptape report` gives them. A function that
 * fails returns NULL or false, and heaptape_error() says why. The library prints nothing, and
 * aborts if memory runs out.
 *
 * One thread at a time may use a query, or a tape together with its results. Names come from the
 * profiled program and may hold any bytes but NUL.
 */
#ifndef HEAPTAPE_HEAPTAPE_H
#define HEAPTAPE_HEAPTAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(_WIN32)
#define HEAPTAPE_API __attribute__((visibility("default")))
#else
#define HEAPTAPE_API
#endif

typedef struct HeaptapeTape HeaptapeTape;
typedef struct HeaptapeQuery HeaptapeQuery;
typedef struct HeaptapeResult HeaptapeResult;
typedef struct HeaptapeRow HeaptapeRow;
typedef struct HeaptapeFrame HeaptapeFrame;

/* Hears, on the calling thread, how far long work has come: from 0 to 1. May be NULL. */
typedef void HeaptapeProgress(void *context, double done);

/* Why this thread's last failed call failed. Valid until its next call of the library. */
HEAPTAPE_API const char *heaptape_error(void);

/* Opens a tape, or a heaptrack or winheaptrack file. One that is cut or damaged opens as far as it
 * is sound. Free its results before closing it. Closing or freeing NULL does nothing. */
HEAPTAPE_API HeaptapeTape *heaptape_open(const char *path, HeaptapeProgress *progress,
                                         void *context);
HEAPTAPE_API void heaptape_close(HeaptapeTape *tape);

/* False if events may be missing. Ask after a query, which may come upon damage. */
HEAPTAPE_API bool heaptape_complete(const HeaptapeTape *tape);
/* Counts from 0, and returns NULL after the last. Valid until the tape is closed. */
HEAPTAPE_API const char *heaptape_warning(const HeaptapeTape *tape, size_t index);

/* A new query selects every block, and sums them in one row. It suits any number of tapes. */
HEAPTAPE_API HeaptapeQuery *heaptape_query_new(void);
/* Sets an option, named without its dashes: ("group-by", "thread,stack"), or ("leaked", NULL).
 * A failure leaves the query as it was. */
HEAPTAPE_API bool heaptape_query_set(HeaptapeQuery *query, const char *option, const char *value);
HEAPTAPE_API void heaptape_query_free(HeaptapeQuery *query);

/* The result needs the tape, but not the query. All that it returns is valid until it is freed. */
HEAPTAPE_API HeaptapeResult *heaptape_run(HeaptapeTape *tape, const HeaptapeQuery *query,
                                          HeaptapeProgress *progress, void *context);
HEAPTAPE_API void heaptape_result_free(HeaptapeResult *result);

/* True if the tape was sampled, so that the figures are scaled to estimate the true ones. */
HEAPTAPE_API bool heaptape_estimated(const HeaptapeResult *result);

/* The sum of all rows. It has figures, but neither keys nor a stack. */
HEAPTAPE_API HeaptapeRow *heaptape_total(HeaptapeResult *result);
/* Counts from 0, largest first, and returns NULL after the last. */
HEAPTAPE_API HeaptapeRow *heaptape_row(HeaptapeResult *result, size_t index);

/* Reads a column, such as "size" or "leaked". Fails for one that the query did not work out. */
HEAPTAPE_API bool heaptape_row_figure(const HeaptapeRow *row, const char *column, int64_t *figure);
/* A key that the query groups by, other than "stack". A process or thread gives its name, and a
 * size or lifetime the lower end of its range, in decimal bytes or microseconds. */
HEAPTAPE_API const char *heaptape_row_key(HeaptapeRow *row, const char *key);
/* The id of the key "process" or "thread". Fails, too, if the tape does not hold it. */
HEAPTAPE_API bool heaptape_row_id(const HeaptapeRow *row, const char *key, uint64_t *id);

/* Walks a row's stack outwards, inlined calls included. Pass NULL for the innermost frame, and a
 * frame for its caller. Returns NULL after the outermost, and at once if "stack" is no key.
 * A row holds one frame at a time: each call overwrites the one before. */
HEAPTAPE_API const HeaptapeFrame *heaptape_row_frame(HeaptapeRow *row, const HeaptapeFrame *callee);

/* These give NULL or 0 for what is unknown. A module is a base name, and the offset lies in it. */
HEAPTAPE_API const char *heaptape_frame_function(const HeaptapeFrame *frame);
HEAPTAPE_API const char *heaptape_frame_file(const HeaptapeFrame *frame);
HEAPTAPE_API uint32_t heaptape_frame_line(const HeaptapeFrame *frame);
HEAPTAPE_API const char *heaptape_frame_module(const HeaptapeFrame *frame);
HEAPTAPE_API uint64_t heaptape_frame_offset(const HeaptapeFrame *frame);

#ifdef __cplusplus
}
#endif

#endif
