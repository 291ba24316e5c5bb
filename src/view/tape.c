// The topic "tape": what was recorded, whatever the filter.
#include "view/reply.h"

#include "os/desktop.h"
#include "query/owners.h"

enum {
    MOST_OWNERS = 200,
    MOST_WARNINGS = 50,
    MOST_CRASHES = 3,
    LONGEST_TEXT = 4096
};

static void write_owners(Reply *reply, const TapeCatalog *catalog, QueryKey key) {
    size_t count = key == QUERY_KEY_PROCESS ? catalog->processes.count : catalog->threads.count;
    Map seen = {0};
    json_array(&reply->json, query_key_name(key));
    for (uint32_t index = 0; index < count && seen.count < MIN_OF(MOST_OWNERS, reply->most_items);
         index++) {
        TapeTable table = key > QUERY_KEY_THREAD ? catalog->threads.items[index].table : TAPE_HEAP;
        if (table >= TAPE_TABLES || !query_table_has_key(table, key))
            continue;
        const char *name = key <= QUERY_KEY_THREAD ? grouping_owner_name(catalog, key, index)
                                                   : owners_label(catalog, index, key);
        if (!map_get(&seen, (uintptr_t)name))
            reply_text(reply, NULL, name);
        map_set(&seen, (uintptr_t)name, 1);
    }
    json_end(&reply->json);
    map_free(&seen);
}

static void write_tables(Reply *reply, const char *name, uint32_t tables) {
    json_array(&reply->json, name);
    for (TapeTable table = 0; table < TAPE_TABLES; table++)
        if (tables >> table & 1)
            json_text(&reply->json, NULL, query_table_name(table));
    json_end(&reply->json);
}

static void write_warnings(Reply *reply, const ViewTape *tape) {
    const TapeCatalog *catalog = tape_catalog(tape->tape);
    uint32_t incomplete = 0;
    json_array(&reply->json, "warnings");
    for (size_t index = 0; index < catalog->warnings.count; index++) {
        const TapeWarning *warning = &catalog->warnings.items[index];
        if (tape->grows && warning->text == catalog->cut_warning)
            continue;
        uint32_t tables = warning->tables ? warning->tables : UINT32_MAX;
        incomplete |= warning->gap ? tables : 0;
        if (index >= MIN_OF(MOST_WARNINGS, reply->most_items))
            continue;
        json_object(&reply->json, NULL);
        reply_long_text(reply, "text", warning->text, LONGEST_TEXT);
        write_tables(reply, "tables", tables);
        json_end(&reply->json);
    }
    json_end(&reply->json);
    write_tables(reply, "incomplete", incomplete);
}

static void write_crashes(Reply *reply, const TapeCatalog *catalog) {
    Json *json = &reply->json;
    json_number(json, "crash_count", catalog->crashes.count);
    json_array(json, "crashes");
    for (size_t index = 0; index < MIN_OF(catalog->crashes.count, MOST_CRASHES); index++) {
        const TapeCrash *crash = &catalog->crashes.items[index];
        json_object(json, NULL);
        json_number(json, "time", crash->time);
        json_number(json, "stack", crash->stack);
        reply_text(reply, "cause", crash->cause);
        reply_long_text(reply, "dump", crash->dump, LONGEST_TEXT);
        json_object(json, "thread");
        reply_owner(reply, catalog, QUERY_KEY_THREAD, crash->thread);
        json_end(json);
        json_end(json);
    }
    json_end(json);
}

static void write_side(Reply *reply, const char *name, const ViewTape *tape) {
    const TapeCatalog *catalog = tape_catalog(tape->tape);
    Json *json = &reply->json;
    json_object(json, name);
    json_text(json, "path", tape->path);
    reply_long_text(reply, "command",
                    catalog->processes.count ? catalog->processes.items[0].command : "",
                    LONGEST_TEXT);
    json_number(json, "duration", catalog->duration);
    json_number(json, "processes", catalog->processes.count);
    if (!(catalog->lacks & TAPE_LACKS_THREADS))
        json_number(json, "threads", tape_catalog_thread_count(catalog));
    json_text(json, "extent", tape_extent_name(catalog->settings.extent));
    reply_text(reply, "cause", catalog->settings.cause);
    json_number(json, "sample", catalog->settings.sample_interval);
    json_flag(json, "grows", tape->grows);
    TapeTable limit = tape_catalog_lacks_history(catalog) ? TAPE_BLOCK_TABLES : TAPE_TABLES;
    write_tables(reply, "tables", catalog->settings.tables & ((1U << limit) - 1));
    write_warnings(reply, tape);
    write_crashes(reply, catalog);
    json_object(json, "owners");
    for (QueryKey key = QUERY_KEY_PROCESS; key <= QUERY_LAST_LABEL; key++)
        write_owners(reply, catalog, key);
    json_end(json);
    json_end(json);
}

static void write_settings(Reply *reply) {
    const Query *base = reply->view->setup.base;
    Json *json = &reply->json;
    json_object(json, "start");
    for (size_t index = 0; index < view_filter_option_count; index++) {
        char *value = view_start_setting(base, view_filter_options[index]);
        if (value)
            json_text(json, view_filter_options[index], value);
        free(value);
    }
    json_end(json);
    json_array(json, "fixed");
    for (size_t index = 0; index < base->settings.count; index++) {
        const QuerySetting *setting = &base->settings.items[index];
        if (view_is_filter_option(setting->option))
            continue;
        json_array(json, NULL);
        json_text(json, NULL, setting->option);
        json_text(json, NULL, setting->value);
        json_end(json);
    }
    json_end(json);
}

bool view_write_tape(Reply *reply, Error *error) {
    (void)error;
    const View *view = reply->view;
    json_number(&reply->json, "generation", view->generation);
    json_text(&reply->json, "shell", os_desktop_shell());
    write_side(reply, "tape", &view->setup.tapes[MERGE_NEW]);
    if (view_is_difference(view))
        write_side(reply, "old", &view->setup.tapes[MERGE_OLD]);
    write_settings(reply);
    return true;
}
