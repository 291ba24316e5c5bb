// One record to a line: a letter, a space and hexadecimal fields.
//
//     v TOOL FORMAT    X COMMAND    I PAGE_SIZE PAGES    c MILLISECONDS    R RESIDENT_PAGES
//     s, i, t          strings, locations and stack nodes: see heaptrack_code.h
//     a SIZE NODE      a kind of block      + KIND                - KIND       (formats 1 to 3)
//                                           + SIZE NODE POINTER   - POINTER    (format 0)
#include "import/heaptrack.h"

#include "base/text.h"
#include "base/units.h"
#include "import/heaptrack_code.h"
#include "import/live_blocks.h"
#include "tape/sink.h"

#include <inttypes.h>
#include <string.h>

enum {
    NEWEST_FORMAT = 3,
    FIRST_SIZED_FORMAT = 3,
    ONE_FIELD_FORMAT_1 = 0x10200,
    SIZE_BITS = 56, // a larger block or resident size is damage
    TIME_BITS = 48, // and so are more milliseconds
    LONGEST_COMMAND = 64 << 10,
    DOUBTFUL_JUMP = 60000000, // microseconds
    PROGRESS_LINES = 1 << 16
};

typedef struct {
    uint64_t size;
    uint32_t stack, queue;
} Kind;

typedef struct {
    const char *path;
    TapeWriter *writer;
    uint64_t format, page_size;
    uint64_t time, doubted_time;
    Buffer command;
    bool in_command; // a line that is no record continues an argument with a line break in it
    bool has_process, has_events, raw;
    HeaptrackCode code;
    ARRAY_OF(Kind) kinds;
    Map pointers; // the queue of each
    LiveBlocks live;
    uint64_t skipped, first_skipped; // lines
} Converter;

static bool has_record_shape(Line line) {
    return line_length(&line) == 1 || line.next[1] == ' ';
}

static Line fields_of(Line line) {
    return (Line){line.next + MIN_OF(line_length(&line), 2), line.end};
}

static bool is_empty(Line line) {
    return line_is_over(&line) || *line.next == '#';
}

static bool read_version(Line fields, uint64_t *format) {
    uint64_t tool;
    if (!line_number(&fields, &tool))
        return false;
    *format = tool == ONE_FIELD_FORMAT_1;
    return line_is_over(&fields) || line_numbers(&fields, format, 1);
}

bool heaptrack_recognise(Lines *lines, Line *first) {
    do {
        if (!lines_next(lines, first))
            return false;
    } while (is_empty(*first));
    uint64_t format;
    return has_record_shape(*first) && *first->next &&
           (*first->next == 'v' ? read_version(fields_of(*first), &format)
                                : strchr("XIAxmsic+", *first->next) != NULL);
}

// Waits for the first event, by which time the file has said what it can of the program.
static void add_process(Converter *converter) {
    converter->has_process = true;
    buffer_put(&converter->command, "", 1);
    const char *command = (char *)converter->command.bytes;
    size_t length = strcspn(command, " \n");
    if (length == 0 || (converter->code.windows && !command[1])) {
        command = converter->code.program ? converter->code.program : "unknown";
        length = strlen(command);
    }
    char *program = memory_format("%.*s", (int)length, command);
    const char *name = text_base_name(program);
    tape_writer_add_process(converter->writer,
                            &(TapeProcess){0, TAPE_NONE, name, command, 0, TAPE_NEVER});
    tape_writer_add_thread(converter->writer, &(TapeThread){.name = name});
    free(program);
}

static void add_to_command(Converter *converter, Line text) {
    buffer_put(&converter->command, text.next,
               MIN_OF(line_length(&text), LONGEST_COMMAND - converter->command.size));
}

static bool take_command(Converter *converter, Line text) {
    // A second command means that two files were joined, and its numbers start again.
    if (converter->command.size > 0)
        return false;
    while (!line_is_over(&text) && text.end[-1] == ' ')
        text.end--;
    add_to_command(converter, text);
    // winheaptrack prints a wide path as a narrow one, which leaves its first character.
    size_t length = line_length(&text);
    converter->code.windows =
        converter->format == 0 && (length == 1 || (length > 1 && text.next[1] == ':'));
    return true;
}

static bool take_time(Converter *converter, Line fields) {
    uint64_t milliseconds;
    if (!line_numbers(&fields, &milliseconds, 1))
        return false;
    if (milliseconds >> TIME_BITS)
        return converter->code.windows;
    uint64_t time = milliseconds * 1000, doubted = converter->doubted_time;
    converter->doubted_time = time;
    // winheaptrack's timer starts before its clock is set. A leap counts once the next tick agrees.
    if (converter->code.windows &&
        (!converter->has_events ||
         (time > converter->time + DOUBTFUL_JUMP && time - doubted > DOUBTFUL_JUMP)))
        return true;
    converter->time = MAX_OF(converter->time, time);
    return true;
}

