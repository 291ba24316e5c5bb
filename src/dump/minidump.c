//     thread      | id: 4 | 20 more | stack: address: 8, size: 4, offset: 4 |
//                 | context: size: 4, offset: 4 |
//     name        | thread: 4 | offset: 8 |
//     exception   | thread: 4 | 4 more | code: 4 | 20 more | parameters: 4 | 4 more |
//                 | 15 parameters: 8 each | context: size: 4, offset: 4 |
#include "dump/minidump.h"

#include "base/text.h"
#include "dump/minidump_cause.h"
#include "dump/minidump_modules.h"

#include <strings.h>

enum {
    THREAD_SIZE = 48,
    NAME_SIZE = 12,
    EXCEPTION_SIZE = 168,
    ARCHITECTURE_X86 = 0,
    ARCHITECTURE_X64 = 9,
    LAST_PLATFORM_OF_WINDOWS = 3,
    CONTEXT_32_SIZE = 200, // as far as they are read
    CONTEXT_64_SIZE = 256,
    MOST_SUSPECT_WORDS = 1024, // of the stack
    LOWEST_ADDRESS = 1 << 16
};

typedef struct {
    MinidumpFile file;
    MinidumpModules modules;
    Dump *dump;
    Buffer buffer;
    bool is_32_bit;
    MinidumpLocation fault_context;
} Reader;

static Cursor load_stream(Reader *reader, MinidumpStream stream, size_t most) {
    return minidump_file_load(&reader->file, reader->file.streams[stream], most, &reader->buffer);
}

static bool read_system(Reader *reader, Error *error) {
    const char *path = reader->file.input->path;
    Cursor system = load_stream(reader, MINIDUMP_SYSTEM, 24);
    if (cursor_left(&system) < 24)
        return error_set(error, "%s is a minidump that is %s: it names no processor.", path,
                         reader->file.is_cut ? "cut off or damaged" : "damaged");
    unsigned architecture = bytes_16_at(system, 0);
    if (bytes_32_at(system, 20) > LAST_PLATFORM_OF_WINDOWS)
        return error_set(error,
                         "%s is a minidump from a system other than Windows. Read it with the "
                         "tools of Breakpad or Crashpad.",
                         path);
    if (architecture != ARCHITECTURE_X86 && architecture != ARCHITECTURE_X64)
        return error_set(error, "%s is a minidump of a processor other than x86 and x64.", path);
    reader->is_32_bit = architecture == ARCHITECTURE_X86;
    return true;
}

static void read_process(Reader *reader) {
    Cursor miscellany = load_stream(reader, MINIDUMP_MISCELLANY, 12);
    reader->dump->pid = bytes_32_at(miscellany, 4) & 1 ? bytes_32_at(miscellany, 8) : 0;
    const char *comment = minidump_file_keep(
        &reader->file, load_stream(reader, MINIDUMP_COMMENT, 2 * MINIDUMP_LONGEST_TEXT));
    if (comment && strncmp(comment, MINIDUMP_TAPE_COMMENT, strlen(MINIDUMP_TAPE_COMMENT)) == 0)
        reader->dump->tape = comment + strlen(MINIDUMP_TAPE_COMMENT);
}

static void read_exception(Reader *reader) {
    if (reader->file.streams[MINIDUMP_EXCEPTION].size == 0)
        return;
    Cursor stream = load_stream(reader, MINIDUMP_EXCEPTION, EXCEPTION_SIZE);
    if (cursor_left(&stream) < EXCEPTION_SIZE) {
        dump_warn(reader->dump, "The dump has an exception, but its record cannot be read.");
        return;
    }
    MinidumpException exception = {.code = bytes_32_at(stream, 8),
                                   .parameter_count = bytes_32_at(stream, 32)};
    for (size_t index = 0; index < MINIDUMP_PARAMETERS; index++)
        exception.parameters[index] = reader->is_32_bit ? bytes_32_at(stream, 40 + 8 * index)
                                                        : minidump_64_at(stream, 40 + 8 * index);
    minidump_cause_describe(&exception, reader->dump);
    reader->dump->faulting_tid = bytes_32_at(stream, 0);
    reader->fault_context = minidump_location_at(stream, 160);
}

