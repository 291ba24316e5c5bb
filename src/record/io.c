#include "record/io.h"

#include "base/units.h"
#include "record/io_names.h"
#include "record/io_outside.h"
#include "record/spans.h"

#include <stdio.h>
#include <string.h>

enum {
    IO_TABLE = 1U << TAPE_IO,
    MOST_OBJECTS = 1 << 20,
    MOST_PENDING = 1 << 20,
    FIRST_LOOK = 100000, // microseconds, as is the next
    LOOK_INTERVAL = 1000000,
    LOOK_SHARE = 200 // looking takes at most this part of the time
};

typedef struct {
    uint32_t name, peer;   // from spans_name
    uint16_t local_length; // of the name of a socket, without the other end; 0 for a file
    bool is_stream;
} Object;

// An overlapped call that has been issued.
typedef struct {
    uint64_t since;
    SpanLane lane;
    uint32_t stack;
    uint32_t next_vacant;
    bool peeks;
} Pending;

typedef struct Io {
    uint32_t kinds[WIRE_CALL_KIND_COUNT];
    ARRAY_OF(Object) objects;
    Map by_key; // the index, plus 1, as are the next two
    Map by_token;
    uint32_t first_vacant;
    ARRAY_OF(Pending) pending;
    uint64_t next_look;
} Io;

void io_open(Collector *collector) {
#define NAME(constant, name) name,
    static const char *const names[] = {WIRE_CALL_KINDS(NAME)};
    if (!collector->options->io)
        return;
    collector->header->record_io = true;
    collector->io = memory_zeroed(1, sizeof *collector->io);
    collector->io->next_look = FIRST_LOOK;
    for (size_t kind = 0; kind < COUNT_OF(names); kind++)
        collector->io->kinds[kind] = spans_name(collector, names[kind]);
}

static void warn_of_limit(Collector *collector) {
    warnings_add_for(&collector->warnings, IO_TABLE,
                     "After %s names of files, connections and peers, calls on new ones are "
                     "counted without a name.",
                     units_count(MOST_OBJECTS).text);
}

static uint32_t number_name(Collector *collector, const char *text) {
    uint32_t number = spans_name(collector, text);
    if (number == 0 && *text)
        warn_of_limit(collector);
    return number;
}

static void name_ends(Collector *collector, Object *object, const char *local, const char *peer) {
    char both[2 * sizeof(IoName) + sizeof " -> "];
    snprintf(both, sizeof both, "%.*s%s%s", (int)object->local_length, local, *peer ? " -> " : "",
             peer);
    object->name = number_name(collector, both);
    object->peer = number_name(collector, peer);
}

static Object name_object(Collector *collector, const WireObject *description, const char *text) {
    if (description->type == WIRE_OBJECT_FILE)
        return (Object){.name = number_name(collector, text)};
    IoName local = io_names_local(description);
    Object object = {.local_length = (uint16_t)strlen(local.text),
                     .is_stream = description->type == WIRE_OBJECT_TCP ||
                                  description->type == WIRE_OBJECT_UNIX_STREAM};
    name_ends(collector, &object, local.text, io_names_peer(description).text);
    return object;
}

bool io_define(Collector *collector, const WireObject *object, const char *text) {
    Io *io = collector->io;
    if (!io || object->type >= WIRE_OBJECT_TYPES)
        return false;
    uint32_t number = map_get(&io->by_key, object->key);
    if (number != 0) {
        io->objects.items[number - 1] = name_object(collector, object, text);
    } else if (io->objects.count < MOST_OBJECTS) {
        ARRAY_PUSH(io->objects, name_object(collector, object, text));
        map_set(&io->by_key, object->key, (uint32_t)io->objects.count);
    } else {
        warn_of_limit(collector);
    }
    return true;
}

// A connected stream ignores the address that a call names.
static SpanLane find_lane(Collector *collector, const Reader *reader, const WireCall *call,
                          const WireAddress *address) {
    const Io *io = collector->io;
    uint32_t number = map_get(&io->by_key, call->object);
    Object object = number != 0 ? io->objects.items[number - 1] : (Object){0};
    if (address->size > 0 && object.name && object.local_length > 0 &&
        !(object.is_stream && object.peer)) {
        IoName peer = io_names_address(address);
        if (peer.text[0])
            name_ends(collector, &object, string_pool_text(&collector->spans.names, object.name),
                      peer.text);
    }
    return (SpanLane){.table = TAPE_IO,
                      .thread = reader->thread,
                      .kind = io->kinds[call->kind],
                      .object = object.name,
                      .peer = object.peer,
                      .tag = reader->tags->current};
}

static void write_span(Collector *collector, const Pending *start, const WireCall *end,
                       uint64_t stamp) {
    const Clock *clock = &collector->clock;
    uint64_t delay = clock_nanoseconds_between(clock, end->until, stamp) / 1000;
    spans_add(collector, TAPE_IO,
              (TapeSpan){.end = clock->time - MIN_OF(delay, clock->time),
                         .length = clock_nanoseconds_between(clock, start->since, end->until),
                         .size = start->peeks ? 0 : end->size,
                         .detail = end->error,
                         .stack = start->stack,
                         .thread = spans_lane(collector, start->lane)});
}

