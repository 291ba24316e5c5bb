#include "tape/event_decoder.h"

// Events are decoded this many at a time: first sorted by kind, without a branch on that, and then
// completed kind by kind. A guess at the next kind would often be wrong, and the loads with which
// frees find their allocations overlap this way.
enum {
    SLICE = 512,
    RUN_STEP = 4
};

size_t event_first_column(TapeDetail detail) {
    return detail >= TAPE_EVENTS ? COLUMN_OLD_BLOCKS : COLUMN_PIECES;
}

size_t event_column_limit(TapeDetail detail) {
    static const size_t limits[TAPE_DETAILS] = {[TAPE_SKIP] = COLUMN_PIECES,
                                                [TAPE_TOTALS] = COLUMN_OLD_BLOCKS,
                                                [TAPE_OLD_ENDS] = COLUMN_OPERATIONS,
                                                [TAPE_EVENTS] = COLUMN_ADDRESSES,
                                                [TAPE_ADDRESSES] = COLUMN_COUNT};
    return limits[detail];
}

typedef struct {
    Cursor blocks, owners;
    uint64_t block, thread;
    uint64_t stack_count, thread_count, start, range;
    uint64_t *last_sizes;
} OldEnds;

typedef struct {
    Cursor operations, sizes, times, threads;
    uint64_t stack_count, thread_count;
    uint64_t first_block, block_count;
    uint64_t blocks;      // allocated before this slice
    uint64_t first_brief; // no free of an earlier block can be brief any more
    uint64_t highest_stack, actor;
    uint64_t time, last_time, run;
    uint64_t *last_sizes;
    EventDecoder *decoder;
} Decoding;

typedef struct {
    size_t first, count;
    uint64_t times[SLICE + RUN_STEP];
    uint64_t tokens[SLICE];
    uint16_t ranks[SLICE]; // how many of the slice's allocations come before each event
    size_t allocation_count, free_count, old_count;
    uint16_t allocations[SLICE], frees[SLICE], old_ends[SLICE];
} Slice;

static OldEnds open_old_ends(const Chunk *chunk, const TapeCatalog *catalog,
                             const TapeOutline *outline, uint64_t *last_sizes) {
    return (OldEnds){.blocks = chunk_part(chunk, COLUMN_OLD_BLOCKS),
                     .owners = chunk_part(chunk, COLUMN_OLD_OWNERS),
                     .stack_count = catalog->stacks.count,
                     .thread_count = catalog->threads.count,
                     .start = outline->old_start,
                     .range = outline->old_limit - outline->old_start,
                     .last_sizes = last_sizes};
}

// Leaves the time and the actor alone.
static ALWAYS_INLINE bool next_old_end(OldEnds *old, TapeEvent *event) {
    old->block += zigzag_decode(cursor_varint(&old->blocks));
    uint64_t owner = cursor_varint(&old->owners);
    uint64_t stack = owner >> OWNER_BITS;
    uint64_t *size = &old->last_sizes[stack % SIZE_SLOTS];
    if (owner & OWNER_THREAD)
        old->thread = cursor_varint(&old->owners);
    if (owner & OWNER_SIZE)
        *size = cursor_varint(&old->owners);
    event->block = old->block;
    event->size = *size;
    event->stack = (uint32_t)stack;
    event->thread = (uint32_t)old->thread;
    event->kind = owner & OWNER_RELEASED ? TAPE_RELEASE : TAPE_FREE;
    event->brief = (owner & OWNER_BRIEF) != 0;
    return (stack < old->stack_count) & (old->thread < old->thread_count) &
           (old->block - old->start < old->range);
}

