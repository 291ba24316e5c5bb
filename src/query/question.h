// What can be asked of a tape: which blocks, grouped how, in which order. What this folder says of
// blocks holds for spans too, unless it names them apart.
#pragma once

#include "base/memory.h"
#include "base/progress.h"
#include "query/pattern.h"
#include "query/suppressions.h"
#include "tape/span.h"

#include <stddef.h>
#include <stdint.h>

typedef enum {
    QUERY_KEY_TYPE,
    QUERY_KEY_PROCESS,
    QUERY_KEY_THREAD,
    QUERY_KEY_HEAP,
    QUERY_KEY_TAG,
    QUERY_KEY_REASON,
    QUERY_KEY_LOCK,
    QUERY_KEY_WAKER,
    QUERY_KEY_CALL,
    QUERY_KEY_FILE,
    QUERY_KEY_PEER,
    QUERY_KEY_DEVICE,
    QUERY_KEY_EVENT,
    QUERY_KEY_MODULE,
    QUERY_KEY_FUNCTION,
    QUERY_KEY_LINE,
    QUERY_KEY_STACK,
    QUERY_KEY_SIZE,
    QUERY_KEY_LIFETIME,
    QUERY_KEY_WAKER_STACK,
    QUERY_KEY_ON_CPU, // the time for which a thread had run before it waited
    QUERY_KEY_COUNT,
    // These are texts that a lane has.
    QUERY_FIRST_LABEL = QUERY_KEY_HEAP,
    QUERY_LAST_LABEL = QUERY_KEY_EVENT
} QueryKey;

typedef struct {
    QueryKey items[QUERY_KEY_COUNT]; // each at most once
    size_t count;
} QueryKeys;

// Whether a block was Allocated, and Freed, Inside or Outside the window.
typedef enum {
    QUERY_AOFO,
    QUERY_AIFO,
    QUERY_AOFI,
    QUERY_AIFI,
    QUERY_TYPE_COUNT,
    QUERY_ALLOCATED_INSIDE = QUERY_AIFO, // the bits of the four
    QUERY_FREED_INSIDE = QUERY_AOFI
} QueryType;

typedef enum {
    QUERY_COUNT,        // blocks
    QUERY_SIZE,         // their bytes
    QUERY_IMPACT,       // the change in live bytes over the window, in two's complement
    QUERY_PEAK,         // bytes held at the moment when all selected blocks held the most
    QUERY_LEAKED,       // bytes that the program never freed
    QUERY_LEAKED_COUNT, // and those blocks
    QUERY_SHORT_LIVED,  // blocks freed within TAPE_BRIEF_LIFETIME
    QUERY_GROWTH,       // bytes a second, where live bytes keep rising: see growth.h
    QUERY_RUNTIME,      // of the leaked bytes, those that a runtime keeps: see runtime_kept.h
    QUERY_RUNTIME_COUNT,
    QUERY_LATENCY, // nanoseconds that calls took
    QUERY_COLUMN_COUNT
} QueryColumn;

// The figures of groups add up.
typedef struct {
    uint64_t of[QUERY_COLUMN_COUNT];
} QueryFigures;

// Inclusive. Zero is no limit.
typedef struct {
    bool given;
    uint64_t least, most;
} QueryRange;

// A block must pass each part. Zero selects every block.
typedef struct {
    TapeTable table;
    char *from, *to, *at; // moments: see moment.h
    unsigned types;       // bit 1 << QueryType for each that is wanted
    bool leaked;
    Pattern *stack;
    Pattern *focus; // as `stack`, but sees only functions
    QueryRange size, lifetime;
    char *process, *thread;             // ids or names, with commas between them
    char *labels[QUERY_LAST_LABEL + 1]; // by QueryKey: names, in the same way
    bool owners_may_be_absent; // one that the tape lacks then selects nothing, and is no error
    Suppressions suppressions;
} QueryFilter;

// How single blocks are ordered, besides by a column.
typedef enum {
    QUERY_BY_COLUMN,
    QUERY_BY_LIFETIME, // longest first
    QUERY_BY_TIME      // oldest first
} QueryOrder;

typedef ARRAY_OF(Pattern *) Patterns;

// An option as it was given. A switch has no value.
typedef struct {
    const char *option;
    char *value;
} QuerySetting;

// Start with query_init. A query owns all that it points to.
typedef struct {
    QueryFilter filter;
    QueryKeys keys;
    QueryColumn sort;
    QueryOrder order;
    Patterns wrappers;      // functions that allocate for their callers, besides the known ones
    bool short_names;       // functions that have one short name (see short_name.h) are one
    bool runtime_apart;     // what a runtime keeps is taken out of the columns of leaks
    bool skip_growth;       // leaves that column zero, which saves decoding a few chunks
    bool ignores_stacks;    // all cells get stack 0, so growth and what runtimes keep stay unknown
    bool accepts_survivors; // may group by type though the tape lacks the freed blocks
    bool wants_totals_only; // of the recording, so a tape that has lost its blocks will do
    // If not NULL, the tape's sites under these wrappers. They must outlast the result.
    const struct Sites *known_sites;
    size_t timeline_steps; // 0 for no timeline
    Progress progress;
    ARRAY_OF(QuerySetting) settings; // all that query_set has taken
} Query;

void query_init(Query *query);
void query_free(Query *query);

// Sets an option by its name on the command line, without the dashes. `value` is NULL for a switch.
// A failure names the mistake and lists what is valid.
bool query_set(Query *query, const char *option, const char *value, Error *error);

// The names that options and JSON use.
const char *query_key_name(QueryKey key);
const char *query_column_name(QueryColumn column);
const char *query_type_name(QueryType type);

// Returns the index of `text` among the names, ignoring case, or else -1 and a message.
int query_find_name(const char *const *names, int count, const char *text, size_t length,
                    const char *kind, Error *error);
bool query_parse_key(const char *text, size_t length, QueryKey *key, Error *error);
bool query_parse_column(const char *text, QueryColumn *column, Error *error);
bool query_parse_type(const char *text, size_t length, QueryType *type, Error *error);

bool query_has_key(const QueryKeys *keys, QueryKey key);

// Whether all blocks of a lane have one value of the key.
static inline bool query_key_is_of_lane(QueryKey key) {
    return (key >= QUERY_KEY_PROCESS && key <= QUERY_LAST_LABEL) || key == QUERY_KEY_WAKER_STACK;
}

// Whether the key's values are classes: see query_class_of.
static inline bool query_key_is_range(QueryKey key) {
    return key == QUERY_KEY_SIZE || key == QUERY_KEY_LIFETIME || key == QUERY_KEY_ON_CPU;
}

static inline void query_figures_add(QueryFigures *sum, const QueryFigures *part) {
    for (size_t column = 0; column < QUERY_COLUMN_COUNT; column++)
        sum->of[column] += part->of[column];
}

// Of a figure in two's complement.
static inline uint64_t query_magnitude(uint64_t figure) {
    return (int64_t)figure < 0 ? 0 - figure : figure;
}

static inline bool query_range_holds(const QueryRange *range, uint64_t value) {
    return !range->given || (value >= range->least && value <= range->most);
}

// Sizes and lifetimes are grouped by powers of two: class N holds [2^(N-1), 2^N), and class 0 zero.
static inline unsigned query_class_of(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline uint64_t query_class_start(unsigned number) {
    return number > 64 ? UINT64_MAX : number ? UINT64_C(1) << (number - 1) : 0;
}