// Tokens are addresses, which leave 16 bits free.
static uint64_t token_key(const Reader *reader, const WireCall *call) {
    return call->token ^ (uint64_t)reader->process->index << 48;
}

static void issue(Collector *collector, const Reader *reader, const WireCall *call,
                  const Pending *start) {
    Io *io = collector->io;
    uint32_t number = map_get(&io->by_token, token_key(reader, call));
    if (number != 0 || io->by_token.count >= MOST_PENDING) {
        warnings_add_blind_spot(&collector->warnings, reader->process->name, WIRE_BLIND_IO,
                                "it has overlapped calls whose end heaptape cannot follow");
    } else if (io->first_vacant != 0) {
        number = io->first_vacant;
        io->first_vacant = io->pending.items[number - 1].next_vacant;
    } else {
        ARRAY_PUSH(io->pending, *start);
        number = (uint32_t)io->pending.count;
    }
    if (number == 0)
        return;
    io->pending.items[number - 1] = *start;
    map_set(&io->by_token, token_key(reader, call), number);
}

// A program can hear of one completion in several ways. The first counts.
static void complete(Collector *collector, const Reader *reader, const WireCall *call,
                     uint64_t stamp) {
    Io *io = collector->io;
    uint32_t number = map_get(&io->by_token, token_key(reader, call));
    Pending *start = number != 0 ? &io->pending.items[number - 1] : NULL;
    if (!start || (call->since != 0 && call->since != start->since))
        return;
    write_span(collector, start, call, stamp);
    map_remove(&io->by_token, token_key(reader, call));
    start->next_vacant = io->first_vacant;
    io->first_vacant = number;
}

bool io_add_call(Collector *collector, const Reader *reader, const WireCall *call,
                 const WireAddress *peer, uint64_t stamp) {
    if (!collector->io || call->kind >= WIRE_CALL_KIND_COUNT)
        return false;
    if (call->part == WIRE_CALL_COMPLETED) {
        complete(collector, reader, call, stamp);
        return true;
    }
    Pending start = {call->since, find_lane(collector, reader, call, peer), reader->call_stack,
                     .peeks = call->peeks != 0};
    if (call->part == WIRE_CALL_ISSUED)
        issue(collector, reader, call, &start);
    else
        write_span(collector, &start, call, stamp);
    return true;
}

static WireAnswer describe(Collector *collector, const Process *process,
                           const WireQuestion *question) {
    WireObject object = {.key = question->key};
    char name[WIRE_MAX_PATH] = "";
    WireAnswer answer =
        io_outside_describe(process->identity.pid, question->descriptor, &object, name);
    if (answer == WIRE_ANSWER_NO)
        return answer;
    if (answer == WIRE_UNANSWERED) {
        warnings_add_blind_spot(&collector->warnings, process->name, WIRE_BLIND_IO_NAMES,
                                "it has a seccomp filter, and heaptape may not look at its "
                                "descriptors from outside. Run heaptape as root");
        if (!*name)
            snprintf(name, sizeof name, "descriptor %d", question->descriptor);
    }
    io_define(collector, &object, name);
    return answer == WIRE_UNANSWERED ? WIRE_ANSWER_YES : answer;
}

bool io_answer(Collector *collector, const Reader *reader, const WireQuestion *question) {
    if (!collector->io)
        return false;
    const Process *process = reader->process;
    reader->ring->answer = question->topic == WIRE_ASK_TO_DESCRIBE
                               ? describe(collector, process, question)
                           : io_outside_is_filtered(process->identity.pid) ? WIRE_ANSWER_YES
                                                                           : WIRE_ANSWER_NO;
    return true;
}

// liburing makes its system calls itself, so no hook tells of it.
void io_follow(Collector *collector) {
    if (!collector->io || collector->clock.time < collector->io->next_look)
        return;
    uint64_t start = arena_nanoseconds(collector->arena);
    for (size_t index = 0; index < collector->running.count; index++) {
        const Process *process = collector->running.items[index];
        if (io_outside_has_queues(process->identity.pid))
            warnings_add_blind_spot(&collector->warnings, process->name, WIRE_BLIND_IO_QUEUES, "");
    }
    uint64_t spent = (arena_nanoseconds(collector->arena) - start) / 1000;
    collector->io->next_look = collector->clock.time + MAX_OF(LOOK_INTERVAL, spent * LOOK_SHARE);
}

void io_stop(Collector *collector) {
    if (collector->io && collector->io->by_token.count > 0)
        warnings_remark(&collector->warnings, IO_TABLE,
                        "Overlapped calls that were still under way, or whose end heaptape could "
                        "not follow, are left out: %s.",
                        units_count(collector->io->by_token.count).text);
}

void io_free(Io *io) {
    if (!io)
        return;
    free(io->objects.items);
    free(io->pending.items);
    map_free(&io->by_key);
    map_free(&io->by_token);
    free(io);
}
