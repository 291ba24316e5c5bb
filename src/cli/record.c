// heaptape record
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/record_options.h"
#include "query/tables.h"
#include "serve/heap_service.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

// With --serve.
static HttpServer *server;
static HeapService *service;

static void say(const char *news) {
    console_say("%s", news);
}

static const char *about(const RecordOptions *options) {
    return options->sample_interval ? "about " : "";
}

static const char *noun(const RecordOptions *options) {
    return options->no_heap ? "mapping" : "allocation";
}

static bool has_memory(const RecordOptions *options) {
    return !options->no_heap || !options->no_vm;
}

// Such as "1,204 samples, 17 waits".
static Error count_spans(const RecordOptions *options, const RecordTotals *totals) {
    Error list = {""};
    for (TapeTable table = TAPE_BLOCK_TABLES; table < TAPE_TABLES; table++) {
        size_t used = strlen(list.message);
        if (record_options_tables(options) >> table & 1 || totals->spans[table] > 0)
            snprintf(list.message + used, sizeof list.message - used, "%s%s %s%s", used ? ", " : "",
                     units_count(totals->spans[table]).text, query_table_noun(table),
                     totals->spans[table] == 1 ? "" : "s");
    }
    return list;
}

static void show_recording(const RecordOptions *options, const RecordTotals *totals) {
    if (!has_memory(options)) {
        console_progress("%s, %s, %s %s", units_time(totals->time).text,
                         count_spans(options, totals).message, options->ring_size ? "ring" : "tape",
                         units_size(totals->tape_bytes).text);
        return;
    }
    console_progress("%s, %s%s %ss, %s live, %s peak, %s %s", units_time(totals->time).text,
                     about(options), units_count(totals->allocations).text, noun(options),
                     units_size(totals->live_bytes).text, units_size(totals->peak_bytes).text,
                     options->ring_size ? "ring" : "tape", units_size(totals->tape_bytes).text);
}

static void show_symbolizing(uint64_t done, uint64_t all) {
    console_progress("finding symbols: %s of %s frames", units_count(done).text,
                     units_count(all).text);
}

static void say_totals(const RecordOptions *options, const RecordTotals *totals) {
    Error spans = count_spans(options, totals), whole;
    error_set(&whole, "of %s process%s in %s", units_count(totals->processes).text,
              totals->processes == 1 ? "" : "es", units_time(totals->time).text);
    const char *verdict = totals->complete ? "" : " The tape is incomplete.";
    if (has_memory(options))
        console_say("recorded %s%s %s%s %s, with a peak of %s%s%s.%s", about(options),
                    units_count(totals->allocations).text, noun(options),
                    totals->allocations == 1 ? "" : "s", whole.message,
                    units_size(totals->peak_bytes).text, *spans.message ? "; and " : "",
                    spans.message, verdict);
    else
        console_say("recorded %s %s.%s", spans.message, whole.message, verdict);
}

static void say_finished(const RecordOptions *options, const char *path,
                         const RecordTotals *totals) {
    if (options->verify_stacks)
        console_say("compared %" PRIu64 " stacks with the system's: %" PRIu64 " differ.",
                    totals->stacks_verified, totals->stacks_different);
    say_totals(options, totals);
    if (!totals->in_file)
        return;
    const char *quote = text_quote_for(path);
    // Who asks for spans wants those more than the mappings.
    uint32_t tables = record_options_tables(options),
             spans = tables >> TAPE_BLOCK_TABLES << TAPE_BLOCK_TABLES;
    TapeTable first = (TapeTable)__builtin_ctz(options->no_heap && spans ? spans : tables);
    console_say("wrote %s. To read it: heaptape report %s%s%s%s%s",
                units_size(totals->tape_bytes).text, quote, path, quote,
                first == TAPE_HEAP ? "" : " --table ",
                first == TAPE_HEAP ? "" : query_table_name(first));
}

static bool start_serving(const ControlLink *link, Error *error) {
    if (!server)
        return true;
    service = heap_service_new(link);
    if (!http_start(server, heap_service_answer, service, error))
        return false;
    console_say("serving the live heap at %s" HEAP_SERVICE_PATH, http_origin(server));
    if (!http_is_loopback(server))
        say("anyone who can reach that address can read it, without a password.");
    return true;
}

static void stop_serving(void) {
    http_close(server);
    heap_service_free(service);
    server = NULL;
    service = NULL;
}

static int record(RecordOptions *options, char **arguments) {
    Error error;
    bool helped = false;
    if (!record_options_read(options, arguments, &helped, &error)) {
        say(error.message);
        return STATUS_RECORD_FAILED;
    }
    if (helped)
        return console_finish_output() ? 0 : STATUS_RECORD_FAILED;
    if (options->serve && !(server = http_listen(options->serve, &error))) {
        say(error.message);
        return STATUS_RECORD_FAILED;
    }
    static const RecordObserver observer = {say,          show_recording, show_symbolizing,
                                            say_finished, start_serving,  stop_serving};
    int status;
    RecordOutcome outcome = recording_run(options, &observer, &status, &error);
    if (outcome == RECORD_DONE)
        return status;
    say(error.message);
    return outcome == RECORD_NOT_FOUND    ? STATUS_NOT_FOUND
           : outcome == RECORD_CANNOT_RUN ? STATUS_CANNOT_RUN
                                          : STATUS_RECORD_FAILED;
}

static int run(char **arguments) {
    RecordOptions options;
    int status = record(&options, arguments);
    record_options_free(&options);
    return status;
}

const Command record_command = {&record_options_table,
                                "Record the allocations of a command or a running process.",
                                STATUS_RECORD_FAILED, run};
