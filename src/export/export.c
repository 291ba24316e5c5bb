#include "export/export.h"

#include <errno.h>

static const ExportFormat *const formats[] = {&export_heaptrack, &export_massif, &export_pprof,
                                              &export_folded,    &export_svg,    &export_html,
                                              &export_sqlite};

const ExportFormat *export_find_format(const char *name, Error *error) {
    const char *names[COUNT_OF(formats)];
    for (size_t index = 0; index < COUNT_OF(formats); index++)
        names[index] = formats[index]->name;
    int index =
        query_find_name(names, COUNT_OF(names), name, strlen(name), "format to export", error);
    return index < 0 ? NULL : formats[index];
}

bool export_prepare(const Export *export, Query *query, Error *error) {
    const ExportFormat *format = export->format;
    if (export->invert && !format->is_flame)
        return error_set(error, "--invert is for the formats folded and svg, not for %s.",
                         format->name);
    if (query->sort != QUERY_SIZE && !format->is_flame)
        return error_set(error, "--sort is for the formats folded and svg, not for %s.",
                         format->name);
    if (format->needs_blocks && tape_table_has_spans(query->filter.table))
        return error_set(
            error,
            "the format %s holds only memory. For %ss, choose pprof, folded, svg, html or sqlite.",
            format->name, query_table_noun(query->filter.table));
    query->keys = format->keys;
    query->accepts_survivors = true;
    query->skip_growth = query->sort != QUERY_GROWTH;
    return true;
}

static bool cannot_write(const Export *export, Error *error) {
    if (errno == EEXIST)
        return error_set(error, "%s exists. Add --force to replace it.", export->path);
    if (errno == ESPIPE)
        return error_set(error, "the format %s cannot go to a pipe or a device. Give -o a file.",
                         export->format->name);
    return error_set(error, "cannot write %s: %s.", export->path, strerror(errno));
}

bool export_begin(Export *export, Error *error) {
    unsigned flags = (export->replace ? OS_DRAFT_REPLACE : 0) |
                     (export->format->needs_file ? OS_DRAFT_NAMED : 0);
    return os_draft_begin(&export->draft, export->path, flags) || cannot_write(export, error);
}

bool export_finish(Export *export, Tape *tape, const Query *query, const QueryResult *result,
                   Error *error) {
    const ExportFormat *format = export->format;
    export->tape = tape;
    export->catalog = result->catalog;
    export->query = query;
    export->result = result;
    stream_open(&export->output, export->draft.descriptor,
                format->packing ? format->packing(export->path) : STREAM_PLAIN);
    bool written = format->write(export, error);
    if (!stream_close(&export->output) && written)
        written = cannot_write(export, error);
    return os_draft_end(&export->draft, written) ? written : cannot_write(export, error);
}

void export_cancel(Export *export) {
    os_draft_end(&export->draft, false);
}
