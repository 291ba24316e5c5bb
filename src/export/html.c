// The viewer's page with a fixed set of replies in it, for the whole selection. Each reply has a
// limit, so the page has one too: see docs/viewer.md. It holds no source code.
#include "export/export.h"

#include "base/json.h"
#include "base/text.h"
#include "view/view.h"

enum {
    TREE_BYTES = 256 << 10,
    TABLE_BYTES = 32 << 10,
    OTHER_BYTES = 256 << 10
};

// The page names a reply by these, with a space between each two.
typedef struct {
    const char *topic, *keys, *column;
    bool invert;
} Subject;

typedef struct {
    Export *export;
    View *view;
    Json replies;
    Subject subject;
    StringPool settings;
} Canner;

static const char *parameter(void *context, const char *name) {
    Canner *canner = context;
    const Subject *subject = &canner->subject;
    if (strcmp(name, "group-by") == 0)
        return subject->keys;
    if (strcmp(name, "sort") == 0)
        return subject->column;
    if (strcmp(name, "invert") == 0)
        return subject->invert ? "1" : NULL;
    if (strcmp(name, "wide") == 0)
        return subject->keys && (strchr(subject->keys, ',') || strcmp(subject->keys, "stack") == 0)
                   ? "0"
                   : NULL;
    char *value =
        view_is_filter_option(name) ? view_start_setting(canner->export->query, name) : NULL;
    const char *kept = value ? string_pool_keep(&canner->settings, value) : NULL;
    free(value);
    return kept;
}

// What the tape cannot answer is kept as the reason why.
static void can(Canner *canner, Subject subject, size_t most_bytes) {
    canner->subject = subject;
    ViewRequest request = {parameter, canner, .most_bytes = most_bytes};
    char *name = memory_format("%s %s %s %s", subject.topic, subject.keys ? subject.keys : "",
                               subject.column ? subject.column : "", subject.invert ? "1" : "");
    Buffer reply = {0};
    Error error;
    if (view_reply(canner->view, subject.topic, &request, &reply, &error))
        json_insert(&canner->replies, name, &reply);
    else
        json_text(&canner->replies, name, error.message);
    buffer_free(&reply);
    free(name);
}

static void can_branches(Canner *canner) {
    ARRAY_OF(const char *) groups = {0};
    TapeTable table = canner->export->result->table;
    ARRAY_PUSH(groups, "stack");
    ARRAY_PUSH(groups, "module,function,line");
    for (QueryKey key = 0; key < QUERY_KEY_COUNT; key++)
        if (query_table_has_key(table, key) && key != QUERY_KEY_WAKER_STACK &&
            (key < QUERY_KEY_MODULE || key == QUERY_KEY_FUNCTION || key > QUERY_KEY_STACK))
            ARRAY_PUSH(groups, query_key_name(key));
    static const QueryColumn columns[] = {QUERY_COUNT,  QUERY_SIZE,   QUERY_IMPACT,
                                          QUERY_PEAK,   QUERY_LEAKED, QUERY_SHORT_LIVED,
                                          QUERY_GROWTH, QUERY_LATENCY};
    for (size_t group = 0; group < groups.count; group++) {
        for (size_t column = 0; column < COUNT_OF(columns); column++) {
            Subject subject = {"branches", groups.items[group], query_column_name(columns[column]),
                               false};
            can(canner, subject,
                group == 0   ? TREE_BYTES
                : group == 1 ? TREE_BYTES / 2
                             : TABLE_BYTES);
            subject.invert = true;
            if (group == 0)
                can(canner, subject, TREE_BYTES);
        }
        progress_report(&canner->export->progress, (double)(group + 1) / (double)groups.count);
    }
    free((void *)groups.items);
}

static bool write_html(Export *export, Error *error) {
    (void)error;
    ViewSetup setup = {.tapes = {{.path = text_base_name(export->source), .tape = export->tape}},
                       .base = export->query};
    Canner canner = {.export = export, .view = view_new(&setup)};
    json_object(&canner.replies, NULL);
    static const char *const topics[] = {"tape", "overview", "timeline", "window"};
    for (size_t index = 0; index < COUNT_OF(topics); index++)
        can(&canner, (Subject){.topic = topics[index]}, OTHER_BYTES);
    can_branches(&canner);
    json_end(&canner.replies);
    Buffer page = {0};
    view_page(&page, &canner.replies.text);
    stream_bytes(&export->output, page.bytes, page.size);
    buffer_free(&page);
    buffer_free(&canner.replies.text);
    string_pool_free(&canner.settings);
    view_free(canner.view);
    return true;
}

const ExportFormat export_html = {.name = "html", .write = write_html};
