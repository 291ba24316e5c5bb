#include "tape/event_decoder.h"

#include "tape/event_layout.h"

typedef struct {
    Cursor operations, sizes, threads, old_blocks, old_owners;
    uint64_t stack_count, thread_count;
    uint64_t first_block, block_count;
    uint64_t blocks; // allocated so far
    uint64_t highest_stack, actor, old_block, old_thread;
    TapeEvent *events;
    uint32_t *allocations;
    uint64_t *last_sizes;
} Decoding;

static ALWAYS_INLINE bool allocate(Decoding *state, size_t position, uint64_t stack, bool again) {
    if (stack >= state->stack_count || state->blocks == state->block_count)
        return false;
    uint64_t *size = &state->last_sizes[stack % SIZE_SLOTS];
    if (!again)
        *size = cursor_varint(&state->sizes);
    state->events[position] = (TapeEvent){.block = state->first_block + state->blocks,
                                          .size = *size,
                                          .stack = (uint32_t)stack,
                                          .thread = (uint32_t)state->actor,
                                          .actor = (uint32_t)state->actor,
                                          .kind = TAPE_ALLOCATE};
    state->allocations[state->blocks++] = (uint32_t)position;
    return true;
}

static ALWAYS_INLINE bool free_recent(Decoding *state, size_t position, uint64_t distance) {
    if (distance >= state->blocks)
        return false;
    TapeEvent *event = &state->events[position];
    *event = state->events[state->allocations[state->blocks - 1 - distance]];
    event->actor = (uint32_t)state->actor;
    event->kind = TAPE_FREE;
    return true;
}

static ALWAYS_INLINE bool free_old(Decoding *state, size_t position, TapeEventKind kind) {
    state->old_block += zigzag_decode(cursor_varint(&state->old_blocks));
    uint64_t owner = cursor_varint(&state->old_owners);
    uint64_t stack = owner >> OWNER_BITS;
    uint64_t *size = &state->last_sizes[stack % SIZE_SLOTS];
    if (owner & OWNER_THREAD)
        state->old_thread = cursor_varint(&state->old_owners);
    if (owner & OWNER_SIZE)
        *size = cursor_varint(&state->old_owners);
    state->events[position] = (TapeEvent){.block = state->old_block,
                                          .size = *size,
                                          .stack = (uint32_t)stack,
                                          .thread = (uint32_t)state->old_thread,
                                          .actor = (uint32_t)state->actor,
                                          .kind = kind};
    return stack < state->stack_count && state->old_thread < state->thread_count &&
           state->old_block < state->first_block + state->blocks;
}

static ALWAYS_INLINE bool decode_event(Decoding *state, size_t position) {
    uint64_t token = cursor_varint(&state->operations);
    if (UNLIKELY(token == (OPERATION_SWITCH << TAG_BITS | TAG_OTHER))) {
        state->actor = cursor_varint(&state->threads);
        if (state->actor >= state->thread_count)
            return false;
        token = cursor_varint(&state->operations);
    }
    uint64_t value = token >> TAG_BITS, tag = token & TAG_MASK;
    if (tag == TAG_FREE)
        return free_recent(state, position, value);
    if (tag != TAG_OTHER)
        return allocate(state, position, value, tag == TAG_ALLOCATE_AGAIN);
    if (value == OPERATION_FREE_OLD || value == OPERATION_RELEASE)
        return free_old(state, position, value == OPERATION_RELEASE ? TAPE_RELEASE : TAPE_FREE);
    if (value >= OPERATION_NEW_STACK) {
        state->highest_stack += value - OPERATION_NEW_STACK + 1;
        return allocate(state, position, state->highest_stack, false);
    }
    state->events[position] = (TapeEvent){.thread = (uint32_t)state->actor,
                                          .actor = (uint32_t)state->actor,
                                          .kind = TAPE_UNKNOWN_FREE};
    return value == OPERATION_UNKNOWN_FREE;
}

static bool decode_times(const Chunk *chunk, TapeEvent *events, size_t count) {
    Cursor input = chunk_part(chunk, COLUMN_TIMES);
    uint64_t time = chunk->from;
    while (cursor_left(&input) > 0) {
        uint8_t code = *input.next++;
        uint64_t delay = code ? (uint64_t)code >> RUN_BITS : cursor_varint(&input);
        uint64_t run = code ? (uint64_t)code & RUN_MAX : cursor_varint(&input);
        if (input.failed || run > count || delay > chunk->to - time)
            return false;
        time += delay;
        for (count -= (size_t)run; run > 0; run--)
            (events++)->time = time;
    }
    return count == 0;
}

static bool decode_summary(const Chunk *chunk, TapeBatch *batch) {
    Cursor summary = chunk_part(chunk, COLUMN_SUMMARY);
    batch->first_event = cursor_varint(&summary);
    uint64_t count = cursor_varint(&summary);
    batch->count = (size_t)count;
    batch->first_block = cursor_varint(&summary);
    batch->block_count = cursor_varint(&summary);
    return !summary.failed && count > 0 && count <= EVENTS_PER_CHUNK && batch->block_count <= count;
}

bool event_chunk_decode(EventDecoder *decoder, const Chunk *chunk, const TapeCatalog *catalog,
                        TapeBatch *batch) {
    if (!decode_summary(chunk, batch) || catalog->threads.count == 0)
        return false;
    ARRAY_RESERVE(decoder->events, batch->count);
    ARRAY_RESERVE(decoder->allocations, batch->count);
    batch->events = decoder->events.items;
    uint64_t last_sizes[SIZE_SLOTS] = {0};
    Decoding state = {.operations = chunk_part(chunk, COLUMN_OPERATIONS),
                      .sizes = chunk_part(chunk, COLUMN_SIZES),
                      .threads = chunk_part(chunk, COLUMN_THREADS),
                      .old_blocks = chunk_part(chunk, COLUMN_OLD_BLOCKS),
                      .old_owners = chunk_part(chunk, COLUMN_OLD_OWNERS),
                      .stack_count = catalog->stacks.count,
                      .thread_count = catalog->threads.count,
                      .first_block = batch->first_block,
                      .block_count = batch->block_count,
                      .events = decoder->events.items,
                      .allocations = decoder->allocations.items,
                      .last_sizes = last_sizes};
    for (size_t position = 0, count = batch->count; position < count; position++)
        if (!decode_event(&state, position))
            return false;
    return state.blocks == state.block_count && !state.operations.failed && !state.sizes.failed &&
           !state.threads.failed && !state.old_blocks.failed && !state.old_owners.failed &&
           decode_times(chunk, state.events, batch->count);
}

void event_decoder_free(EventDecoder *decoder) {
    free(decoder->events.items);
    free(decoder->allocations.items);
}
