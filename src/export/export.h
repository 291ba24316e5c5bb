// Writes the blocks that a query selects in another tool's format. Each format has a file here.
//
//     export_prepare ──► export_begin ──► query_run ──► export_finish or export_cancel
#pragma once

#include "export/stream.h"
#include "os/draft.h"
#include "query/query.h"

typedef struct Export Export;

typedef struct {
    const char *name;
    QueryKeys keys;    // that the tally's cells must tell apart
    bool is_flame;     // draws one measure, the query's column, and can be inverted
    bool needs_blocks; // is about memory, and cannot hold spans
    bool needs_file;   // writes to the draft's name, and not to `output`
    StreamPacking (*packing)(const char *path); // NULL: plain
    // Need not check `output` for failure.
    bool (*write)(Export *export, Error *error);
} ExportFormat;

// Set the first group of members, and leave the rest zero.
struct Export {
    const ExportFormat *format;
    const char *source, *path; // of the tape, and of the output
    bool replace, invert;
    Progress progress;

    Tape *tape;
    const TapeCatalog *catalog;
    const Query *query;
    const QueryResult *result;
    OsDraft draft;
    Stream output;
    char note[512]; // what the format could not keep, for the user; may be empty
};

extern const ExportFormat export_heaptrack, export_massif, export_pprof, export_folded, export_svg,
    export_html, export_sqlite;

// Returns NULL, and lists the formats, for an unknown name.
const ExportFormat *export_find_format(const char *name, Error *error);

// Makes a query ready for the format, or says why they do not go together.
bool export_prepare(const Export *export, Query *query, Error *error);
// Checks that the output can be written, before any long work. Nothing has its name yet.
bool export_begin(Export *export, Error *error);
// One of these two follows. `result` answers the prepared query. A failure leaves no trace.
bool export_finish(Export *export, Tape *tape, const Query *query, const QueryResult *result,
                   Error *error);
void export_cancel(Export *export);

// Appends a gzipped profile to `profile`. `result` answers a query that was prepared for
// export_pprof, or is the difference of two such answers.
void export_pprof_to_memory(const Query *query, const QueryResult *result, Buffer *profile);