static bool decode_old_ends(EventDecoder *decoder, const TapeCatalog *catalog, TapeBatch *batch) {
    uint64_t last_sizes[SIZE_SLOTS] = {0};
    OldEnds old = open_old_ends(&decoder->chunk, catalog, batch->outline, last_sizes);
    size_t count = 0, most = (size_t)batch->outline->event_count;
    for (TapeEvent *events = decoder->events.items; cursor_left(&old.blocks) > 0; count++)
        if (count == most || !next_old_end(&old, &events[count]))
            return false;
    batch->count = count;
    return !old.blocks.failed && !old.owners.failed;
}

static bool decode_times(Decoding *state, Slice *slice) {
    Cursor input = state->times;
    uint64_t time = state->time, run = state->run;
    for (size_t done = 0; done < slice->count;) {
        if (run == 0) {
            uint8_t code = cursor_left(&input) > 0 ? *input.next++ : 0;
            uint64_t delay = code ? (uint64_t)code >> RUN_BITS : cursor_varint(&input);
            run = code ? (uint64_t)code & RUN_MAX : cursor_varint(&input);
            if (run == 0 || delay > state->last_time - time)
                return false;
            time += delay;
        }
        size_t end = done + (size_t)MIN_OF(run, slice->count - done);
        run -= end - done;
        for (; done < end; done += RUN_STEP)
            for (size_t step = 0; step < RUN_STEP; step++)
                slice->times[done + step] = time;
        done = end;
    }
    state->times = input;
    state->time = time;
    state->run = run;
    return true;
}

#define TOKEN_OF(operation) ((operation) << TAG_BITS | TAG_OTHER)

// Turns a rare token into that of an allocation, a free, an old end or an unknown free.
static ALWAYS_INLINE bool take_rare_token(Decoding *state, Cursor *input, uint64_t *token) {
    if (*token == TOKEN_OF(OPERATION_SWITCH)) {
        state->actor = cursor_varint(&state->threads);
        *token = cursor_varint(input);
    }
    uint64_t value = *token >> TAG_BITS;
    if ((*token & TAG_MASK) == TAG_OTHER && value >= OPERATION_NEW_STACK) {
        state->highest_stack += value - OPERATION_NEW_STACK + 1;
        *token = state->highest_stack << TAG_BITS | TAG_ALLOCATE;
    }
    return state->actor < state->thread_count &&
           ((*token & TAG_MASK) != TAG_OTHER || value == OPERATION_OLD ||
            value == OPERATION_UNKNOWN_FREE);
}

static bool sort_operations(Decoding *state, Slice *slice, TapeEvent *events) {
    Cursor input = state->operations;
    size_t allocations = 0, frees = 0, old_ends = 0;
    for (size_t index = 0; index < slice->count; index++) {
        uint64_t token = cursor_varint(&input);
        if (UNLIKELY(((token & TAG_MASK) == TAG_OTHER) & (token != TOKEN_OF(OPERATION_OLD)))) {
            if (!take_rare_token(state, &input, &token))
                return false;
            events[index] =
                (TapeEvent){.thread = (uint32_t)state->actor, .kind = TAPE_UNKNOWN_FREE};
        }
        __builtin_prefetch((const void *)((uintptr_t)&events[index] + 2048), 1);
        events[index].time = slice->times[index];
        events[index].actor = (uint32_t)state->actor;
        slice->tokens[index] = token;
        slice->ranks[index] = (uint16_t)allocations;
        slice->allocations[allocations] = slice->frees[frees] = slice->old_ends[old_ends] =
            (uint16_t)index;
        allocations += (token & TAG_MASK) < TAG_FREE;
        frees += (token & TAG_MASK) == TAG_FREE;
        old_ends += token == TOKEN_OF(OPERATION_OLD);
    }
    state->operations = input;
    slice->allocation_count = allocations;
    slice->free_count = frees;
    slice->old_count = old_ends;
    return allocations <= state->block_count - state->blocks;
}

