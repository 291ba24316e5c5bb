// An SQLite database with a row for each selected block, and the tape's catalog.
// docs/formats.md describes the schema. Ids are the catalog's indices.
#include "base/text.h"
#include "export/export.h"
#include "export/names.h"
#include "export/sqlite_system.h"
#include "query/blocks.h"
#include "query/owners.h"
#include "query/residence.h"

#include <sqlite3.h>

// The draft is thrown away on failure, so it needs no journal.
static const char schema[] =
    // Blocks come in the order of their ends, so recent pages are written again and again.
    "PRAGMA cache_size = -65536;\n"
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = 1; BEGIN;\n"
    "CREATE TABLE tape (origin TEXT, started INTEGER, duration INTEGER, window_from INTEGER,\n"
    "  window_to INTEGER, peak INTEGER, peak_time INTEGER, complete INTEGER,\n"
    "  sample_interval INTEGER, extent TEXT);\n"
    "CREATE TABLE warnings (text TEXT, gap INTEGER);\n"
    "CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER,\n"
    "  parent INTEGER REFERENCES processes, name TEXT, command TEXT, started INTEGER,\n"
    "  ended INTEGER);\n"
    "CREATE TABLE threads (id INTEGER PRIMARY KEY, process INTEGER REFERENCES processes,\n"
    "  tid INTEGER, name TEXT);\n"
    "CREATE TABLE marks (label TEXT, process INTEGER REFERENCES processes, time INTEGER,\n"
    "  next_block INTEGER);\n"
    "CREATE TABLE resident (process INTEGER REFERENCES processes, time INTEGER, bytes INTEGER);\n"
    "CREATE TABLE surveys (process INTEGER REFERENCES processes, time INTEGER, bytes INTEGER,\n"
    "  live INTEGER, allocator INTEGER, direct INTEGER, files INTEGER, shared INTEGER,\n"
    "  stacks INTEGER, globals INTEGER, rest INTEGER, requested INTEGER, swapped INTEGER,\n"
    "  drift INTEGER, limits INTEGER);\n"
    "CREATE TABLE machine (time INTEGER, total INTEGER, available INTEGER, cached INTEGER,\n"
    "  free INTEGER);\n"
    "CREATE TABLE modules (id INTEGER PRIMARY KEY, path TEXT, build_id TEXT);\n"
    "CREATE TABLE frames (id INTEGER PRIMARY KEY, module INTEGER REFERENCES modules,\n"
    "  address INTEGER);\n"
    "CREATE TABLE symbols (frame INTEGER REFERENCES frames, depth INTEGER, function TEXT,\n"
    "  file TEXT, line INTEGER, PRIMARY KEY (frame, depth));\n"
    "CREATE TABLE stacks (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES stacks,\n"
    "  frame INTEGER REFERENCES frames, site_frame INTEGER REFERENCES frames,\n"
    "  site_depth INTEGER);\n"
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY, size INTEGER, address INTEGER,\n"
    "  stack INTEGER REFERENCES stacks, process INTEGER REFERENCES processes,\n"
    "  thread INTEGER REFERENCES threads, allocated INTEGER, ended INTEGER, lifetime INTEGER,\n"
    "  freed_by INTEGER REFERENCES threads, leaked INTEGER, type TEXT, at_peak INTEGER,\n"
    "  heap TEXT, tag TEXT, copies INTEGER);\n"
    "CREATE TABLE spans (id INTEGER PRIMARY KEY, size INTEGER, stack INTEGER REFERENCES stacks,\n"
    "  process INTEGER REFERENCES processes, thread INTEGER REFERENCES threads, started INTEGER,\n"
    "  ended INTEGER, nanoseconds INTEGER, detail INTEGER, kind TEXT, object TEXT, peer TEXT,\n"
    "  tag TEXT, waker INTEGER REFERENCES threads, waker_stack INTEGER REFERENCES stacks);\n"
    "CREATE VIEW sites AS SELECT stacks.id AS stack, function, file, line, path AS module\n"
    "  FROM stacks LEFT JOIN frames ON frames.id = site_frame\n"
    "  LEFT JOIN modules ON modules.id = frames.module\n"
    "  LEFT JOIN symbols ON symbols.frame = site_frame AND depth = site_depth;\n";