// The offsets are those in CONTEXT.
static bool read_context(Reader *reader, MinidumpLocation location, PeRegisters *registers) {
    static const uint8_t narrow[] = {176, 172, 168, 164, 196, 180, 160, 156};
    size_t size = reader->is_32_bit ? CONTEXT_32_SIZE : CONTEXT_64_SIZE;
    Cursor context = minidump_file_load(&reader->file, location, size, &reader->buffer);
    *registers = (PeRegisters){.is_32_bit = reader->is_32_bit};
    registers->ip = reader->is_32_bit ? bytes_32_at(context, 184) : minidump_64_at(context, 248);
    for (size_t index = 0; index < (reader->is_32_bit ? COUNT_OF(narrow) : PE_REGISTERS); index++)
        registers->general[index] = reader->is_32_bit ? bytes_32_at(context, narrow[index])
                                                      : minidump_64_at(context, 120 + 8 * index);
    return cursor_left(&context) == size;
}

static void suspect(Dump *dump, uint64_t value, uint64_t sp) {
    const uint64_t usual_stack = 1 << 16;
    if (value < LOWEST_ADDRESS || value % 8 != 0 || value >> 47 != 0 || value - sp < usual_stack ||
        dump_module_at(dump, value))
        return;
    for (size_t index = 0; index < dump->suspects.count; index++)
        if (dump->suspects.items[index] == value)
            return;
    if (dump->suspects.count < DUMP_MAX_SUSPECTS)
        ARRAY_PUSH(dump->suspects, value);
}

// The heap's functions are in ntdll, and the block is an argument of the outermost of them.
static void find_suspects(Reader *reader, PeFrame frame) {
    PeMemory memory = minidump_modules_memory(&reader->modules);
    const PeRegisters first = frame.registers;
    uint64_t sp = first.general[PE_SP], word_size = reader->is_32_bit ? 4 : 8, value;
    bool stays = true;
    for (int steps = 0; stays && steps < 32; steps++) {
        stays = pe_walk_step(&memory, &frame) == PE_STEPPED;
        const PeImage *image = memory.find_image(memory.context, frame.registers.ip);
        stays = stays && image && image->is_ntdll;
    }
    uint64_t words = (frame.registers.general[PE_SP] - sp) / word_size + 4;
    for (words = MIN_OF(words, MOST_SUSPECT_WORDS); words-- > 0;)
        if (pe_read_word(&memory, sp + words * word_size, reader->is_32_bit, &value))
            suspect(reader->dump, value, sp);
    for (size_t index = 0; index < PE_REGISTERS; index++)
        suspect(reader->dump, first.general[index], sp);
}

static void walk(Reader *reader, PeFrame frame, DumpThread *thread) {
    PeMemory memory = minidump_modules_memory(&reader->modules);
    DumpFrame last;
    PeStep step;
    do {
        last = (DumpFrame){frame.registers.ip, frame.is_exact};
        ARRAY_PUSH(thread->frames, last);
        step = pe_walk_step(&memory, &frame);
    } while (step == PE_STEPPED && thread->frames.count < DUMP_MAX_FRAMES &&
             dump_allow_step(reader->dump));
    thread->end = step == PE_OUTERMOST                      ? DUMP_STACK_WHOLE
                  : thread->frames.count == DUMP_MAX_FRAMES ? DUMP_STACK_CUT
                                                            : DUMP_STACK_UNFINISHED;
    if (step == PE_UNFINISHED && !reader->is_32_bit)
        minidump_modules_explain(&reader->modules, last.address);
}

// The thread that faulted has moved on into a handler since. The exception has its older context.
static void add_thread(Reader *reader, uint32_t tid, MinidumpLocation context) {
    Dump *dump = reader->dump;
    DumpThread thread = {.tid = tid, .end = DUMP_STACK_UNFINISHED};
    PeFrame frame = {.is_exact = true};
    bool at_fault = dump->cause && tid == dump->faulting_tid && reader->fault_context.size > 0 &&
                    read_context(reader, reader->fault_context, &frame.registers);
    if (at_fault || read_context(reader, context, &frame.registers))
        walk(reader, frame, &thread);
    else
        dump_warn(dump, "The dump lacks the registers of some threads.");
    if (at_fault && dump->is_heap_corruption)
        find_suspects(reader, frame);
    if (at_fault)
        reader->fault_context.size = 0;
    ARRAY_PUSH(dump->threads, thread);
}