static bool complete_allocations(Decoding *state, const Slice *slice, TapeEvent *events) {
    Cursor sizes = state->sizes;
    DecodedBlock *blocks = state->decoder->blocks.items + state->blocks;
    uint64_t *times = state->decoder->block_times.items + state->blocks;
    uint64_t first_block = state->first_block + state->blocks, highest = 0;
    uint64_t *last_sizes = state->last_sizes;
    for (size_t rank = 0, count = slice->allocation_count; rank < count; rank++) {
        size_t index = slice->allocations[rank];
        uint64_t token = slice->tokens[index], stack = token >> TAG_BITS;
        highest = MAX_OF(highest, stack);
        if ((token & TAG_MASK) == TAG_ALLOCATE)
            last_sizes[stack % SIZE_SLOTS] = cursor_varint(&sizes);
        TapeEvent *event = &events[index];
        DecodedBlock block = {last_sizes[stack % SIZE_SLOTS], (uint32_t)stack, event->actor};
        blocks[rank] = block;
        times[rank] = slice->times[index];
        event->block = first_block + rank;
        event->size = block.size;
        event->stack = block.stack;
        event->thread = block.thread;
        event->kind = TAPE_ALLOCATE;
        event->brief = false;
    }
    state->sizes = sizes;
    return highest < state->stack_count;
}

static bool complete_frees(Decoding *state, const Slice *slice, TapeEvent *events) {
    enum {
        STRIDE = 32
    };
    EventDecoder *decoder = state->decoder;
    const DecodedBlock *blocks = decoder->blocks.items;
    const uint64_t *times = decoder->block_times.items;
    while (state->first_brief + STRIDE < state->blocks &&
           slice->times[0] - times[state->first_brief + STRIDE] > TAPE_BRIEF_LIFETIME)
        state->first_brief += STRIDE;
    uint32_t *positions = decoder->recent_frees.items + decoder->recent_frees.count;
    decoder->recent_frees.count += slice->free_count;
    const uint64_t first_block = state->first_block, before = state->blocks;
    const uint64_t first_brief = state->first_brief;
    for (size_t rank = 0, count = slice->free_count; rank < count; rank++) {
        size_t index = slice->frees[rank];
        uint64_t distance = slice->tokens[index] >> TAG_BITS, so_far = before + slice->ranks[index];
        if (UNLIKELY(distance >= so_far))
            return false;
        uint64_t block = so_far - 1 - distance;
        TapeEvent *event = &events[index];
        event->block = first_block + block;
        event->size = blocks[block].size;
        event->stack = blocks[block].stack;
        event->thread = blocks[block].thread;
        event->kind = TAPE_FREE;
        // For an older block this looks at a time that is too old as well, and in the cache.
        event->brief =
            slice->times[index] - times[MAX_OF(block, first_brief)] <= TAPE_BRIEF_LIFETIME;
        positions[rank] = (uint32_t)(slice->first + index);
    }
    return true;
}

static bool complete_old_ends(const Decoding *state, OldEnds *shared, const Slice *slice,
                              TapeEvent *events) {
    OldEnds old = *shared;
    uint64_t before = state->first_block + state->blocks;
    bool sound = true;
    for (size_t rank = 0, count = slice->old_count; rank < count; rank++) {
        size_t index = slice->old_ends[rank];
        sound &= next_old_end(&old, &events[index]);
        sound &= old.block < before + slice->ranks[index];
    }
    *shared = old;
    return sound;
}

static void prefetch_freed(const Decoding *state, const Slice *slice) {
    uintptr_t newest = (uintptr_t)(state->decoder->blocks.items + state->blocks);
    for (size_t rank = 0; rank < slice->free_count; rank++) {
        size_t index = slice->frees[rank];
        uint64_t back = (slice->tokens[index] >> TAG_BITS) + 1 - slice->ranks[index];
        __builtin_prefetch((const void *)(newest - (uintptr_t)back * sizeof(DecodedBlock)));
    }
}