// After a failure, every step does nothing.
typedef struct {
    const Export *export;
    const TapeCatalog *catalog;
    sqlite3 *database;
    sqlite3_stmt *insert;
    int column; // the last that has been given a value
    bool failed;
    Error *error;
} Writer;

static void check(Writer *writer, int status) {
    if (status == SQLITE_OK || status == SQLITE_DONE || writer->failed)
        return;
    writer->failed = true;
    int cause = status == SQLITE_IOERR ? sqlite3_system_errno(writer->database) : 0;
    error_set(writer->error, "cannot write %s: %s.", writer->export->path,
              cause ? strerror(cause) : sqlite3_errstr(status));
}

static void begin_table(Writer *writer, const char *table, int columns) {
    sqlite3_finalize(writer->insert);
    writer->insert = NULL;
    char *statement = memory_format("INSERT INTO %s VALUES (?%.*s)", table, 2 * (columns - 1),
                                    ",?,?,?,?,?,?,?,?,?,?,?,?,?,?,?");
    if (!writer->failed)
        check(writer, sqlite3_prepare_v2(writer->database, statement, -1, &writer->insert, NULL));
    free(statement);
}

static void add_if(Writer *writer, bool known, uint64_t number) {
    writer->column++;
    if (!writer->failed)
        check(writer, known ? sqlite3_bind_int64(writer->insert, writer->column, (int64_t)number)
                            : sqlite3_bind_null(writer->insert, writer->column));
}

static void add_number(Writer *writer, uint64_t number) {
    add_if(writer, true, number);
}

static void add_index(Writer *writer, uint32_t index) {
    add_if(writer, index != TAPE_NONE, index);
}

static void add_constant(Writer *writer, const char *text) {
    writer->column++;
    if (!writer->failed)
        check(writer, sqlite3_bind_text(writer->insert, writer->column, text, -1, SQLITE_STATIC));
}

static void add_text(Writer *writer, const char *text) {
    writer->column++;
    if (!writer->failed)
        check(writer, sqlite3_bind_text(writer->insert, writer->column,
                                        text ? text_printable(text) : NULL, -1, free));
}

static void end_row(Writer *writer) {
    writer->column = 0;
    if (writer->failed)
        return;
    check(writer, sqlite3_step(writer->insert));
    sqlite3_reset(writer->insert);
}

static bool has(const Writer *writer, uint32_t lack) {
    return !(writer->catalog->lacks & lack);
}

static void put_owners(Writer *writer) {
    const TapeCatalog *catalog = writer->catalog;
    begin_table(writer, "processes", 7);
    for (size_t index = 0; index < catalog->processes.count; index++) {
        const TapeProcess *process = &catalog->processes.items[index];
        add_number(writer, index);
        add_if(writer, has(writer, TAPE_LACKS_PROCESS_IDS), process->pid);
        add_index(writer, process->parent);
        add_text(writer, process->name);
        add_text(writer, process->command);
        add_number(writer, process->start);
        add_if(writer, process->end != TAPE_NEVER, process->end);
        end_row(writer);
    }
    begin_table(writer, "threads", 4);
    for (size_t index = 0; has(writer, TAPE_LACKS_THREADS) && index < catalog->threads.count;
         index++) {
        if (tape_catalog_thread(catalog, (uint32_t)index) != index)
            continue;
        add_number(writer, index);
        add_number(writer, catalog->threads.items[index].process);
        add_number(writer, catalog->threads.items[index].tid);
        add_text(writer, catalog->threads.items[index].name);
        end_row(writer);
    }
}

static void put_moments(Writer *writer) {
    const TapeCatalog *catalog = writer->catalog;
    begin_table(writer, "marks", 4);
    for (size_t index = 0; index < catalog->marks.count; index++) {
        const TapeMark *mark = &catalog->marks.items[index];
        add_text(writer, mark->label);
        add_number(writer, mark->process);
        add_number(writer, mark->positions[TAPE_HEAP].time);
        TapeTable table = writer->export->result->table;
        bool has_blocks = !tape_table_has_spans(table) && !tape_catalog_lacks_history(catalog);
        add_if(writer, has_blocks, has_blocks ? mark->positions[table].block : 0);
        end_row(writer);
    }
    begin_table(writer, "resident", 3);
    for (size_t index = 0; index < catalog->residents.count; index++) {
        add_number(writer, catalog->residents.items[index].process);
        add_number(writer, catalog->residents.items[index].time);
        add_number(writer, catalog->residents.items[index].bytes);
        end_row(writer);
    }
}