static void read_threads(Reader *reader) {
    Buffer entries = {0};
    Cursor all = minidump_file_list(&reader->file, MINIDUMP_THREADS, THREAD_SIZE,
                                    MINIDUMP_MOST_THREADS, "threads", &entries);
    for (Cursor list = all; cursor_left(&list) > 0;) {
        Cursor entry = cursor_take(&list, THREAD_SIZE);
        MinidumpLocation stack = minidump_location_at(entry, 32);
        minidump_file_add_memory(
            &reader->file, (MinidumpRange){minidump_64_at(entry, 24), stack.size, stack.offset});
    }
    minidump_file_index_memory(&reader->file);
    while (cursor_left(&all) > 0) {
        Cursor entry = cursor_take(&all, THREAD_SIZE);
        add_thread(reader, bytes_32_at(entry, 0), minidump_location_at(entry, 40));
    }
    if (reader->fault_context.size > 0 && !dump_faulting_thread(reader->dump))
        add_thread(reader, reader->dump->faulting_tid, reader->fault_context);
    buffer_free(&entries);
}

static void name_threads(Reader *reader) {
    enum {
        MOST_TEXT = 16 << 20
    };
    Map threads = {0};
    for (size_t index = 0; index < reader->dump->threads.count; index++)
        map_set(&threads, reader->dump->threads.items[index].tid, (uint32_t)index + 1);
    Cursor list = minidump_file_list(&reader->file, MINIDUMP_THREAD_NAMES, NAME_SIZE,
                                     MINIDUMP_MOST_THREADS, "names of threads", &reader->buffer);
    for (size_t text = 0; cursor_left(&list) > 0 && text < MOST_TEXT;) {
        Cursor entry = cursor_take(&list, NAME_SIZE);
        uint32_t number = map_get(&threads, bytes_32_at(entry, 0));
        const char *name =
            number ? minidump_file_text(&reader->file, minidump_64_at(entry, 4)) : NULL;
        if (name) {
            reader->dump->threads.items[number - 1].name = name;
            text += strlen(name);
        }
    }
    map_free(&threads);
}

static void note_emulation(Reader *reader) {
    for (size_t index = 0; !reader->is_32_bit && index < reader->dump->modules.count; index++)
        if (strcasecmp(text_base_name(reader->dump->modules.items[index].file.path),
                       "wow64cpu.dll") == 0)
            dump_warn(reader->dump, "This is a 64-bit dump of a 32-bit process, and its stacks are "
                                    "the emulator's. Take it with 'heaptape dump' instead.");
}

static bool read_streams(Reader *reader, Error *error) {
    if (!minidump_file_open(&reader->file, error) || !read_system(reader, error))
        return false;
    read_process(reader);
    read_exception(reader);
    reader->modules.is_32_bit = reader->is_32_bit;
    minidump_modules_read(&reader->modules);
    read_threads(reader);
    name_threads(reader);
    note_emulation(reader);
    if (reader->dump->threads.count == 0)
        return error_set(error, "%s is a minidump that is %s: it has no threads.",
                         reader->file.input->path,
                         reader->file.is_cut ? "cut off or damaged" : "damaged");
    if (reader->file.is_cut)
        dump_warn(reader->dump, "The dump is cut off or damaged: parts of it lie beyond its end.");
    return true;
}

bool minidump_read(const DumpInput *input, Dump *dump, Error *error) {
    Reader reader = {.file = {.input = input, .dump = dump}, .dump = dump};
    reader.modules.file = &reader.file;
    bool is_read = read_streams(&reader, error);
    minidump_modules_free(&reader.modules);
    minidump_file_close(&reader.file);
    buffer_free(&reader.buffer);
    return is_read;
}
