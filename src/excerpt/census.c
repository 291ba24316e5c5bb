// Each block is a byte of flags and then varints, mostly differences from the block before.
//
//     | flags | address | time | [size] | [stack] | [thread] | [note] |
#include "excerpt/census.h"

#include "base/buffer.h"
#include "base/memory.h"

enum {
    PAGE_BYTES = 8000,
    LONGEST_ENTRY = 1 + 6 * VARINT_MAX_BYTES,
    MOST_PILES = 128,
    LEAST_PER_PILE = 16384,
    SAMPLES_PER_PILE = 32
};

enum {
    HAS_SIZE = 1,
    HAS_STACK = 2,
    HAS_THREAD = 4,
    HAS_NOTE = 8,
    OFF_GRID = 16, // otherwise the address is in units of 16 bytes
    ALIGNMENT = 16
};

typedef struct CensusPage {
    struct CensusPage *next;
    size_t used;
    uint8_t bytes[PAGE_BYTES];
} Page;

static void add_page(Census *census, Page **spare) {
    Page *page = *spare ? *spare : memory_zeroed(1, sizeof *page);
    *spare = page->next;
    page->next = NULL;
    page->used = 0;
    *(census->last ? &census->last->next : &census->first) = page;
    census->last = page;
    census->memory += sizeof *page;
    census->previous = (CensusBlock){0};
}

static ALWAYS_INLINE void add(Census *census, const CensusBlock *block, Page **spare) {
    if (UNLIKELY(!census->last || census->last->used + LONGEST_ENTRY > PAGE_BYTES))
        add_page(census, spare);
    const CensusBlock *previous = &census->previous;
    int64_t step = (int64_t)(block->address - previous->address);
    unsigned flags = (block->size != previous->size ? HAS_SIZE : 0) |
                     (block->stack != previous->stack ? HAS_STACK : 0) |
                     (block->thread != previous->thread ? HAS_THREAD : 0) |
                     (block->note ? HAS_NOTE : 0) | (step % ALIGNMENT ? OFF_GRID : 0);
    uint8_t *out = census->last->bytes + census->last->used;
    *out++ = (uint8_t)flags;
    out = varint_write(out, zigzag_encode((uint64_t)(flags & OFF_GRID ? step : step / ALIGNMENT)));
    out = varint_write(out, zigzag_encode(block->time - previous->time));
    out = flags & HAS_SIZE ? varint_write(out, block->size) : out;
    out = flags & HAS_STACK ? varint_write(out, block->stack) : out;
    out = flags & HAS_THREAD ? varint_write(out, block->thread) : out;
    out = flags & HAS_NOTE ? varint_write(out, block->note) : out;
    census->last->used = (size_t)(out - census->last->bytes);
    census->previous = *block;
    census->count++;
}

void census_add(Census *census, const CensusBlock *block) {
    add(census, block, &(Page *){NULL});
}

void census_take(void *census, const CensusBlock *block) {
    census_add(census, block);
}

static void free_pages(Page *page) {
    for (Page *next; page; page = next) {
        next = page->next;
        free(page);
    }
}

void census_free(Census *census) {
    free_pages(census->first);
    *census = (Census){0};
}

static void visit_page(const Page *page, CensusVisitor *visit, void *context) {
    CensusBlock block = {0};
    for (Cursor input = cursor_over(page->bytes, page->used); cursor_left(&input) > 0;) {
        unsigned flags = *input.next++;
        block.address += zigzag_decode(cursor_varint(&input)) * (flags & OFF_GRID ? 1 : ALIGNMENT);
        block.time += zigzag_decode(cursor_varint(&input));
        block.size = flags & HAS_SIZE ? cursor_varint(&input) : block.size;
        block.stack = flags & HAS_STACK ? (uint32_t)cursor_varint(&input) : block.stack;
        block.thread = flags & HAS_THREAD ? (uint32_t)cursor_varint(&input) : block.thread;
        block.note = flags & HAS_NOTE ? cursor_varint(&input) : 0;
        visit(context, &block);
    }
}

void census_visit(const Census *census, CensusVisitor *visit, void *context) {
    for (const Page *page = census->first; page; page = page->next)
        visit_page(page, visit, context);
}

// A sample sort: the blocks are dealt onto piles, in the pages that they leave, and each pile is
// unpacked and sorted alone.
typedef struct {
    ARRAY_OF(CensusBlock) blocks;
    uint64_t stride, seen;
    size_t pile_count;
    CensusBlock starts[MOST_PILES];
    Census piles[MOST_PILES];
    Page *spare;
} Sorter;

static int compare(const void *left, const void *right) {
    const CensusBlock *one = left, *other = right;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return (one->address > other->address) - (one->address < other->address);
}

static void pick(void *context, const CensusBlock *block) {
    Sorter *sorter = context;
    if (sorter->seen++ == 0)
        ARRAY_PUSH(sorter->blocks, *block); // NOLINT(clang-analyzer-core.NullDereference)
    sorter->seen = sorter->seen == sorter->stride ? 0 : sorter->seen;
}

static void pick_and_sort(Sorter *sorter, const Census *census, uint64_t stride) {
    sorter->blocks.count = sorter->seen = 0;
    sorter->stride = stride;
    census_visit(census, pick, sorter);
    if (sorter->blocks.count > 0)
        qsort(sorter->blocks.items, sorter->blocks.count, sizeof(CensusBlock), compare);
}

static void deal(void *context, const CensusBlock *block) {
    Sorter *sorter = context;
    size_t pile = 0;
    for (size_t step = MOST_PILES / 2; step > 0; step /= 2)
        if (pile + step < sorter->pile_count && compare(block, &sorter->starts[pile + step]) >= 0)
            pile += step;
    add(&sorter->piles[pile], block, &sorter->spare);
}

void census_drain_in_order(Census *census, CensusVisitor *visit, void *context) {
    Sorter *sorter = memory_zeroed(1, sizeof *sorter);
    size_t piles = sorter->pile_count =
        (size_t)MIN_OF(census->count / LEAST_PER_PILE + 1, MOST_PILES);
    pick_and_sort(sorter, census, census->count / (piles * SAMPLES_PER_PILE) + 1);
    for (size_t pile = 1; pile < piles && sorter->blocks.items; pile++)
        sorter->starts[pile] = sorter->blocks.items[sorter->blocks.count * pile / piles];
    while (census->first) {
        Page *page = census->first;
        visit_page(page, deal, sorter);
        census->first = page->next;
        page->next = sorter->spare;
        sorter->spare = page;
    }
    census_free(census);
    free_pages(sorter->spare);
    for (size_t pile = 0; pile < piles; pile++) {
        pick_and_sort(sorter, &sorter->piles[pile], 1);
        census_free(&sorter->piles[pile]);
        for (size_t index = 0; index < sorter->blocks.count; index++)
            visit(context, &sorter->blocks.items[index]);
    }
    free(sorter->blocks.items);
    free(sorter);
}
