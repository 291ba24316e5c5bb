// The numbers that catalog_encoder.c and catalog_decoder.c share. They never change meaning.
#pragma once

enum {
    CATALOG_RECORDS,
    CATALOG_FRAMES,
    CATALOG_PARENTS,
    CATALOG_LEAVES
};

typedef enum {
    RECORD_MODULE = 1,      // path, build id, file size, time modified
    RECORD_PROCESS = 2,     // pid, parent + 1, name, command, start
    RECORD_THREAD = 3,      // process, tid, name
    RECORD_THREAD_NAME = 4, // thread, name
    RECORD_PROCESS_END = 5, // process, time
    RECORD_MAPPING = 6,     // process, module, load bias, time
    RECORD_RESIDENT = 7,    // process, time, bytes
    RECORD_WARNING = 8,     // gap, text, tables
    RECORD_MARK = 9,        // label, process, and then as in RECORD_HISTORY
    RECORD_ORIGIN = 10,     // what it was converted from, what it lacks
    RECORD_LANE = 11,       // thread, heap, tag, copies, table; for spans, then the labels
    RECORD_SETTINGS = 12,   // tables, sample interval, extent, cause
    RECORD_HISTORY = 13,    // time, tables; for each, events before and blocks before
    RECORD_LEVEL = 14,      // table, time, live, highest - live, time - highest time, count, bytes
    RECORD_SURVEY = 15,     // process, time, limits, requested, swapped, drift, each part
    RECORD_MACHINE = 16,    // time, total, available, cached, free
    RECORD_CRASH = 17       // thread, stack, time, cause, dump, has address, address
} CatalogRecord;