static bool decode_slice(Decoding *state, OldEnds *old, Slice *slice) {
    TapeEvent *events = state->decoder->events.items + slice->first;
    if (!decode_times(state, slice) || !sort_operations(state, slice, events))
        return false;
    prefetch_freed(state, slice);
    if (!complete_allocations(state, slice, events) || !complete_frees(state, slice, events) ||
        !complete_old_ends(state, old, slice, events))
        return false;
    state->blocks += slice->allocation_count;
    return true;
}

static bool decode_events(EventDecoder *decoder, const TapeCatalog *catalog, TapeBatch *batch) {
    const Chunk *chunk = &decoder->chunk;
    const TapeOutline *outline = batch->outline;
    batch->count = (size_t)outline->event_count;
    batch->addresses = chunk_part(chunk, COLUMN_ADDRESSES);
    decoder->recent_frees.count = 0;
    ARRAY_RESERVE(decoder->recent_frees, batch->count);
    ARRAY_RESERVE(decoder->blocks, batch->count);
    ARRAY_RESERVE(decoder->block_times, batch->count);
    uint64_t last_sizes[SIZE_SLOTS] = {0}, last_old_sizes[SIZE_SLOTS] = {0};
    OldEnds old = open_old_ends(chunk, catalog, outline, last_old_sizes);
    Decoding state = {.operations = chunk_part(chunk, COLUMN_OPERATIONS),
                      .sizes = chunk_part(chunk, COLUMN_SIZES),
                      .times = chunk_part(chunk, COLUMN_TIMES),
                      .threads = chunk_part(chunk, COLUMN_THREADS),
                      .stack_count = catalog->stacks.count,
                      .thread_count = catalog->threads.count,
                      .first_block = outline->first_block,
                      .block_count = outline->block_count,
                      .time = outline->from,
                      .last_time = outline->to,
                      .last_sizes = last_sizes,
                      .decoder = decoder};
    Slice slice;
    for (slice.first = 0; slice.first < batch->count; slice.first += SLICE) {
        slice.count = MIN_OF(batch->count - slice.first, SLICE);
        if (!decode_slice(&state, &old, &slice))
            return false;
    }
    batch->recent_frees = decoder->recent_frees.items;
    batch->recent_free_count = decoder->recent_frees.count;
    return state.blocks == state.block_count && state.run == 0 && !state.operations.failed &&
           !state.sizes.failed && !state.times.failed && !state.threads.failed &&
           !old.blocks.failed && !old.owners.failed && cursor_left(&old.blocks) == 0;
}

bool event_chunk_decode(EventDecoder *decoder, const TapeCatalog *catalog, TapeBatch *batch) {
    if (catalog->threads.count == 0)
        return false;
    if (batch->detail >= TAPE_OLD_ENDS) {
        ARRAY_RESERVE(decoder->events, (size_t)batch->outline->event_count);
        batch->events = decoder->events.items;
    }
    if (batch->detail >= TAPE_EVENTS)
        return decode_events(decoder, catalog, batch);
    if (!event_pieces_decode(&decoder->chunk, batch->outline, &decoder->pieces) ||
        !event_cells_decode(&decoder->chunk, catalog, &decoder->cells))
        return false;
    batch->pieces = decoder->pieces.items;
    batch->piece_count = decoder->pieces.count;
    batch->cells = decoder->cells.items;
    batch->cell_count = decoder->cells.count;
    return batch->detail == TAPE_TOTALS || decode_old_ends(decoder, catalog, batch);
}

void event_decoder_free(EventDecoder *decoder) {
    buffer_free(&decoder->payload);
    chunk_codec_free(&decoder->codec);
    for (size_t part = 0; part < CHUNK_MAX_PARTS; part++)
        buffer_free(&decoder->chunk.parts[part]);
    free(decoder->cells.items);
    free(decoder->pieces.items);
    free(decoder->events.items);
    free(decoder->recent_frees.items);
    free(decoder->blocks.items);
    free(decoder->block_times.items);
}
