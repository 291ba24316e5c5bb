// Copies memory into the core. The process waits meanwhile, so several threads share the work.
#include "record/linux/core/space.h"

#include "os/os.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BUFFER_PAGES = 128, // stays in a core's cache
    PIECE_PAGES = 4096,
    MOST_WORKERS = 4
};

typedef struct {
    const Space *space;
    int descriptor;
    pthread_mutex_t lock; // of the next two
    size_t segment;
    uint64_t taken; // bytes of that segment
    _Atomic int failure;
} Copy;

// Returns false when all is taken.
static bool take_piece(Copy *copy, SpaceSegment *piece) {
    pthread_mutex_lock(&copy->lock);
    bool found = false;
    while (!found && copy->segment < copy->space->segments.count) {
        *piece = copy->space->segments.items[copy->segment];
        piece->start += copy->taken;
        piece->position += copy->taken;
        piece->end = MIN_OF(piece->end, piece->start + (uint64_t)PIECE_PAGES * SPACE_PAGE);
        found = piece->is_stored && piece->start < piece->end;
        copy->taken = found ? copy->taken + piece->end - piece->start : 0;
        copy->segment += !found;
    }
    pthread_mutex_unlock(&copy->lock);
    return found;
}

// The slower way also reads pages that the process has protected. What neither can read is zero.
static void read_pages(const Space *space, uint64_t address, uint8_t *bytes, size_t size) {
    struct iovec here = {bytes, size}, there = {(void *)address, size};
    ssize_t result = process_vm_readv(space->thread, &here, 1, &there, 1, 0);
    for (size_t done = result > 0 ? (size_t)result : 0; done < size; done += SPACE_PAGE)
        if (!space_read(space, address + done, bytes + done, SPACE_PAGE))
            memset(bytes + done, 0, SPACE_PAGE);
}

static bool is_zero(const uint8_t *page) {
    return page[0] == 0 && memcmp(page, page + 1, SPACE_PAGE - 1) == 0;
}

static void write_pages(Copy *copy, const uint8_t *bytes, size_t size, uint64_t position) {
    for (size_t start = 0, end; start < size; start = end + SPACE_PAGE) {
        for (end = start; end < size && !is_zero(bytes + end);)
            end += SPACE_PAGE;
        while (start < end && !copy->failure) {
            ssize_t written =
                pwrite(copy->descriptor, bytes + start, end - start, (off_t)(position + start));
            if (written > 0)
                start += (size_t)written;
            else if (errno != EINTR)
                copy->failure = errno;
        }
    }
}

static void copy_piece(Copy *copy, const SpaceSegment *piece, uint8_t *buffer) {
    size_t count = (piece->end - piece->start) / SPACE_PAGE;
    bool used[PIECE_PAGES];
    memset(used, true, count);
    if (piece->is_sparse)
        space_find_pages(copy->space, piece->start, count, used);
    for (size_t first = 0, end; first < count; first = MAX_OF(end, first + 1)) {
        for (end = first; end < MIN_OF(count, first + BUFFER_PAGES) && used[end];)
            end++;
        if (end == first)
            continue;
        size_t offset = first * SPACE_PAGE, size = (end - first) * SPACE_PAGE;
        read_pages(copy->space, piece->start + offset, buffer, size);
        write_pages(copy, buffer, size, piece->position + offset);
    }
}

static void *work(void *argument) {
    Copy *copy = argument;
    uint8_t *buffer = memory_resize(NULL, BUFFER_PAGES, SPACE_PAGE);
    for (SpaceSegment piece; !copy->failure && take_piece(copy, &piece);)
        copy_piece(copy, &piece, buffer);
    free(buffer);
    return NULL;
}

bool space_copy(const Space *space, int descriptor) {
    Copy copy = {.space = space, .descriptor = descriptor, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_t others[MOST_WORKERS];
    size_t count = 0, wanted = MIN_OF(os_processor_count(), MOST_WORKERS);
    while (count + 1 < wanted && pthread_create(&others[count], NULL, work, &copy) == 0)
        count++;
    work(&copy);
    while (count > 0)
        pthread_join(others[--count], NULL);
    errno = copy.failure;
    return copy.failure == 0;
}
