#include "tape/event_decoder.h"

#include "base/numbers.h"

#include <string.h>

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
    Numbers blocks, owners;
    uint64_t block, thread;
    uint64_t last_sizes[SIZE_SLOTS];
} OldEnds;

typedef struct {
    size_t first, count;
    uint64_t times[SLICE + RUN_STEP];
    uint64_t tokens[SLICE];
    uint32_t ranks[SLICE]; // how many of the slice's allocations come before each event
    size_t allocation_count, free_count, old_count;
    uint32_t allocations[SLICE], frees[SLICE], old_ends[SLICE];
} Slice;

typedef struct Decoding {
    Numbers operations, sizes;
    Cursor times, threads;
    uint64_t stack_count, thread_count;
    TapeOutline outline;
    uint64_t blocks;      // allocated before this slice
    uint64_t first_brief; // no free of an earlier block can be brief any more
    uint64_t highest_stack, actor;
    uint64_t time, run;
    uint64_t last_sizes[SIZE_SLOTS];
    EventDecoder *decoder;
    OldEnds old;
    Slice slice;
} Decoding;

_Static_assert(3 * SLICE <= NUMBERS_MOST_AT_ONCE, "an old end has up to three numbers of owners");

static Decoding *begin(EventDecoder *decoder, const TapeCatalog *catalog,
                       const TapeOutline *outline) {
    if (!decoder->state)
        decoder->state = memory_zeroed(1, sizeof *decoder->state);
    Decoding *state = decoder->state;
    const Chunk *chunk = &decoder->chunk;
    numbers_open(&state->operations, chunk_part(chunk, COLUMN_OPERATIONS));
    numbers_open(&state->sizes, chunk_part(chunk, COLUMN_SIZES));
    numbers_open(&state->old.blocks, chunk_part(chunk, COLUMN_OLD_BLOCKS));
    numbers_open(&state->old.owners, chunk_part(chunk, COLUMN_OLD_OWNERS));
    state->times = chunk_part(chunk, COLUMN_TIMES);
    state->threads = chunk_part(chunk, COLUMN_THREADS);
    state->stack_count = catalog->stacks.count;
    state->thread_count = catalog->threads.count;
    state->outline = *outline;
    state->time = outline->from;
    state->decoder = decoder;
    state->blocks = state->first_brief = state->highest_stack = state->actor = state->run = 0;
    state->old.block = state->old.thread = 0;
    memset(state->last_sizes, 0, sizeof state->last_sizes);
    memset(state->old.last_sizes, 0, sizeof state->old.last_sizes);
    return state;
}

// Fills in the events at the slice's `old_ends`, but for their times and actors.
static bool complete_old_ends(Decoding *state, TapeEvent *events) {
    OldEnds *old = &state->old;
    const Slice *slice = &state->slice;
    const size_t count = slice->old_count;
    const uint64_t *steps = numbers_prepare(&old->blocks, count);
    const uint64_t *owners = numbers_prepare(&old->owners, 3 * count);
    const uint64_t start = state->outline.old_start, range = state->outline.old_limit - start;
    const uint64_t stack_count = state->stack_count;
    uint64_t block = old->block, thread = old->thread;
    for (size_t rank = 0; rank < count; rank++) {
        block += zigzag_decode(steps[rank]);
        uint64_t owner = *owners++, stack = owner >> OWNER_BITS;
        if (UNLIKELY(owner & OWNER_THREAD) && (thread = *owners++) >= state->thread_count)
            return false;
        if (UNLIKELY(stack >= stack_count || block - start >= range))
            return false;
        uint64_t *last_size = &old->last_sizes[stack % SIZE_SLOTS];
        uint64_t size = *last_size = *(owner & OWNER_SIZE ? owners : last_size);
        owners += owner & OWNER_SIZE;
        TapeEvent *event = &events[slice->old_ends[rank]];
        event->block = block;
        event->size = size;
        event->stack = (uint32_t)stack;
        event->thread = (uint32_t)thread;
        event->kind = owner & OWNER_RELEASED ? TAPE_RELEASE : TAPE_FREE;
        event->brief = (owner & OWNER_BRIEF) != 0;
    }
    old->blocks.next += count;
    old->owners.next = owners;
    old->block = block;
    old->thread = thread;
    return true;
}