static bool take_page_size(Converter *converter, Line fields) {
    uint64_t numbers[2];
    if (!line_numbers(&fields, numbers, 2))
        return false;
    converter->page_size = numbers[0];
    return true;
}

static bool take_resident(Converter *converter, Line fields) {
    uint64_t pages, bytes;
    if (!line_numbers(&fields, &pages, 1) ||
        __builtin_mul_overflow(pages, converter->page_size, &bytes) || bytes >> SIZE_BITS)
        return false;
    if (!converter->has_process)
        add_process(converter);
    tape_writer_resident(converter->writer, &(TapeResident){converter->time, bytes, 0});
    return true;
}

static bool read_kind(const Converter *converter, const uint64_t *numbers, Kind *kind) {
    *kind = (Kind){.size = numbers[0]};
    return !(kind->size >> SIZE_BITS) &&
           heaptrack_code_stack(&converter->code, numbers[1], &kind->stack);
}

static bool take_kind(Converter *converter, Line fields) {
    uint64_t numbers[2];
    Kind kind;
    if (!line_numbers(&fields, numbers, 2) || !read_kind(converter, numbers, &kind))
        return false;
    ARRAY_PUSH(converter->kinds, kind);
    return true;
}

static void write_event(Converter *converter, bool allocates, Kind *kind, uint64_t address) {
    if (!converter->has_process)
        add_process(converter);
    converter->has_events = true;
    TapeEvent event = {.size = kind->size, .time = converter->time, .stack = kind->stack};
    if (allocates) {
        uint64_t block = tape_writer_allocate(converter->writer, TAPE_HEAP, &event, address);
        // winheaptrack logs a free late, when the pointer may have been given out again.
        live_blocks_add(&converter->live, &kind->queue,
                        (LiveEntry){block, kind->size, kind->stack, 0}, !converter->code.windows);
    } else if (kind->queue == 0) {
        tape_writer_unknown_free(converter->writer, event.time, 0);
    } else {
        LiveEntry entry = live_blocks_take(&converter->live, &kind->queue);
        event.kind = TAPE_FREE;
        event.block = entry.block;
        event.size = entry.size;
        event.stack = entry.stack;
        tape_writer_free(converter->writer, TAPE_HEAP, &event, address);
    }
}

static bool take_pointer_event(Converter *converter, bool allocates, Line fields) {
    uint64_t numbers[3];
    Kind kind = {0};
    if (!line_numbers(&fields, numbers, allocates ? 3 : 1))
        return false;
    uint64_t pointer = numbers[allocates ? 2 : 0];
    if (pointer == 0)
        return true;
    if (allocates && !read_kind(converter, numbers, &kind))
        return false;
    kind.queue = map_get(&converter->pointers, pointer);
    write_event(converter, allocates, &kind, pointer);
    if (kind.queue)
        map_set(&converter->pointers, pointer, kind.queue);
    else
        map_remove(&converter->pointers, pointer);
    return true;
}

static bool take_event(Converter *converter, bool allocates, Line fields) {
    if (converter->format == 0)
        return take_pointer_event(converter, allocates, fields);
    uint64_t kind;
    if (!line_numbers(&fields, &kind, 1) || kind >= converter->kinds.count)
        return false;
    write_event(converter, allocates, &converter->kinds.items[kind], 0);
    return true;
}

typedef enum {
    SOUND,
    MALFORMED,
    UNKNOWN
} Verdict;

static Verdict verdict_of(bool sound) {
    return sound ? SOUND : MALFORMED;
}

static Verdict take_record(Converter *converter, char type, Line fields) {
    HeaptrackCode *code = &converter->code;
    switch (type) {
    case '+':
    case '-':
        return verdict_of(take_event(converter, type == '+', fields));
    case 'a':
        return verdict_of(take_kind(converter, fields));
    case 's':
        return verdict_of(
            heaptrack_code_string(code, fields, converter->format >= FIRST_SIZED_FORMAT));
    case 'i':
        return verdict_of(heaptrack_code_location(code, fields));
    case 't':
        return verdict_of(heaptrack_code_node(code, fields));
    case 'c':
        return verdict_of(take_time(converter, fields));
    case 'R':
        return verdict_of(take_resident(converter, fields));
    case 'I':
        return verdict_of(take_page_size(converter, fields));
    case 'X':
        return verdict_of(take_command(converter, fields));
    case 'A': // the recorder attached
    case 'S': // a suppression; queries drop nothing unasked
        return SOUND;
    case 'x':
    case 'm':
        converter->raw = code->strings.count == 0 && !converter->has_events;
        return MALFORMED;
    case 'v':
        return MALFORMED;
    default:
        return UNKNOWN;
    }
}

// Whether a line after the command is a record that can come before any other.
static bool ends_command(Line line) {
    uint64_t number;
    Line fields = fields_of(line);
    return has_record_shape(line) &&
           (*line.next == 's' ? !memchr(fields.next, '=', MIN_OF(line_length(&fields), 1))
                              : strchr("Iac", *line.next) && line_number(&fields, &number));
}

