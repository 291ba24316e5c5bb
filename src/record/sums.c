#include "record/sums.h"

#include "os/draft.h"
#include "os/os.h"

#include <errno.h>
#include <string.h>

enum {
    REST_PER_PAUSE = 19, // leaves the collector 95% of its time
    // In microseconds. Each request also flushes the tape, and keeps the saver busy.
    SHORTEST_REST = 50000,
    LONGEST_REST_FOR_SAVER = 1000000
};

bool sums_fetch(const ControlLink *link, Sums *sums, Error *error) {
    uint64_t start = os_monotonic_time(), size = 0;
    *sums = (Sums){.rest_end = start + SHORTEST_REST};
    int writer, reader;
    if (!os_scratch_open(&writer, &reader))
        return error_set(error, "cannot create a file in %s: %s. Set TMPDIR to another folder.",
                         os_scratch_folder(), strerror(errno));
    ControlReply reply = {0};
    bool written = control_ask_through(link, CONTROL_SUMS, writer, &reply, error);
    os_file_close(writer);
    uint64_t end = os_monotonic_time();
    uint64_t rest = MAX_OF(MIN_OF(end - start, LONGEST_REST_FOR_SAVER), SHORTEST_REST);
    sums->rest_end = end + MAX_OF(rest, reply.pause * REST_PER_PAUSE);
    sums->ended = reply.verdict == CONTROL_NOT_MINE;
    if (!written) {
        os_file_close(reader);
        return false;
    }
    os_file_size(reader, &size);
    sums->tape = tape_open_descriptor(reader, size, "the recording's answer", NULL, error);
    return sums->tape != NULL;
}
