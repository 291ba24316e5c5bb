// An input is a heaptrack or winheaptrack file, plain or compressed.
#include "fuzz.h"

#include "import/import.h"
#include "query/query.h"

#include <string.h>

void fuzz_one(const uint8_t *bytes, size_t size) {
    if (size > 4 && memcmp(bytes + 1, "TAPE", 4) == 0)
        return;
    fuzz_offer("input", bytes, size);
    Error error;
    Tape *tape = import_open("input", NULL, &error);
    if (!tape)
        return;
    Query query = {.keys = {{QUERY_KEY_FUNCTION, QUERY_KEY_STACK}, 2}, .short_names = true};
    QueryResult result;
    if (query_run(tape, &query, &result, &error))
        query_result_free(&result);
    // Whatever the file holds, the tape that is made of it is sound.
    FUZZ_REQUIRE(!tape_catalog(tape)->ends_early);
    tape_close(tape);
}
