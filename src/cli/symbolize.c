// `heaptape symbolize`: gives a tape the symbols that could not be found while it was recorded.
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/options.h"
#include "import/import.h"
#include "os/os.h"
#include "symbols/resymbolize.h"
#include "symbols/tape_edit.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    SYMBOLS,
    OUTPUT
};

static const Option options[] = {
    [SYMBOLS] = {"--symbols", 0, "DIR",
                 "Look here first for unstripped copies, debug files\nand PDBs. May be repeated."},
    [OUTPUT] = {"--output", 'o', "FILE",
                "Write a new tape, and leave the old one as it is.\n"
                "Needed for one that is cut or still growing."},
};

static const OptionTable option_table = {
    .command = "symbolize",
    .introduction =
        "Usage: heaptape symbolize FILE [OPTIONS]\n\n"
        "Looks again for the functions, files and lines of a tape's frames, and replaces\n"
        "the tape in one step. Use it for a program that ran stripped, or after installing\n"
        "debug packages. A frame keeps its symbols unless the new ones say more.\n"
        "For Windows programs it also searches what _NT_SYMBOL_PATH names.\n",
    .examples = "  heaptape symbolize app.tape --symbols build/\n"
                "  heaptape symbolize app.tape --symbols debug/app --symbols debug/plugins\n"
                "  heaptape symbolize cut.tape -o named.tape\n"
                "  DEBUGINFOD_URLS=https://symbols.example.com heaptape symbolize app.tape\n",
    .options = options,
    .count = COUNT_OF(options),
};

typedef struct {
    const char *path, *output;
    ARRAY_OF(const char *) directories;
    bool helped;
} Request;

static bool take_directory(Request *request, const char *path, Error *error) {
    uint64_t size;
    int descriptor = os_file_open(path, &size);
    if (descriptor < 0 && errno == EISDIR) {
        ARRAY_PUSH(request->directories, path);
        return true;
    }
    if (descriptor < 0 && errno != ESPIPE)
        return error_set(error, "cannot search %s: %s.", path, strerror(errno));
    if (descriptor >= 0)
        os_file_close(descriptor);
    return error_set(error, "%s is not a directory. Give --symbols the one that holds it.", path);
}

static bool take_option(Request *request, int option, const char *value, Error *error) {
    switch (option) {
    case OPTION_OPERAND:
        if (request->path)
            return error_set(error, "symbolize takes one tape, but got '%s' and '%s'.",
                             request->path, value);
        request->path = value;
        return true;
    case SYMBOLS:
        return take_directory(request, value, error);
    case OUTPUT:
        request->output = value;
        return true;
    default:
        return false;
    }
}

static bool parse_request(Request *request, char **arguments, Error *error) {
    OptionReader reader = {.table = &option_table, .arguments = arguments};
    const char *value;
    for (int option; (option = options_next(&reader, &value, error)) != OPTION_END;) {
        request->helped = option == OPTION_HELP;
        if (request->helped)
            return true;
        if (!take_option(request, option, value, error))
            return false;
    }
    return request->path || error_set(error, "symbolize needs a tape: heaptape symbolize FILE. "
                                             "See 'heaptape symbolize --help'.");
}

static void show_reading(const char *path, double done) {
    console_progress("reading %s: %.0f%%", path, 100 * done);
}

static void show_writing(const char *path, double done) {
    console_progress("writing %s: %.0f%%", path, 100 * done);
}

static void show_resolving(void *context, const char *module, double done) {
    (void)context;
    console_progress("resolving symbols: %.0f%%, %s", 100 * done, text_base_name(module));
}

static bool show_download(void *context, const char *module, uint64_t done, uint64_t total) {
    (void)context;
    console_progress("downloading symbols for %s: %s%s%s", text_base_name(module),
                     units_size(done).text, total ? " of " : "",
                     total ? units_size(total).text : "");
    return true;
}

static const char *frames_noun(size_t count) {
    return count == 1 ? "frame" : "frames";
}

