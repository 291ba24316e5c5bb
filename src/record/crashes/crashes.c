#include "record/crashes/crashes.h"

#include "base/text.h"
#include "os/path.h"
#include "record/crashes/dumper.h"
#include "record/crashes/folder.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    WireCrash notice;
    char name[32];
    Process *process;
    WireRing *ring; // valid until the process has ended
    uint32_t thread;
    uint64_t time;
    StackView view; // a copy, since the process may be gone before its dump is read

    pthread_t worker;
    bool has_worker;
    DumpRequest request;
    char *path;
    // The worker's, until `done`.
    bool is_written;
    Dump dump;
    Error error;
    _Atomic bool done;
} Crash;

typedef struct Crashes {
    char *folder, *tape;
    void (*say)(const char *news);
    ARRAY_OF(Crash *) pending;
    Map reported; // by process
} Crashes;

bool crashes_open(Collector *collector, const Output *output, const RecordObserver *observer,
                  Error *error) {
    if (!collector->options->dump_on_crash)
        return true;
    const char *tape = output->is_file ? output->path : NULL;
    char *folder = folder_prepare(collector->options->dump_folder, tape, error);
    if (!folder)
        return false;
    collector->crashes = memory_zeroed(1, sizeof(Crashes));
    *collector->crashes =
        (Crashes){folder, tape ? os_path_absolute(tape) : NULL, .say = observer->say};
    collector->header->crash_dumper = os_process_id();
    return true;
}

// The file gets its name once it is whole.
static bool write_file(Crash *crash) {
    char *draft = memory_format("%s.partial", crash->path);
    int descriptor = os_file_create(draft);
    bool written = descriptor >= 0 && dumper_write(&crash->request, descriptor, &crash->error);
    bool stored = descriptor >= 0 && os_file_close(descriptor) &&
                  (!written || os_file_rename(draft, crash->path));
    if (!stored)
        error_set(&crash->error, "cannot write %s: %s.", crash->path, strerror(errno));
    if (descriptor >= 0 && !(written && stored))
        os_path_remove(draft);
    free(draft);
    return written && stored;
}

// The stack comes from the dump, so the agent need not unwind in a broken process.
static void *work(void *argument) {
    Crash *crash = argument;
    crash->is_written = write_file(crash);
    if (crash->is_written)
        dump_read(crash->path, NULL, &crash->dump, &crash->error);
    crash->done = true;
    return NULL;
}

bool crashes_begin(Collector *collector, Reader *reader, const WireCrash *notice,
                   const char *name) {
    Crashes *crashes = collector->crashes;
    Process *process = reader->process;
    if (!crashes || map_get(&crashes->reported, process->index))
        return false;
    map_set(&crashes->reported, process->index, 1);
    Crash *crash = memory_zeroed(1, sizeof *crash);
    *crash = (Crash){
        .notice = *notice,
        .process = process,
        .ring = reader->ring,
        .thread = reader->thread,
        .time = collector->clock.time,
        .request = {.pid = process->watch.pid,
                    .fault = {notice->tid, notice->details, notice->context, notice->answer},
                    .tape = crashes->tape},
        .path = folder_name_dump(crashes->folder, process->name, process->watch.pid)};
    if (*name)
        snprintf(crash->name, sizeof crash->name, "%.31s", name);
    else
        snprintf(crash->name, sizeof crash->name, "exception 0x%08X", (unsigned)notice->code);
    crash->view.generated = process->view.generated;
    for (size_t index = 0; index < process->view.space.count; index++)
        modules_map(&collector->modules, &crash->view.space, &process->view.space.items[index]);
    ARRAY_PUSH(crashes->pending, crash);
    crash->has_worker = pthread_create(&crash->worker, NULL, work, crash) == 0;
    if (!crash->has_worker)
        crash->done = !error_set(&crash->error, "heaptape cannot start a thread.");
    return true;
}