static bool decode_old_ends(Decoding *state, TapeBatch *batch) {
    Slice *slice = &state->slice;
    for (uint32_t index = 0; index < SLICE; index++)
        slice->old_ends[index] = index;
    do {
        numbers_prepare(&state->old.blocks, SLICE);
        slice->old_count = MIN_OF(numbers_real(&state->old.blocks), SLICE);
        if (batch->count + slice->old_count > state->outline.event_count ||
            !complete_old_ends(state, state->decoder->events.items + batch->count))
            return false;
        batch->count += slice->old_count;
    } while (slice->old_count > 0);
    return numbers_used_up(&state->old.blocks) && numbers_used_up(&state->old.owners);
}

static bool decode_times(Decoding *state, Slice *slice) {
    Cursor input = state->times;
    uint64_t time = state->time, run = state->run;
    for (size_t done = 0; done < slice->count;) {
        if (run == 0) {
            uint8_t code = cursor_left(&input) > 0 ? *input.next++ : 0;
            uint64_t delay = code ? (uint64_t)code >> RUN_BITS : cursor_varint(&input);
            run = code ? (uint64_t)code & RUN_MAX : cursor_varint(&input);
            if (run == 0 || delay > state->outline.to - time)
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
static ALWAYS_INLINE bool take_rare_token(Decoding *state, const uint64_t **input,
                                          uint64_t *token) {
    if (*token == TOKEN_OF(OPERATION_SWITCH)) {
        state->actor = cursor_varint(&state->threads);
        *token = *(*input)++;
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

static NEVER_INLINE bool sort_operations(Decoding *state, Slice *slice, TapeEvent *events) {
    const uint64_t *input = numbers_prepare(&state->operations, 2 * slice->count);
    // How many there are of each kind, in 16 bits each, so that one addition counts any of them.
    static const uint64_t steps[] = {[TAG_ALLOCATE_AGAIN] = 1,
                                     [TAG_ALLOCATE] = 1,
                                     [TAG_FREE] = 1U << 16,
                                     [TAG_OTHER] = UINT64_C(1) << 32};
    uint64_t counts = 0;
    uint32_t actor = (uint32_t)state->actor;
    for (uint32_t index = 0, count = (uint32_t)slice->count; index < count; index++, events++) {
        uint64_t token = *input++;
        slice->allocations[(uint16_t)counts] = slice->frees[(uint32_t)counts >> 16] =
            slice->old_ends[counts >> 32] = index;
        slice->ranks[index] = (uint16_t)counts;
        // Rotated, the other tokens with the tag of an old end are small numbers, but not zero.
        uint64_t difference = token ^ TOKEN_OF(OPERATION_OLD);
        if (UNLIKELY((difference >> TAG_BITS | difference << (64 - TAG_BITS)) - 1 < UINT64_MAX >>
                     TAG_BITS)) {
            if (!take_rare_token(state, &input, &token))
                return false;
            actor = (uint32_t)state->actor;
            if (token == TOKEN_OF(OPERATION_UNKNOWN_FREE)) {
                *events = (TapeEvent){.thread = actor, .kind = TAPE_UNKNOWN_FREE};
                counts -= steps[TAG_OTHER];
            }
        }
        counts += steps[token & TAG_MASK];
        __builtin_prefetch((const void *)((uintptr_t)events + 2048), 1);
        events->time = slice->times[index];
        events->actor = actor;
        slice->tokens[index] = token;
    }
    state->operations.next = input;
    slice->allocation_count = (uint16_t)counts;
    slice->free_count = (uint32_t)counts >> 16;
    slice->old_count = (size_t)(counts >> 32);
    return slice->allocation_count <= state->outline.block_count - state->blocks;
}

static NEVER_INLINE bool complete_allocations(Decoding *state, const Slice *slice,
                                              TapeEvent *events) {
    const uint64_t *sizes = numbers_prepare(&state->sizes, slice->allocation_count);
    DecodedBlock *blocks = state->decoder->blocks.items + state->blocks;
    uint64_t *times = state->decoder->block_times.items + state->blocks;
    const uint64_t first_block = state->outline.first_block + state->blocks;
    uint64_t highest = 0;
    for (size_t rank = 0, count = slice->allocation_count; rank < count; rank++) {
        size_t index = slice->allocations[rank];
        uint64_t token = slice->tokens[index], stack = token >> TAG_BITS;
        highest = MAX_OF(highest, stack);
        uint64_t *last_size = &state->last_sizes[stack % SIZE_SLOTS];
        uint64_t size = *last_size = *(token & TAG_ALLOCATE ? sizes : last_size);
        sizes += token & TAG_ALLOCATE;
        TapeEvent *event = &events[index];
        event->block = first_block + rank;
        event->size = blocks[rank].size = size;
        event->stack = blocks[rank].stack = (uint32_t)stack;
        event->thread = blocks[rank].thread = event->actor;
        event->kind = TAPE_ALLOCATE;
        event->brief = false;
        times[rank] = event->time;
    }
    state->sizes.next = sizes;
    return highest < state->stack_count;
}

static NEVER_INLINE bool complete_frees(Decoding *state, const Slice *slice, TapeEvent *events) {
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
    const uint64_t first_block = state->outline.first_block, before = state->blocks;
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

// A release may be of a block of this chunk, but not of one that is still to come.
static bool ends_follow_allocations(const Decoding *state, const TapeEvent *events) {
    const Slice *slice = &state->slice;
    uint64_t before = state->outline.first_block + state->blocks;
    for (size_t rank = 0; state->outline.old_limit > before && rank < slice->old_count; rank++)
        if (events[slice->old_ends[rank]].block >= before + slice->ranks[slice->old_ends[rank]])
            return false;
    return true;
}

static void prefetch_freed(const Decoding *state, const Slice *slice) {
    uintptr_t newest = (uintptr_t)(state->decoder->blocks.items + state->blocks);
    for (size_t rank = 0; rank < slice->free_count; rank++) {
        size_t index = slice->frees[rank];
        uint64_t back = (slice->tokens[index] >> TAG_BITS) + 1 - slice->ranks[index];
        __builtin_prefetch((const void *)(newest - (uintptr_t)back * sizeof(DecodedBlock)));
    }
}

static bool decode_slice(Decoding *state, Slice *slice) {
    TapeEvent *events = state->decoder->events.items + slice->first;
    if (!decode_times(state, slice) || !sort_operations(state, slice, events))
        return false;
    prefetch_freed(state, slice);
    if (!complete_allocations(state, slice, events) || !complete_old_ends(state, events) ||
        !ends_follow_allocations(state, events) || !complete_frees(state, slice, events))
        return false;
    state->blocks += slice->allocation_count;
    return true;
}

static bool decode_events(Decoding *state, TapeBatch *batch) {
    EventDecoder *decoder = state->decoder;
    batch->count = (size_t)state->outline.event_count;
    batch->addresses = chunk_part(&decoder->chunk, COLUMN_ADDRESSES);
    decoder->recent_frees.count = 0;
    ARRAY_RESERVE(decoder->recent_frees, batch->count);
    ARRAY_RESERVE(decoder->blocks, batch->count);
    ARRAY_RESERVE(decoder->block_times, batch->count);
    Slice *slice = &state->slice;
    for (slice->first = 0; slice->first < batch->count; slice->first += SLICE) {
        slice->count = MIN_OF(batch->count - slice->first, SLICE);
        if (!decode_slice(state, slice))
            return false;
    }
    batch->recent_frees = decoder->recent_frees.items;
    batch->recent_free_count = decoder->recent_frees.count;
    return state->blocks == state->outline.block_count && state->run == 0 && !state->times.failed &&
           !state->threads.failed && numbers_used_up(&state->operations) &&
           numbers_used_up(&state->sizes) && numbers_used_up(&state->old.blocks) &&
           numbers_used_up(&state->old.owners);
}

bool event_chunk_decode(EventDecoder *decoder, const TapeCatalog *catalog, TapeBatch *batch) {
    if (catalog->threads.count == 0)
        return false;
    if (batch->detail >= TAPE_OLD_ENDS) {
        ARRAY_RESERVE(decoder->events, (size_t)batch->outline->event_count);
        batch->events = decoder->events.items;
    }
    if (batch->detail >= TAPE_EVENTS)
        return decode_events(begin(decoder, catalog, batch->outline), batch);
    if (!event_pieces_decode(&decoder->chunk, batch->outline, &decoder->pieces) ||
        !event_cells_decode(&decoder->chunk, catalog, &decoder->cells))
        return false;
    batch->pieces = decoder->pieces.items;
    batch->piece_count = decoder->pieces.count;
    batch->cells = decoder->cells.items;
    batch->cell_count = decoder->cells.count;
    return batch->detail == TAPE_TOTALS ||
           decode_old_ends(begin(decoder, catalog, batch->outline), batch);
}

void event_decoder_free(EventDecoder *decoder) {
    buffer_free(&decoder->payload);
    chunk_codec_free(&decoder->codec);
    for (size_t part = 0; part < CHUNK_MAX_PARTS; part++)
        buffer_free(&decoder->chunk.parts[part]);
    free(decoder->state);
    free(decoder->cells.items);
    free(decoder->pieces.items);
    free(decoder->events.items);
    free(decoder->recent_frees.items);
    free(decoder->blocks.items);
    free(decoder->block_times.items);
}