static void put_memory(Writer *writer) {
    const TapeCatalog *catalog = writer->catalog;
    begin_table(writer, "surveys", 7 + TAPE_PARTS);
    for (size_t index = 0; index < catalog->surveys.count; index++) {
        const TapeSurvey *survey = &catalog->surveys.items[index];
        add_number(writer, survey->process);
        add_number(writer, survey->time);
        add_number(writer, tape_survey_resident(survey));
        for (TapePart part = 0; part < TAPE_PARTS; part++)
            add_if(writer, residence_knows(catalog, survey, part), survey->parts[part]);
        add_if(writer, catalog->settings.tables >> TAPE_HEAP & 1, survey->requested);
        add_number(writer, survey->swapped);
        add_number(writer, survey->drift);
        add_number(writer, survey->limits);
        end_row(writer);
    }
    begin_table(writer, "machine", 5);
    for (size_t index = 0; index < catalog->machine.count; index++) {
        const TapeMachine *sample = &catalog->machine.items[index];
        add_number(writer, sample->time);
        add_number(writer, sample->total);
        add_number(writer, sample->available);
        add_number(writer, sample->cached);
        add_number(writer, sample->free);
        end_row(writer);
    }
}

static void put_modules(Writer *writer) {
    begin_table(writer, "modules", 3);
    for (size_t index = 0; index < writer->catalog->modules.count; index++) {
        const TapeModule *module = &writer->catalog->modules.items[index];
        char build_id[2 * TAPE_MAX_BUILD_ID + 1];
        names_build_id(module, build_id);
        add_number(writer, index);
        add_text(writer, module->path);
        add_text(writer, *build_id ? build_id : NULL);
        end_row(writer);
    }
}

static void put_symbol(Writer *writer, uint32_t frame, uint32_t depth, const TapeSymbol *symbol) {
    add_number(writer, frame);
    add_number(writer, depth);
    add_text(writer, symbol->function);
    add_text(writer, symbol->file);
    add_if(writer, symbol->line != 0, symbol->line);
    end_row(writer);
}

static void put_frames(Writer *writer) {
    const TapeCatalog *catalog = writer->catalog;
    begin_table(writer, "frames", 3);
    for (size_t index = 0; index < catalog->frames.count; index++) {
        bool is_code = index >= TAPE_FIRST_FRAME;
        add_number(writer, index);
        add_index(writer, is_code ? catalog->frames.items[index].module : TAPE_NONE);
        add_if(writer, is_code, catalog->frames.items[index].offset);
        end_row(writer);
    }
    begin_table(writer, "symbols", 5);
    for (uint32_t index = 0; index < catalog->frames.count; index++) {
        const TapeFrame *frame = &catalog->frames.items[index];
        if (index < TAPE_FIRST_FRAME)
            put_symbol(writer, index, 0, &(TapeSymbol){.function = names_ending(index)});
        for (uint32_t depth = 0; depth < frame->symbol_count; depth++)
            put_symbol(writer, index, depth, &catalog->symbols.items[frame->first_symbol + depth]);
    }
}

static void put_stacks(Writer *writer) {
    const TapeStack *stacks = writer->catalog->stacks.items;
    begin_table(writer, "stacks", 5);
    for (uint32_t stack = 0; stack < writer->catalog->stacks.count; stack++) {
        StackPosition site = sites_of(&writer->export->result->sites, stack);
        add_number(writer, stack);
        add_if(writer, stack != 0 && stacks[stack].parent != 0, stacks[stack].parent);
        add_if(writer, stack != 0, stacks[stack].frame);
        add_if(writer, stack != 0, stacks[site.stack].frame);
        add_if(writer, stack != 0, site.symbol);
        end_row(writer);
    }
}

