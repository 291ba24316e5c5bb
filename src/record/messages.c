#include "record/crashes/crashes.h"
#include "record/io.h"
#include "record/spans.h"

#include <string.h>

// A private copy, which the program cannot change while it is read.
typedef struct {
    union {
        WireProcess process;
        WireThread thread;
        WireModule module;
        WireExec exec;
        WireMapping mapping;
        WireHeap heap;
        WireObject object;
        WireCall call;
        WireQuestion question;
        WireCrash crash;
        uint32_t blind_spot;
    };
    uint64_t stamp;
    size_t text_size;
    const char *second_text; // what follows the first NUL
    char text[WIRE_MAX_TEXT + 2];
} Message;

static const size_t body_sizes[WIRE_MESSAGE_TYPES] = {
    [WIRE_PROCESS] = sizeof(WireProcess),      [WIRE_THREAD] = sizeof(WireThread),
    [WIRE_THREAD_NAME] = sizeof(WireThread),   [WIRE_MODULE] = sizeof(WireModule),
    [WIRE_UNLOAD] = sizeof(WireModule),        [WIRE_EXEC] = sizeof(WireExec),
    [WIRE_EXEC_FAILED] = sizeof(WireExec),     [WIRE_BLIND_SPOT] = sizeof(uint32_t),
    [WIRE_MAPPING] = sizeof(WireMapping),      [WIRE_SYSTEM_HEAP] = sizeof(WireHeap),
    [WIRE_IO_OBJECT] = sizeof(WireObject),     [WIRE_IO_CALL] = sizeof(WireCall),
    [WIRE_IO_QUESTION] = sizeof(WireQuestion), [WIRE_CRASH] = sizeof(WireCrash)};

static void join(Reader *reader, Process *process) {
    reader->process = process;
    reader->blocks = &process->blocks;
    ARRAY_PUSH(process->readers, reader);
}

static bool start_process(Collector *collector, Reader *reader, const Message *message) {
    if (reader->process || message->process.key == 0)
        return false;
    join(reader, processes_start(collector, &message->process, message->stamp, message->text,
                                 message->second_text));
    return true;
}

static bool start_thread(Collector *collector, Reader *reader, const Message *message) {
    Process *process = processes_find(collector, &collector->by_key, message->thread.process);
    if (!process || process->ended || (reader->process && reader->process != process))
        return false;
    if (!reader->process)
        join(reader, process);
    uint32_t tid = message->thread.tid;
    if (!message->thread.again || map_get(&process->threads, tid) == 0)
        map_set(&process->threads, tid,
                spans_claim_thread(collector, process, tid, message->text) + 1);
    uint32_t thread = map_get(&process->threads, tid) - 1;
    const Reader *twin = NULL;
    for (size_t index = 0; message->thread.again && index < process->readers.count; index++)
        if (process->readers.items[index] != reader &&
            process->readers.items[index]->thread == thread)
            twin = process->readers.items[index];
    reader_set_thread(reader, thread, twin);
    return true;
}

static void name_thread(Collector *collector, const Process *process, const Message *message) {
    // A thread that has not recorded yet will bring its name when it does.
    uint32_t thread = map_get(&process->threads, message->thread.tid);
    if (thread != 0)
        tape_writer_name_thread(collector->writer, thread - 1, message->text);
}

static bool load_module(Collector *collector, Process *process, Message *message) {
    const WireModule *module = &message->module;
    if (module->build_id_size > WIRE_MAX_BUILD_ID || module->start > module->end)
        return false;
    Mapping mapping = {module->start, module->end, module->bias,
                       modules_identify(&collector->modules, process->watch.pid, module,
                                        message->text, message->second_text)};
    if (mapping.start == mapping.end || modules_is_mapped(&process->view.space, &mapping))
        return true;
    // Generated code may have been there.
    if (process->generated.frames.count > 0)
        stacks_forget(&process->view);
    modules_map(&collector->modules, &process->view.space, &mapping);
    if (mapping.module != TAPE_NONE)
        tape_writer_map_module(collector->writer, process->index, mapping.module, mapping.bias,
                               collector->clock.time);
    return true;
}

static void note_blind_spot(Collector *collector, const Process *process, uint32_t spot,
                            const char *cause) {
    if (spot == WIRE_BLIND_CRASHES) {
        warnings_remark(&collector->warnings, 0, "A crash of %s may leave no dump: %s.",
                        process->name, cause);
        return;
    }
    if (collector->modules.header->sample_interval == WIRE_NO_HEAP && spot != WIRE_BLIND_MAPPINGS &&
        spot != WIRE_BLIND_SANDBOX && spot != WIRE_BLIND_NAMESPACE && spot != WIRE_BLIND_CHILDREN &&
        !warnings_is_about_io(spot))
        return;
    // An agent repeats what it has found in an earlier recording.
    if (warnings_is_about_io(spot) && !collector->io)
        return;
    // A warning that names the allocator says more.
    const AddressSpace *space = &process->view.space;
    for (size_t index = 0; spot == WIRE_BLIND_OWN_MALLOC && index < space->count; index++)
        if (map_get(&collector->modules.with_allocator, space->items[index].module))
            return;
    warnings_add_blind_spot(&collector->warnings, process->name, spot, cause);
}

