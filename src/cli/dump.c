// `heaptape dump`: writes a dump of a running process.
#include "dump/dump.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/process_request.h"
#include "os/draft.h"
#include "os/os.h"
#include "os/path.h"

#include <string.h>

static const Option options[] = {
    [PROCESS_REQUEST_OUTPUT] = {"--output", 'o', "FILE",
                                "By default heaptape.PID.core, or .dmp on Windows."},
    [PROCESS_REQUEST_FORCE] = {"--force", 0, NULL, "Replace FILE if it exists."},
    [PROCESS_REQUEST_MINI] = {
        "--mini", 0, NULL, "Only the stacks, without the heap: a small file and a\nshort pause."}};

static const OptionTable option_table = {
    .command = "dump",
    .introduction =
        "Usage: heaptape dump PID [-o FILE] [--mini]\n\n"
        "Writes a core file of a running process, or a minidump on Windows. The process\n"
        "stands still meanwhile, and then goes on. It need not be recorded.\n",
    .examples = "  heaptape dump 4121 --mini -o hung.core\n"
                "  heaptape report hung.core\n",
    .options = options,
    .count = COUNT_OF(options),
};

static char *default_name(uint32_t pid) {
    char *path = memory_format("heaptape.%u%s", pid, DUMP_EXTENSION);
    for (unsigned attempt = 2; os_path_kind(path) != OS_PATH_MISSING; attempt++) {
        free(path);
        path = memory_format("heaptape.%u-%u%s", pid, attempt, DUMP_EXTENSION);
    }
    return path;
}

static bool write_to(const ProcessRequest *request, const char *path, Error *error) {
    OsDraft draft;
    if (!os_draft_begin(&draft, path, request->output && request->replace ? OS_DRAFT_REPLACE : 0))
        return process_request_cannot_write(path, error);
    DumpRequest dump = {.pid = request->pid, .mini = request->mini};
    DumpOutcome outcome = {0};
    uint64_t size = 0;
    bool written = draft.target
                       ? dump_write(&dump, draft.descriptor, &outcome, error)
                       : error_set(error,
                                   "%s is no file, and a pipe could keep the process waiting. Give "
                                   "-o a file.",
                                   path);
    os_file_size(draft.descriptor, &size);
    if (!os_draft_end(&draft, written) && written)
        return process_request_cannot_write(path, error);
    if (!written)
        return false;
    const char *quote = text_quote_for(path);
    console_say("dumped %s thread%s of process %u, which was paused for %s.",
                units_count(outcome.threads).text, outcome.threads == 1 ? "" : "s", request->pid,
                units_time(outcome.paused).text);
    console_say("wrote %s. To read it: heaptape report %s%s%s", units_size(size).text, quote, path,
                quote);
    return true;
}

static bool write_dump(const ProcessRequest *request, Error *error) {
    char *path = request->output ? memory_copy_text(request->output) : default_name(request->pid);
    bool written = write_to(request, path, error);
    free(path);
    return written;
}

static int run(char **arguments) {
    ProcessRequest request;
    Error error;
    return command_finish(process_request_read(&request, &option_table, arguments, &error) &&
                              (request.helped || write_dump(&request, &error)),
                          &error);
}

const Command dump_command = {
    &option_table, "Write a core file or a minidump of a running process.", STATUS_ERROR, run};
