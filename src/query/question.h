// What can be asked of a tape: which blocks, grouped how, in which order.
#pragma once

#include "query/pattern.h"

#include <stddef.h>
#include <stdint.h>

// A block that the program freed within this many microseconds, inclusive, is short-lived.
enum {
    QUERY_SHORT_LIFETIME = 1000
};

typedef enum {
    QUERY_KEY_PROCESS,
    QUERY_KEY_THREAD,
    QUERY_KEY_MODULE,
    QUERY_KEY_FUNCTION,
    QUERY_KEY_LINE,
    QUERY_KEY_STACK,
    QUERY_KEY_COUNT
} QueryKey;

typedef struct {
    QueryKey items[QUERY_KEY_COUNT]; // each at most once
    size_t count;
} QueryKeys;

typedef enum {
    QUERY_COUNT,        // blocks allocated
    QUERY_SIZE,         // their bytes
    QUERY_IMPACT,       // the change in live bytes, in two's complement
    QUERY_PEAK,         // bytes held at the moment when all selected blocks held the most
    QUERY_LEAKED,       // bytes that the program never freed
    QUERY_LEAKED_COUNT, // and those blocks
    QUERY_SHORT_LIVED,  // blocks
    QUERY_COLUMN_COUNT
} QueryColumn;

// Every column is a sum over blocks, so the figures of groups add up.
typedef struct {
    uint64_t of[QUERY_COLUMN_COUNT];
} QueryFigures;

// Zero selects every block.
typedef struct {
    bool leaked;
    Pattern *stack; // borrowed
} QueryFilter;

// Told, once per chunk, how much of the work is done, from 0 to 1. `report` may be NULL.
typedef struct {
    void (*report)(void *context, double done);
    void *context;
} QueryProgress;

typedef struct {
    QueryFilter filter;
    QueryKeys keys;
    QueryColumn sort;
    bool short_names;      // functions that have one short name (see short_name.h) are one
    size_t timeline_steps; // 0 for no timeline
    QueryProgress progress;
} Query;

// The names that options and JSON use.
const char *query_key_name(QueryKey key);
const char *query_column_name(QueryColumn column);

// Parses a list such as `process,function`. A failure lists the valid names.
bool query_parse_keys(const char *text, QueryKeys *keys, Error *error);
bool query_parse_column(const char *text, QueryColumn *column, Error *error);

bool query_has_key(const QueryKeys *keys, QueryKey key);

static inline void query_figures_add(QueryFigures *sum, const QueryFigures *part) {
    for (size_t column = 0; column < QUERY_COLUMN_COUNT; column++)
        sum->of[column] += part->of[column];
}