static void tell_gain(const TapeModule *module, const ModuleOutcome *outcome) {
    if (outcome->gained > 0)
        console_say("%s: new symbols for %s of %s %s.", module->path,
                    units_count(outcome->gained).text, units_count(outcome->frames).text,
                    frames_noun(outcome->frames));
}

static void tell_lack(const TapeModule *module, const ModuleOutcome *outcome) {
    if (outcome->remark && outcome->located < outcome->frames) {
        console_say("%s lacks its PDB: %s", module->path, outcome->remark);
        return;
    }
    if (outcome->frames == 0 || outcome->located > 0)
        return;
    size_t unnamed = outcome->frames - outcome->named;
    if (outcome->named == 0 && outcome->failure)
        console_say("%s", outcome->failure);
    else if (unnamed == 0)
        console_say("%s has function names but no lines. Its debug information was not found.",
                    module->path);
    else
        console_say("%s still has no names for %s of %s %s: it is stripped. Give --symbols the "
                    "directory of its debug file or PDB.",
                    module->path, units_count(unnamed).text, units_count(outcome->frames).text,
                    frames_noun(outcome->frames));
}

static bool may_replace(const TapeEdit *edit, Error *error) {
    if (edit->state == SOURCE_CUT)
        return error_set(error,
                         "%s has no end mark: it is still being written, or was cut short. It "
                         "stays as it is; add -o FILE for a copy with symbols.",
                         edit->path);
    if (edit->state == SOURCE_DAMAGED)
        return error_set(error,
                         "%s is damaged at byte %" PRIu64 ". It stays as it is; add -o FILE for a "
                         "copy of its sound part, with symbols.",
                         edit->path, edit->sound_end);
    return true;
}

static bool save(const Request *request, TapeEdit *edit, const ModuleOutcome *outcomes,
                 Error *error) {
    const TapeModule *modules = edit->catalog.modules.items;
    size_t count = edit->catalog.modules.count, gained = 0;
    for (size_t index = 0; index < count; index++)
        gained += outcomes[index].gained;
    if (request->output ? !tape_edit_copy(edit, request->output, show_writing, error)
                        : gained > 0 && !tape_edit_replace(edit, show_writing, error))
        return false;
    for (size_t index = 0; index < count; index++)
        tell_gain(&modules[index], &outcomes[index]);
    for (size_t index = 0; index < count; index++)
        tell_lack(&modules[index], &outcomes[index]);
    if (request->output || gained > 0)
        console_say("wrote %s, with new symbols for %s %s.",
                    request->output ? request->output : request->path, units_count(gained).text,
                    frames_noun(gained));
    else
        console_say("found no new symbols; %s is unchanged.", request->path);
    return true;
}

static bool symbolize(const Request *request, Error *error) {
    if (import_would_convert(request->path))
        return error_set(error,
                         "cannot symbolize %s: it is a heaptrack or winheaptrack file, which keeps "
                         "neither load addresses nor build ids. Record the program with 'heaptape "
                         "record' instead.",
                         request->path);
    TapeEdit edit;
    if (!tape_edit_open(&edit, request->path, show_reading, error))
        return false;
    bool succeeded = request->output || may_replace(&edit, error);
    if (succeeded) {
        SymbolSearch search = {.directories = request->directories.items,
                               .directory_count = request->directories.count,
                               .on_download = show_download};
        ModuleOutcome *outcomes =
            resymbolize(&edit.catalog, &search, (ResymbolizeProgress){.report = show_resolving});
        succeeded = save(request, &edit, outcomes, error);
        resymbolize_free(outcomes, edit.catalog.modules.count);
    }
    tape_edit_close(&edit);
    return succeeded;
}

static int run(char **arguments) {
    Request request = {0};
    Error error;
    bool succeeded = parse_request(&request, arguments, &error) &&
                     (request.helped || symbolize(&request, &error));
    free(request.directories.items);
    return command_finish(succeeded, &error);
}

const Command symbolize_command = {&option_table, "Add symbols to a tape of a stripped program.",
                                   STATUS_ERROR, run};