void messages_mark(Collector *collector, uint32_t process, const char *label) {
    // Without history, only their times tell which blocks came before it.
    collector->clock.time += !collector->history;
    tape_writer_mark(collector->writer, process, label, collector->clock.time);
}

static bool apply_to_thread(Collector *collector, Reader *reader, WireMessage type,
                            const char *name) {
    if (reader->thread == TAPE_NONE)
        return false;
    if (type == WIRE_TAG_PUSH)
        annotations_push_tag(collector, reader, name);
    else if (type == WIRE_TAG_POP)
        annotations_pop_tag(collector, reader);
    else if (type == WIRE_USE_HEAP)
        annotations_use_heap(collector, reader, name);
    else
        annotations_reset_heap(collector, reader, name);
    return true;
}

static bool apply_to_io(Collector *collector, const Reader *reader, WireMessage type,
                        const Message *message) {
    if (reader->thread == TAPE_NONE)
        return false;
    if (type == WIRE_IO_OBJECT)
        return io_define(collector, &message->object, message->text);
    if (type == WIRE_IO_QUESTION)
        return io_answer(collector, reader, &message->question);
    WireAddress peer = {.size = (uint16_t)MIN_OF(message->text_size, sizeof peer.bytes)};
    memcpy(peer.bytes, message->text, peer.size);
    return io_add_call(collector, reader, &message->call, &peer, message->stamp);
}

static bool apply_to_process(Collector *collector, Process *process, WireMessage type,
                             Message *message) {
    switch (type) {
    case WIRE_THREAD_NAME:
        name_thread(collector, process, message);
        return true;
    case WIRE_MODULE:
        return load_module(collector, process, message);
    case WIRE_UNLOAD:
        modules_unmap(&collector->modules, &process->view.space, message->module.start,
                      message->module.end);
        stacks_forget(&process->view);
        return true;
    case WIRE_EXEC:
        if (!collector->on_spawn ||
            collector->on_spawn(collector->spawn_context, message->exec.pid))
            expectations_add(collector, process, &message->exec, message->text);
        return true;
    case WIRE_EXEC_FAILED:
        expectations_cancel(collector, &message->exec);
        return true;
    case WIRE_EXITING:
        process->exiting = true;
        residents_sample(collector, process);
        return true;
    case WIRE_MARK:
        messages_mark(collector, process->index, message->text);
        return true;
    case WIRE_BLIND_SPOT:
        note_blind_spot(collector, process, message->blind_spot, message->text);
        return true;
    default:
        return false;
    }
}

bool messages_apply(Collector *collector, Reader *reader, const uint64_t *record, size_t words) {
    uint64_t head = *(const volatile uint64_t *)(record + 1);
    size_t size = (size_t)(head >> 32), type = (uint32_t)head;
    if (type >= WIRE_MESSAGE_TYPES || size > (words - 2) * sizeof *record ||
        size < body_sizes[type] || size - body_sizes[type] > WIRE_MAX_TEXT)
        return false;
    Message message;
    size_t text_size = size - body_sizes[type];
    memcpy(&message, record + 2, body_sizes[type]);
    memcpy(message.text, (const char *)(record + 2) + body_sizes[type], text_size);
    message.text[text_size] = message.text[text_size + 1] = '\0';
    message.second_text = message.text + strlen(message.text) + 1;
    message.stamp = record[0];
    message.text_size = text_size;
    if (type >= WIRE_IO_OBJECT && type <= WIRE_IO_QUESTION)
        return apply_to_io(collector, reader, type, &message);
    if (type == WIRE_CRASH)
        return reader->thread != TAPE_NONE &&
               crashes_begin(collector, reader, &message.crash, message.text);
    if (type == WIRE_PROCESS)
        return start_process(collector, reader, &message);
    if (type == WIRE_THREAD)
        return start_thread(collector, reader, &message);
    if (type == WIRE_MAPPING)
        return reader->thread != TAPE_NONE && mappings_change(collector, reader, &message.mapping);
    if (type == WIRE_SYSTEM_HEAP)
        return reader->thread != TAPE_NONE &&
               heaps_apply(collector, reader, &message.heap, message.text);
    if (type >= WIRE_TAG_PUSH && type <= WIRE_RESET_HEAP)
        return apply_to_thread(collector, reader, type, message.text);
    return reader->process && apply_to_process(collector, reader->process, type, &message);
}
