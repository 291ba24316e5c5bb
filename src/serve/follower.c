#include "serve/follower.h"

#include "import/import.h"
#include "os/os.h"
#include "record/sums.h"

enum {
    REST_PER_READING = 3,     // a large tape takes at most a quarter of the time
    FIRST_PATIENCE = 3000000, // microseconds for a new recording to write something
    PATIENCE_STEP = 100000
};

// With --live or --ring, the blocks reach the file only at the end. Its recorder has them now.
static void ask_recorder(Follower *follower, uint32_t recorder, ViewTape *tape) {
    Error ignored; // queries on the file say what it lacks
    Sums sums = {0};
    if ((follower->link.pid == recorder || control_find(recorder, &follower->link, &ignored)) &&
        sums_fetch(&follower->link, &sums, &ignored)) {
        tape->file = tape->tape;
        tape->tape = sums.tape;
        tape->has_sums = true;
    }
    follower->due = sums.rest_end;
}

static bool read_tape(Follower *follower, ViewTape *tape, const Progress *progress, Error *error) {
    uint32_t recorder = 0;
    uint64_t size = 0, start = os_monotonic_time();
    *tape = (ViewTape){.path = follower->tape.path};
    tape->grows = os_path_is_claimed(tape->path, &size, &recorder);
    if (tape->grows && follower->tape.tape && !follower->tape.has_sums && size == follower->size)
        return false;
    tape->tape = tape->grows ? tape_open(tape->path, progress, error)
                             : import_open(tape->path, progress, error);
    const TapeCatalog *catalog = tape->tape ? tape_catalog(tape->tape) : NULL;
    tape->grows &= !catalog || catalog->cut_warning;
    if (tape->grows && recorder && (catalog ? catalog->settings.extent != TAPE_WHOLE : size == 0))
        ask_recorder(follower, recorder, tape);
    if (!tape->tape)
        return false;
    follower->size = size;
    uint64_t end = os_monotonic_time();
    follower->due = MAX_OF(follower->due, end + (end - start) * REST_PER_READING);
    return true;
}

bool follower_open(Follower *follower, const char *path, const Progress *progress, Error *error) {
    *follower = (Follower){.tape.path = path};
    uint64_t limit = os_monotonic_time() + FIRST_PATIENCE;
    ViewTape tape;
    while (!read_tape(follower, &tape, progress, error)) {
        if (!tape.grows || os_monotonic_time() > limit)
            return false;
        os_sleep(PATIENCE_STEP);
    }
    follower->tape = tape;
    return true;
}

bool follower_poll(Follower *follower, ViewTape *stale) {
    if (!follower->tape.grows || os_monotonic_time() < follower->due)
        return false;
    ViewTape tape;
    Error ignored;
    *stale = (ViewTape){0};
    if (!read_tape(follower, &tape, NULL, &ignored)) {
        // A file that has gone stays as it was last seen.
        follower->tape.grows = tape.grows;
        return !tape.grows;
    }
    *stale = follower->tape;
    follower->tape = tape;
    return true;
}

void follower_close(ViewTape *tape) {
    tape_close(tape->tape);
    tape_close(tape->file);
}