// An agent announces only the modules that its stacks have passed through.
static void learn_module(Collector *collector, Crash *crash, uint64_t address) {
    const AddressSpace *space = &crash->view.space;
    for (size_t index = 0; index < space->count; index++)
        if (address >= space->items[index].start && address < space->items[index].end)
            return;
    const DumpModule *found = dump_module_at(&crash->dump, address);
    if (!found || *found->file.path == '[')
        return;
    WireModule module = {found->start, found->end, found->bias,
                         .flags = dump_module_is_agent(found) ? WIRE_MODULE_AGENT : 0,
                         .build_id_size = found->file.build_id_size};
    memcpy(module.build_id, found->file.build_id, sizeof module.build_id);
    char *path = memory_copy_text(found->file.path);
    Mapping mapping = {
        found->start, found->end, found->bias,
        modules_identify(&collector->modules, crash->request.pid, &module, path, found->file.path)};
    free(path);
    modules_map(&collector->modules, &crash->view.space, &mapping);
}

// A tape's frames are return addresses, which lie one byte past their instruction at least.
static uint32_t add_stack(Collector *collector, Crash *crash) {
    DumpFrame only = {crash->notice.instruction, true};
    const DumpThread *thread = dump_faulting_thread(&crash->dump);
    DumpThread stand_in = {.frames = {&only, 1, 1}, .end = DUMP_STACK_UNFINISHED};
    thread = thread && thread->frames.count > 0 ? thread : &stand_in;
    uint32_t stack = 0;
    if (thread->end != DUMP_STACK_WHOLE)
        stack = stacks_find(&collector->stacks, &crash->view, 0,
                            thread->end == DUMP_STACK_CUT ? WIRE_FRAME_CUT : WIRE_FRAME_UNFINISHED);
    for (size_t depth = thread->frames.count; depth-- > 0;) {
        DumpFrame frame = thread->frames.items[depth];
        learn_module(collector, crash, frame.address);
        if (frame.address + frame.is_exact > WIRE_FRAME_UNFINISHED)
            stack = stacks_find(&collector->stacks, &crash->view, stack,
                                frame.address + frame.is_exact);
    }
    return stack;
}

static void tell(Collector *collector, const Crash *crash, const char *cause) {
    if (!crash->is_written) {
        warnings_remark(&collector->warnings, 0, "%s (%u) crashed with %s, and has no dump: %s",
                        crash->process->name, crash->request.pid, cause, crash->error.message);
        return;
    }
    const char *quote = text_quote_for(crash->path);
    char *news =
        memory_format("%s (%u) crashed with %s. To read its dump: heaptape report %s%s%s",
                      crash->process->name, crash->request.pid, cause, quote, crash->path, quote);
    collector->crashes->say(news);
    free(news);
}

static void finish(Collector *collector, Crash *crash) {
    if (crash->has_worker)
        pthread_join(crash->worker, NULL);
    if (!crash->process->ended)
        crash->ring->answer = 1;
    const Dump *dump = &crash->dump;
    TapeCrash entry = {.time = crash->time,
                       .address = dump->has_address ? dump->address : crash->notice.address,
                       .has_address = dump->has_address || crash->notice.has_address,
                       .thread = crash->thread,
                       .stack = add_stack(collector, crash),
                       .cause = dump->cause ? dump->cause : crash->name,
                       .dump = crash->is_written ? crash->path : NULL};
    entry.address = entry.has_address ? entry.address : 0;
    tape_writer_crash(collector->writer, &entry);
    symbolizer_submit(collector->symbolizer);
    tell(collector, crash, entry.cause);
    modules_unmap(&collector->modules, &crash->view.space, 0, UINT64_MAX);
    free(crash->view.space.items);
    dump_free(&crash->dump);
    free(crash->path);
    free(crash);
}

void crashes_follow(Collector *collector, bool wait) {
    Crashes *crashes = collector->crashes;
    for (size_t index = 0; crashes && index < crashes->pending.count;) {
        Crash **place = &crashes->pending.items[index];
        if (!wait && !(*place)->done) {
            index++;
            continue;
        }
        finish(collector, *place);
        memmove(place, place + 1, (--crashes->pending.count - index) * sizeof(Crash *));
        folder_prune(crashes->folder, collector->options->keep);
    }
}

void crashes_free(Collector *collector) {
    Crashes *crashes = collector->crashes;
    if (!crashes)
        return;
    free(crashes->folder);
    free(crashes->tape);
    free(crashes->pending.items);
    map_free(&crashes->reported);
    free(crashes);
}
