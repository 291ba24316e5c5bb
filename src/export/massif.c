// Valgrind's Massif: snapshots at equal steps of the window, and one at the very peak.
// A detailed snapshot has a tree of the live bytes, from their sites outwards.
#include "base/text.h"
#include "export/names.h"
#include "export/replay.h"

#include <inttypes.h>

enum {
    STEPS = 100,
    DETAILED_EVERY = 10,
    DEEPEST = 200,  // Massif's own limit
    THRESHOLD = 100 // places with less than this part of a snapshot are summed
};

// The live bytes of one stack, on their way outwards through its calls.
typedef struct {
    uint64_t call; // 0 once the stack has ended
    uint64_t bytes;
    StackPosition position;
} Share;

typedef struct {
    uint64_t bytes;
    size_t first, count; // among the shares
} Branch;

typedef struct {
    const TapeCatalog *catalog;
    const Tally *tally;
    const Sites *sites;
    Stream *output;
    uint64_t *live; // bytes, by stack
    uint64_t level;
    Timeline steps;
    size_t step;
    uint64_t step_time;
    bool has_peak;
    unsigned snapshots;
} Writer;

// Takes over `text`. ms_print takes all after a '#' for a comment.
static void put_printable(Writer *writer, char *text) {
    for (char *hash = text; (hash = strchr(hash, '#')) != NULL;)
        *hash = '_';
    stream_text(writer->output, text);
    free(text);
}

static void put_label(Writer *writer, const Share *share) {
    if (share->call == 0) {
        stream_text(writer->output, "0x0: (no further callers)\n");
        return;
    }
    StackCall call = stack_call(writer->catalog, share->position);
    stream_format(writer->output, "0x%" PRIX64 ": ", call.offset);
    put_printable(writer, text_printable(call.function ? call.function : "???"));
    if (call.file) {
        stream_text(writer->output, " (");
        put_printable(writer, text_printable(text_base_name(call.file)));
        stream_format(writer->output, ":%" PRIu32 ")", call.line);
    } else if (call.module) {
        stream_text(writer->output, " (in ");
        put_printable(writer, text_printable(call.module));
        stream_text(writer->output, ")");
    }
    stream_text(writer->output, "\n");
}

static int compare_calls(const void *left, const void *right) {
    const Share *a = left, *b = right;
    return (a->call > b->call) - (a->call < b->call);
}

static int compare_branches(const void *left, const void *right) {
    const Branch *a = left, *b = right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? 1 : -1;
    return (a->first > b->first) - (a->first < b->first);
}

static void move_to(const Writer *writer, Share *share, StackPosition position) {
    share->position = position;
    share->call =
        stack_has_call(writer->catalog, position) ? stack_call_id(writer->catalog, position) : 0;
}

typedef struct {
    ARRAY_OF(Branch) large; // largest first
    uint64_t small_bytes;
    size_t small_count;
} Fork;

static Fork split(const Writer *writer, Share *shares, size_t count) {
    Fork fork = {0};
    qsort(shares, count, sizeof *shares, compare_calls);
    if (count == 0 || shares[count - 1].call == 0)
        return fork;
    for (size_t next = 0; next < count;) {
        Branch branch = {.first = next};
        for (; next < count && shares[next].call == shares[branch.first].call; next++)
            branch.bytes += shares[next].bytes;
        branch.count = next - branch.first;
        if (branch.bytes > (writer->level - 1) / THRESHOLD) {
            ARRAY_PUSH(fork.large, branch);
        } else {
            fork.small_bytes += branch.bytes;
            fork.small_count++;
        }
    }
    if (fork.large.items)
        qsort(fork.large.items, fork.large.count, sizeof(Branch), compare_branches);
    return fork;
}

