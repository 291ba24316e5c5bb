#include "cli/dump_report.h"

#include "base/text.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/querying.h"
#include "os/path.h"
#include "symbols/pe/identity.h"
#include "symbols/system.h"

#include <stdio.h>
#include <string.h>

enum {
    TAPE,
    SYMBOLS,
    FORMAT
};

static const Option options[] = {
    [TAPE] = {"--tape", 0, "FILE",
              "The recording of the same process, to look up the block at\n"
              "the fault. By default, the tape that the dump names."},
    [SYMBOLS] =
        {"--symbols", 0, "DIR",
         "Look here first for the program's files, debug files\nand PDBs. May be repeated."},
    [FORMAT] = {"--format", 0, "FORMAT", "text or json."}};

const OptionTable dump_report_options = {
    .command = "the report of a dump",
    .introduction =
        "Usage: heaptape report DUMP [OPTIONS]\n\n"
        "Explains a core file or a minidump: the cause, each thread's stack, and the\n"
        "modules. With the tape of the same run, it names the heap block at the fault.\n",
    .examples = "  heaptape report core\n"
                "  heaptape report core --tape app.tape --symbols build/debug\n",
    .options = options,
    .count = COUNT_OF(options),
};

typedef struct {
    const char *path, *tape;
    ARRAY_OF(const char *) directories;
    bool as_json, helped;
} Request;

// A dump's name may also be the value of an option, as in `app.tape --stack core`. So a word that
// follows an option counts only if no other names a file.
bool dump_report_is_asked(char **arguments) {
    bool may_be = false;
    for (bool after_option = false; *arguments; arguments++) {
        const char *word = *arguments;
        bool is_dump = dump_recognise(word) != DUMP_NONE;
        if (word[0] != '-' && !after_option)
            return is_dump;
        may_be = word[0] != '-' && os_path_kind(word) == OS_PATH_FILE ? is_dump : may_be;
        after_option = word[0] == '-' && strcmp(word, "--") != 0 && !strchr(word, '=');
    }
    return may_be;
}

static bool take_option(Request *request, int option, const char *value, Error *error) {
    switch (option) {
    case OPTION_OPERAND:
        if (request->path)
            return error_set(error, "report takes one dump. Name its tape with --tape.");
        request->path = value;
        return true;
    case TAPE:
        request->tape = value;
        return true;
    case SYMBOLS:
        ARRAY_PUSH(request->directories, value);
        return os_path_kind(value) == OS_PATH_FOLDER ||
               error_set(error, "--symbols takes a directory, and %s is none.", value);
    case FORMAT:
        request->as_json = strcmp(value, "json") == 0;
        return request->as_json || strcmp(value, "text") == 0 ||
               error_set(error, "a dump has no format '%s'. Choose text or json.", value);
    case OPTION_HELP:
        return request->helped = true;
    default:
        return false;
    }
}

static bool read_request(char **arguments, Request *request, Error *error) {
    OptionReader reader = {.table = &dump_report_options, .arguments = arguments};
    const char *value = NULL;
    for (int option; (option = options_next(&reader, &value, error)) != OPTION_END;)
        if (!take_option(request, option, value, error))
            return false;
    return request->helped || request->path ||
           error_set(error, "report needs a dump: heaptape report DUMP [--tape FILE].");
}

static bool use_tape(DumpReport *report, const char *path, Error *error) {
    Progress progress = querying_progress(path);
    report->tape_path = path;
    report->tape = tape_open(path, &progress, error);
    if (report->tape &&
        !dump_blocks_find(&report->dump, report->tape, path, &progress, &report->blocks, error)) {
        tape_close(report->tape);
        report->tape = NULL;
    }
    return report->tape != NULL;
}

// The two may have been moved together.
static void use_named_tape(DumpReport *report) {
    Dump *dump = &report->dump;
    const char *name = text_base_name(report->path);
    char *beside = memory_format("%.*s%s", (int)(name - report->path), report->path,
                                 text_base_name(dump->tape));
    Error error;
    bool is_found = (system_path_is_local(dump->tape) && use_tape(report, dump->tape, &error)) ||
                    use_tape(report, string_pool_keep(&dump->strings, beside), &error);
    if (!is_found && (dump->has_address || dump->is_heap_corruption))
        dump_warn(dump, "The dump's tape, %s, is gone or was replaced. Name it with --tape.",
                  dump->tape);
    free(beside);
}

static void show_symbolizing(void *context, const char *module, double done) {
    (void)context;
    console_progress("finding symbols: %.0f%%, in %s", 100 * done, text_base_name(module));
}

static void warn_of_stacks(Dump *dump) {
    size_t count = 0;
    for (size_t index = 0; index < dump->threads.count; index++)
        count += dump->threads.items[index].end == DUMP_STACK_UNFINISHED;
    if (count > 0)
        dump_warn(dump, "%zu of %zu stacks could not be followed to the end.", count,
                  dump->threads.count);
}

static bool read_and_show(const Request *request, DumpReport *report, Error *error) {
    SymbolSearch search = {.directories = request->directories.items,
                           .directory_count = request->directories.count};
    if (!dump_read(report->path, &search, &report->dump, error) ||
        (request->tape && !use_tape(report, request->tape, error)))
        return false;
    if (!request->tape && report->dump.tape)
        use_named_tape(report);
    warn_of_stacks(&report->dump);
    dump_stacks_resolve(&report->stacks, &report->dump, &search,
                        (ResymbolizeProgress){.report = show_symbolizing});
    console_end_progress();
    (request->as_json ? dump_report_print_json : dump_report_print_text)(report);
    dump_stacks_free(&report->stacks);
    if (report->tape)
        tape_close(report->tape);
    return true;
}

int dump_report_run(char **arguments) {
    Request request = {0};
    DumpReport report = {0};
    Error error;
    bool shown = read_request(arguments, &request, &error);
    report.path = request.path;
    shown = shown && (request.helped || read_and_show(&request, &report, &error));
    dump_free(&report.dump);
    free(request.directories.items);
    return command_finish(shown, &error);
}

const char *dump_report_symbols(const ModuleOutcome *outcome) {
    if (outcome->frames == 0)
        return NULL;
    return outcome->located > 0 ? "lines" : outcome->named > 0 ? "functions" : "none";
}

DumpBuildId dump_report_build_id(const TapeModule *module) {
    DumpBuildId id = {""};
    PeIdentity identity;
    if (pe_identity_decode(&identity, module->build_id, module->build_id_size)) {
        StoreKey key = (identity.has_pdb ? pe_identity_pdb_key : pe_identity_module_key)(&identity);
        memcpy(id.text, key.text, sizeof key.text);
        return id;
    }
    for (size_t index = 0; index < module->build_id_size; index++)
        snprintf(id.text + 2 * index, 3, "%02x", module->build_id[index]);
    return id;
}

bool dump_report_lacks_symbols(const DumpModule *module, const ModuleOutcome *outcome) {
    return outcome->frames > 0 && outcome->located == 0 && strcmp(module->file.path, "[vdso]") != 0;
}
