// What stands behind the opaque types of <heaptape/heaptape.h>. The commands look inside, since
// they show more than the public header promises.
#pragma once

#include "query/query.h"

#include <heaptape/heaptape.h>

struct HeaptapeQuery {
    Query query;
};

struct HeaptapeResult {
    QueryResult result;
    Query query;       // shares the original's memory: only its plain members outlive that
    HeaptapeRow *rows; // the total and then each row; made when first asked for
    StringPool texts;  // of keys
};

// A HeaptapeTape is a Tape under its public name.
static inline Tape *handles_tape(HeaptapeTape *tape) {
    return (Tape *)tape;
}

static inline HeaptapeTape *handles_of_tape(Tape *tape) {
    return (HeaptapeTape *)tape;
}

// Where this thread's failures are written, for heaptape_error.
Error *handles_error(void);