// All the shares are at one call, but for the root, where each is at its site.
static void put_node(Writer *writer, Share *shares, size_t count, uint64_t bytes, int depth) {
    Share here = count ? shares[0] : (Share){0};
    bool is_leaf = depth == DEEPEST || (depth > 0 && here.call == 0);
    for (size_t index = 0; depth > 0 && !is_leaf && index < count; index++)
        move_to(writer, &shares[index], stack_caller(writer->catalog, shares[index].position));
    Fork fork = split(writer, shares, is_leaf ? 0 : count);
    stream_format(writer->output, "%*sn%zu: %" PRIu64 " ", depth, "",
                  fork.large.count + (fork.small_count > 0), bytes);
    if (depth == 0)
        stream_text(writer->output,
                    "(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n");
    else
        put_label(writer, &here);
    for (size_t index = 0; index < fork.large.count; index++) {
        const Branch *branch = &fork.large.items[index];
        put_node(writer, shares + branch->first, branch->count, branch->bytes, depth + 1);
    }
    if (fork.small_count > 0)
        stream_format(writer->output, "%*sn0: %" PRIu64 " in %zu %s massif's threshold (1.00%%)\n",
                      depth + 1, "", fork.small_bytes, fork.small_count,
                      fork.small_count == 1 ? "place, below" : "places, all below");
    free(fork.large.items);
}

static void put_tree(Writer *writer) {
    Share *shares = memory_zeroed(writer->catalog->stacks.count, sizeof *shares);
    size_t count = 0;
    for (uint32_t stack = 0; stack < writer->catalog->stacks.count; stack++) {
        if (writer->live[stack] == 0)
            continue;
        shares[count].bytes = writer->live[stack];
        move_to(writer, &shares[count++], sites_of(writer->sites, stack));
    }
    put_node(writer, shares, count, writer->level, 0);
    free(shares);
}

static void put_snapshot(Writer *writer, uint64_t time, const char *tree) {
    stream_format(writer->output,
                  "#-----------\nsnapshot=%u\n#-----------\ntime=%" PRIu64 "\nmem_heap_B=%" PRIu64
                  "\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n",
                  writer->snapshots++, time / 1000, writer->level, tree ? tree : "empty");
    if (tree)
        put_tree(writer);
}

// Writes the snapshots that come before the event at this time and position.
static void catch_up(Writer *writer, uint64_t time, uint64_t position) {
    const TapePosition *peak = &writer->tally->peak;
    for (;;) {
        bool peak_is_due = !writer->has_peak && position >= peak->event;
        if (peak_is_due &&
            (writer->step_time > peak->time || writer->step == writer->steps.steps)) {
            put_snapshot(writer, peak->time, "peak");
            writer->has_peak = true;
        } else if (writer->step < writer->steps.steps && writer->step_time <= time) {
            bool detailed = writer->step % DETAILED_EVERY == DETAILED_EVERY - 1;
            put_snapshot(writer, writer->step_time, detailed ? "detailed" : NULL);
            writer->step_time = timeline_end_of_step(&writer->steps, writer->step++);
        } else {
            return;
        }
    }
}

static void take_event(void *context, const TapeEvent *event, uint64_t position) {
    Writer *writer = context;
    if (position >= writer->tally->window.from.event)
        catch_up(writer, event->time, position);
    uint64_t change = event->kind == TAPE_ALLOCATE ? event->size : 0 - event->size;
    writer->live[event->stack] += change;
    writer->level += change;
}

static bool write_massif(Export *export, Error *error) {
    (void)error;
    const Window *window = &export->result->tally.window;
    Writer writer = {.catalog = export->catalog,
                     .tally = &export->result->tally,
                     .sites = &export->result->sites,
                     .output = &export->output,
                     .live = memory_zeroed(export->catalog->stacks.count, sizeof(uint64_t)),
                     .step_time = window->from.time};
    uint64_t milliseconds = (window->to.time - window->from.time) / 1000;
    timeline_init(&writer.steps, window->from.time, window->to.time,
                  (size_t)MIN_OF(milliseconds + 1, STEPS));

    stream_text(writer.output, "desc: exported by heaptape\ncmd: ");
    put_printable(&writer, names_command(export->result));
    stream_text(writer.output, "\ntime_unit: ms\n");
    replay_selected(export, &(Replay){take_event, &writer, window->to.event});
    catch_up(&writer, TAPE_NEVER, TAPE_NEVER);
    put_snapshot(&writer, window->to.time, "detailed");

    timeline_free(&writer.steps);
    free(writer.live);
    return true;
}

const ExportFormat export_massif = {.name = "massif", .needs_blocks = true, .write = write_massif};
