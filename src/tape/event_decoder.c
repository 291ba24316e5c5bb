#include "tape/event_decoder.h"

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
    uint64_t blocks; // allocated so far
    uint64_t highest_stack, actor;
    uint64_t time, last_time, run;
    TapeEvent *events;
    uint32_t *allocations;
    uint64_t *last_sizes;
} Decoding;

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
    return stack < old->stack_count && old->thread < old->thread_count &&
           old->block - old->start < old->range;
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

static ALWAYS_INLINE bool allocate(Decoding *state, TapeEvent *event, uint64_t stack, bool again) {
    if (UNLIKELY(stack >= state->stack_count || state->blocks == state->block_count))
        return false;
    uint64_t *size = &state->last_sizes[stack % SIZE_SLOTS];
    if (!again)
        *size = cursor_varint(&state->sizes);
    event->block = state->first_block + state->blocks;
    event->size = *size;
    event->stack = (uint32_t)stack;
    event->thread = (uint32_t)state->actor;
    event->kind = TAPE_ALLOCATE;
    event->brief = false;
    state->allocations[state->blocks++] = (uint32_t)(event - state->events);
    return true;
}

static ALWAYS_INLINE bool free_recent(Decoding *state, TapeEvent *event, uint64_t distance) {
    if (UNLIKELY(distance >= state->blocks))
        return false;
    uint64_t index = state->blocks - 1 - distance;
    const TapeEvent *allocation = &state->events[state->allocations[index]];
    event->block = state->first_block + index;
    event->size = allocation->size;
    event->stack = allocation->stack;
    event->thread = allocation->thread;
    event->kind = TAPE_FREE;
    event->brief = state->time - allocation->time <= TAPE_BRIEF_LIFETIME;
    return true;
}

static ALWAYS_INLINE bool next_run(Decoding *state) {
    if (cursor_left(&state->times) == 0)
        return false;
    uint8_t code = *state->times.next++;
    uint64_t delay = code ? (uint64_t)code >> RUN_BITS : cursor_varint(&state->times);
    state->run = code ? (uint64_t)code & RUN_MAX : cursor_varint(&state->times);
    bool sound = state->run > 0 && delay <= state->last_time - state->time;
    state->time += delay;
    return sound;
}

static ALWAYS_INLINE bool decode_event(Decoding *state, OldEnds *old, TapeEvent *event) {
    if (state->run == 0 && !next_run(state))
        return false;
    state->run--;
    uint64_t token = cursor_varint(&state->operations);
    if (UNLIKELY(token == (OPERATION_SWITCH << TAG_BITS | TAG_OTHER))) {
        state->actor = cursor_varint(&state->threads);
        if (state->actor >= state->thread_count)
            return false;
        token = cursor_varint(&state->operations);
    }
    event->time = state->time;
    event->actor = (uint32_t)state->actor;
    uint64_t value = token >> TAG_BITS, tag = token & TAG_MASK;
    if (tag < TAG_FREE)
        return allocate(state, event, value, tag == TAG_ALLOCATE_AGAIN);
    if (tag == TAG_FREE)
        return free_recent(state, event, value);
    if (value == OPERATION_OLD)
        return next_old_end(old, event) && event->block < state->first_block + state->blocks;
    if (value >= OPERATION_NEW_STACK) {
        state->highest_stack += value - OPERATION_NEW_STACK + 1;
        return allocate(state, event, state->highest_stack, false);
    }
    *event = (TapeEvent){.time = state->time,
                         .thread = (uint32_t)state->actor,
                         .actor = (uint32_t)state->actor,
                         .kind = TAPE_UNKNOWN_FREE};
    return value == OPERATION_UNKNOWN_FREE;
}

static bool decode_events(EventDecoder *decoder, const TapeCatalog *catalog, TapeBatch *batch) {
    const Chunk *chunk = &decoder->chunk;
    const TapeOutline *outline = batch->outline;
    batch->count = (size_t)outline->event_count;
    batch->addresses = chunk_part(chunk, COLUMN_ADDRESSES);
    ARRAY_RESERVE(decoder->allocations, batch->count);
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
                      .events = decoder->events.items,
                      .allocations = decoder->allocations.items,
                      .last_sizes = last_sizes};
    for (TapeEvent *event = state.events, *end = event + batch->count; event < end; event++)
        if (UNLIKELY(!decode_event(&state, &old, event)))
            return false;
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
    free(decoder->allocations.items);
}