static bool put_block(void *context, const QueryBlock *block) {
    Writer *writer = context;
    bool threads = has(writer, TAPE_LACKS_THREADS), freed = block->freed_by != TAPE_NONE;
    add_number(writer, block->block);
    add_number(writer, block->size);
    add_if(writer, has(writer, TAPE_LACKS_ADDRESSES), block->address);
    add_number(writer, block->stack);
    add_number(writer, writer->catalog->threads.items[block->thread].process);
    add_if(writer, threads, tape_catalog_thread(writer->catalog, block->thread));
    add_number(writer, block->born);
    add_if(writer, block->ended != TAPE_NEVER, block->ended);
    add_if(writer, has(writer, TAPE_LACKS_LIFETIMES), block->lifetime);
    add_if(writer, threads && freed,
           tape_catalog_thread(writer->catalog, freed ? block->freed_by : block->thread));
    add_number(writer, !freed);
    add_constant(writer, query_type_name(block->type));
    add_number(writer, block->at_peak);
    add_text(writer, owners_label(writer->catalog, block->thread, QUERY_KEY_HEAP));
    add_text(writer, writer->catalog->threads.items[block->thread].tag);
    add_number(writer, block->copies);
    end_row(writer);
    return !writer->failed;
}

static bool put_span(void *context, const QueryBlock *span) {
    Writer *writer = context;
    const TapeThread *lane = &writer->catalog->threads.items[span->thread];
    const uint64_t numbers[] = {span->block,
                                span->size,
                                span->stack,
                                lane->process,
                                tape_catalog_thread(writer->catalog, span->thread),
                                span->born,
                                span->ended,
                                span->length,
                                span->detail};
    const char *const texts[] = {lane->labels.kind, lane->labels.object, lane->labels.peer,
                                 lane->tag};
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        add_number(writer, numbers[index]);
    for (size_t index = 0; index < COUNT_OF(texts); index++)
        add_text(writer, texts[index]);
    add_index(writer, lane->labels.waker - 1);
    add_if(writer, lane->labels.waker != 0, lane->labels.waker_stack);
    end_row(writer);
    return !writer->failed;
}

static void put_blocks(Writer *writer) {
    Query query = *writer->export->query;
    query.progress = writer->export->progress;
    bool spans = tape_table_has_spans(query.filter.table);
    begin_table(writer, spans ? "spans" : "blocks", spans ? 15 : 16);
    if (!writer->failed)
        blocks_walk(writer->export->tape, &query, writer->export->result,
                    spans ? put_span : put_block, writer);
}

static void put_summary(Writer *writer) {
    const TapeCatalog *catalog = writer->catalog;
    const Tally *tally = &writer->export->result->tally;
    begin_table(writer, "tape", 10);
    add_text(writer, catalog->origin);
    add_if(writer, catalog->started != 0, catalog->started);
    add_number(writer, catalog->duration);
    add_number(writer, tally->window.from.time);
    add_number(writer, tally->window.to.time);
    add_number(writer, tally->total.of[QUERY_PEAK]);
    add_number(writer, tally->peak.time);
    add_number(writer, tape_catalog_complete(catalog, writer->export->result->table));
    uint64_t interval = query_sample_interval(writer->export->result);
    add_if(writer, interval != 0, interval);
    add_constant(writer, tape_extent_name(catalog->settings.extent));
    end_row(writer);
    begin_table(writer, "warnings", 2);
    const TapeWarning *warning;
    for (size_t index = 0; (warning = query_next_warning(writer->export->result, &index));) {
        add_text(writer, warning->text);
        add_number(writer, warning->gap);
        end_row(writer);
    }
}

static void execute(Writer *writer, const char *statements) {
    if (!writer->failed)
        check(writer, sqlite3_exec(writer->database, statements, NULL, NULL, NULL));
}

static bool write_sqlite(Export *export, Error *error) {
    Writer writer = {.export = export, .catalog = export->catalog, .error = error};
    sqlite_system_prepare();
    // SQLite may be built to take a name that starts with "file:" for a URI.
    const char *name = export->draft.temporary;
    char *path = memory_format("%s%s", strncmp(name, "file:", 5) == 0 ? "./" : "", name);
    check(&writer, sqlite3_open_v2(path, &writer.database,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    free(path);
    execute(&writer, schema);
    put_owners(&writer);
    put_moments(&writer);
    put_memory(&writer);
    put_modules(&writer);
    put_frames(&writer);
    put_stacks(&writer);
    put_blocks(&writer);
    put_summary(&writer);
    sqlite3_finalize(writer.insert);
    execute(&writer, "COMMIT");
    sqlite3_close(writer.database);
    return !writer.failed;
}

const ExportFormat export_sqlite = {.name = "sqlite", .needs_file = true, .write = write_sqlite};