// Returns false if nothing after this line can be trusted.
static bool take_line(Converter *converter, Line line, uint64_t number) {
    if (UNLIKELY(is_empty(line)))
        return true;
    if (UNLIKELY(converter->in_command) && !ends_command(line)) {
        if (*line.next != 'A' || line_length(&line) > 1) {
            const char *newline = "\n";
            add_to_command(converter, (Line){newline, newline + 1});
            add_to_command(converter, line);
        }
        return true;
    }
    Verdict verdict =
        has_record_shape(line) ? take_record(converter, *line.next, fields_of(line)) : MALFORMED;
    converter->in_command = *line.next == 'X' && converter->format > 0 && !converter->has_process;
    if (LIKELY(verdict == SOUND))
        return true;
    // winheaptrack's threads write over each other's lines, and what follows is good again.
    if (verdict == MALFORMED && (!converter->code.windows || converter->raw))
        return false;
    if (converter->skipped++ == 0)
        converter->first_skipped = number;
    return true;
}

static void warn_of_gap(Converter *converter, char *text) {
    tape_writer_warn(converter->writer, (TapeWarning){.text = text, .gap = true});
    free(text);
}

static void take_lines(Converter *converter, Lines *lines, Line line, const Progress *progress) {
    const char *failure = NULL;
    do {
        if (!take_line(converter, line, lines->number))
            failure = "that line is malformed, or refers to something that was never defined";
        if (lines->number % PROGRESS_LINES != 0)
            continue;
        progress_report(progress, unpack_done(lines->unpacker));
        if (tape_sink_failed(tape_writer_sink(converter->writer)))
            return;
    } while (!failure && lines_next(lines, &line));
    if (failure || lines->failure)
        warn_of_gap(converter,
                    memory_format("The file is incomplete: it is read only up to line %" PRIu64
                                  ", at %s, because %s.",
                                  lines->number + !failure, units_time(converter->time).text,
                                  failure ? failure : lines->failure));
    if (converter->skipped > 0)
        warn_of_gap(converter,
                    memory_format("The file is incomplete: %s garbled or unknown %s skipped, "
                                  "starting at line %" PRIu64 ".",
                                  units_count(converter->skipped).text,
                                  converter->skipped == 1 ? "line was" : "lines were",
                                  converter->first_skipped));
}

static void describe_origin(const Converter *converter) {
    const char *origin = "a heaptrack file";
    const char *warning =
        "This is a heaptrack file: it has no threads, addresses or lifetimes. Its times are in "
        "ticks of about 10 ms, and which of several equal blocks a free ends is a guess.";
    uint32_t lacks = TAPE_LACKS_THREADS | TAPE_LACKS_PROCESS_IDS;
    if (converter->code.windows) {
        origin = "a winheaptrack file";
        warning = "This is a winheaptrack file: it has no threads and only malloc and free, its "
                  "times are in milliseconds, and its sizes and addresses are cut to 32 bits.";
    } else if (converter->format == 0) {
        warning = "This is a heaptrack file: it has no threads, and its times are in ticks of "
                  "about 10 ms, so lifetimes are estimates.";
    } else {
        lacks |= TAPE_LACKS_ADDRESSES | TAPE_LACKS_LIFETIMES;
    }
    tape_writer_set_origin(converter->writer, origin, lacks);
    tape_writer_warn(converter->writer, (TapeWarning){.text = warning});
}

static bool check_kind_of_file(const Converter *converter, bool has_version, Error *error) {
    if (converter->raw)
        return error_set(error,
                         "%s is a raw heaptrack file, which has no symbols yet. On the machine "
                         "that recorded it, decompress it and pipe it through heaptrack_interpret.",
                         converter->path);
    return has_version || converter->has_events || converter->code.nodes.count > 0 ||
           error_set(error,
                     "%s is not a tape, and has none of a heaptrack file's allocations. Make a "
                     "tape with 'heaptape record'.",
                     converter->path);
}

bool heaptrack_convert(Lines *lines, Line first, const char *path, TapeWriter *writer,
                       const Progress *progress, uint64_t *duration, Error *error) {
    Converter converter = {.path = path, .writer = writer, .code.writer = writer};
    bool has_version = *first.next == 'v' && read_version(fields_of(first), &converter.format);
    if (converter.format > NEWEST_FORMAT)
        return error_set(error,
                         "%s is a heaptrack file of format %" PRIu64
                         ", and this heaptape reads formats 0 to %d. Upgrade heaptape.",
                         path, converter.format, NEWEST_FORMAT);
    take_lines(&converter, lines, has_version ? (Line){first.end, first.end} : first, progress);
    bool sound = check_kind_of_file(&converter, has_version, error);
    if (!converter.has_process)
        add_process(&converter);
    describe_origin(&converter);
    *duration = converter.time;
    heaptrack_code_finish(&converter.code);
    buffer_free(&converter.command);
    free(converter.kinds.items);
    map_free(&converter.pointers);
    free(converter.live.entries.items);
    return sound;
}
