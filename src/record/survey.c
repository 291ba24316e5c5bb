#include "record/survey.h"

#include "record/pages.h"

enum {
    MOST_PAGES = 1 << 20, // that are looked up, however large the process
    PROBE_PAGES = 128     // in a row, of a range that is only probed
};

// Anonymous bytes by part, in order of how sure it is that they count as resident.
typedef struct {
    double counted[TAPE_PARTS], probed[TAPE_PARTS], common[TAPE_PARTS];
    double probed_size[TAPE_PARTS];
    uint64_t recorder;
} Findings;

// Ranges and addresses both begin with the number to sort by.
static int compare_starts(const void *left, const void *right) {
    uint64_t one = *(const uint64_t *)left, other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

static void add_range(SurveyRanges *ranges, uint64_t start, uint64_t end, TapePart part) {
    if (start < end)
        ARRAY_PUSH(*ranges, (SurveyRange){start, end, part});
}

// Cuts the pieces at the edges of the claims, and gives what lies under a claim its part.
static void overlay(SurveyRanges *pieces, const SurveyRanges *claims) {
    if (claims->count == 0)
        return;
    qsort(claims->items, claims->count, sizeof *claims->items, compare_starts);
    SurveyRanges cut = {0};
    const SurveyRange *claim = claims->items, *last = claim + claims->count;
    for (size_t index = 0; index < pieces->count; index++) {
        SurveyRange piece = pieces->items[index];
        for (; claim < last && claim->start < piece.end; claim++) {
            uint64_t start = MAX_OF(claim->start, piece.start), end = MIN_OF(claim->end, piece.end);
            add_range(&cut, piece.start, start, piece.part);
            add_range(&cut, start, end, claim->part);
            piece.start = MAX_OF(start, end);
            if (claim->end > piece.end)
                break;
        }
        add_range(&cut, piece.start, piece.end, piece.part);
    }
    free(pieces->items);
    *pieces = cut;
}

// Whoever mapped it, memory that holds a small block is an allocator's.
static void hear_witnesses(SurveyRanges *pieces, const SurveyPlan *plan) {
    if (plan->witnesses.count == 0)
        return;
    qsort(plan->witnesses.items, plan->witnesses.count, sizeof(uint64_t), compare_starts);
    const uint64_t *witness = plan->witnesses.items, *last = witness + plan->witnesses.count;
    for (size_t index = 0; index < pieces->count; index++) {
        SurveyRange *piece = &pieces->items[index];
        for (; witness < last && *witness < piece->end; witness++)
            if (*witness >= piece->start &&
                (piece->part == TAPE_PART_REST || piece->part == TAPE_PART_DIRECT ||
                 piece->part == TAPE_PART_GLOBALS))
                piece->part = TAPE_PART_ALLOCATOR;
    }
}

static SurveyRanges cut_pieces(const Pages *pages, const SurveyPlan *plan) {
    static const TapePart parts[] = {[PAGES_ANONYMOUS] = TAPE_PART_REST,
                                     [PAGES_HEAP] = TAPE_PART_ALLOCATOR,
                                     [PAGES_STACK] = TAPE_PART_STACKS,
                                     [PAGES_FILE] = TAPE_PART_GLOBALS};
    SurveyRanges pieces = {0};
    for (size_t index = 0; index < pages->areas.count; index++) {
        const PagesArea *area = &pages->areas.items[index];
        if (area->kind != PAGES_RECORDER)
            add_range(&pieces, area->start, area->end, parts[area->kind]);
    }
    overlay(&pieces, &plan->mappings);
    overlay(&pieces, &plan->modules);
    hear_witnesses(&pieces, plan);
    overlay(&pieces, &plan->blocks);
    return pieces;
}

// The most bytes to look at in each piece, so that short ones are still counted in full.
static uint64_t find_allowance(const SurveyRanges *pieces, uint64_t page_size) {
    uint64_t allowance = MOST_PAGES * page_size;
    for (; allowance > PROBE_PAGES * page_size; allowance /= 2) {
        uint64_t total = 0;
        for (size_t index = 0; index < pieces->count; index++)
            total += MIN_OF(pieces->items[index].end - pieces->items[index].start, allowance);
        if (total <= MOST_PAGES * page_size)
            break;
    }
    return allowance;
}

// One probe in each of some equal strips, at a place that follows no pattern of the program's.
static bool probe(const Pages *pages, const SurveyRange *piece, uint64_t allowance,
                  PagesCount *count) {
    uint64_t length = PROBE_PAGES * pages->page_size, probes = allowance / length;
    uint64_t strip = (piece->end - piece->start) / probes;
    for (uint64_t index = 0; index < probes; index++) {
        uint64_t start = piece->start + index * strip;
        start += (start * 0x9e3779b97f4a7c15U >> 20) % (strip - length + 1);
        if (!pages_count(pages, start, start + length, count))
            return false;
    }
    return true;
}

static bool look(const Pages *pages, const SurveyPlan *plan, Findings *findings) {
    SurveyRanges pieces = cut_pieces(pages, plan);
    uint64_t allowance = find_allowance(&pieces, pages->page_size);
    bool sound = true;
    for (size_t index = 0; sound && index < pieces.count; index++) {
        const SurveyRange *piece = &pieces.items[index];
        uint64_t size = piece->end - piece->start;
        bool whole = size <= allowance;
        PagesCount count = {0};
        sound = whole ? pages_count(pages, piece->start, piece->end, &count)
                      : probe(pages, piece, allowance, &count);
        double scale = whole ? 1 : (double)size / (double)allowance;
        (whole ? findings->counted : findings->probed)[piece->part] += (double)count.own * scale;
        findings->common[piece->part] += (double)count.common * scale;
        findings->probed_size[piece->part] += whole ? 0 : (double)size;
    }
    free(pieces.items);
    PagesCount recorder = {0};
    for (size_t index = 0; sound && index < pages->areas.count; index++) {
        const PagesArea *area = &pages->areas.items[index];
        if (area->kind == PAGES_RECORDER)
            sound = pages_count(pages, area->start, area->end, &recorder);
    }
    findings->recorder = recorder.backed;
    return sound;
}

static double sum_of(const double shares[TAPE_PARTS]) {
    double sum = 0;
    for (TapePart part = 0; part < TAPE_PARTS; part++)
        sum += shares[part];
    return sum;
}

// Hands out what is left in proportion to the shares: all of it if `stretch`, else at most those.
static void hand_out(TapeSurvey *survey, uint64_t *left, const double shares[TAPE_PARTS],
                     bool stretch) {
    double sum = sum_of(shares);
    if (sum <= 0)
        return;
    double scale = stretch || sum > (double)*left ? (double)*left / sum : 1;
    for (TapePart part = 0; part < TAPE_PARTS; part++) {
        uint64_t bytes = MIN_OF((uint64_t)(shares[part] * scale), *left);
        survey->parts[part] += bytes;
        *left -= bytes;
    }
}

// The system's own count is the total. Of the values that it passed through meanwhile, this takes
// the nearest to what was found.
static void split_anonymous(TapeSurvey *survey, const Findings *findings, uint64_t before,
                            uint64_t after) {
    uint64_t found =
        (uint64_t)(sum_of(findings->counted) + sum_of(findings->probed) + sum_of(findings->common));
    uint64_t left = MIN_OF(MAX_OF(found, MIN_OF(before, after)), MAX_OF(before, after));
    hand_out(survey, &left, findings->counted, false);
    hand_out(survey, &left, findings->probed, false);
    hand_out(survey, &left, findings->common, false);
    hand_out(survey, &left, findings->probed, true);
    hand_out(survey, &left, findings->probed_size, true);
    survey->parts[TAPE_PART_REST] += left;
    if (sum_of(findings->probed_size) > 0)
        survey->limits |= TAPE_SURVEY_PROBED;
}

// They are taken to be resident, as far as the allocator's memory is.
static void place_small_blocks(TapeSurvey *survey, const SurveyRanges *large) {
    uint64_t small = survey->requested;
    for (size_t index = 0; index < large->count; index++)
        small -= MIN_OF(large->items[index].end - large->items[index].start, small);
    if (small > survey->parts[TAPE_PART_ALLOCATOR] && !(survey->limits & TAPE_SURVEY_HIDDEN))
        survey->limits |= TAPE_SURVEY_UNTOUCHED;
    small = MIN_OF(small, survey->parts[TAPE_PART_ALLOCATOR]);
    survey->parts[TAPE_PART_ALLOCATOR] -= small;
    survey->parts[TAPE_PART_LIVE] += small;
}

static uint64_t resident_of(const PagesTotals *totals) {
    return totals->anonymous + totals->files + totals->shared;
}

void survey_take(SurveyPlan *plan) {
    TapeSurvey *survey = &plan->survey;
    PagesTotals before, after;
    Findings findings = {0};
    Pages pages;
    if (!pages_totals(plan->pid, &before))
        return;
    if (pages_open(&pages, plan->pid)) {
        bool sound = look(&pages, plan, &findings);
        pages_close(&pages);
        if (!sound)
            return;
    } else {
        survey->limits |= TAPE_SURVEY_HIDDEN;
    }
    uint64_t planned = plan->resident + plan->rings;
    if (!pages_totals(plan->pid, &after) || resident_of(&after) < planned - planned / 8)
        return;
    split_anonymous(survey, &findings, before.anonymous, after.anonymous);
    place_small_blocks(survey, &plan->blocks);
    uint64_t rings = MIN_OF(plan->rings, after.shared);
    uint64_t recorder = MIN_OF(MAX_OF(findings.recorder, rings), after.shared);
    survey->parts[TAPE_PART_FILES] += after.files;
    survey->parts[TAPE_PART_SHARED] += after.shared - recorder;
    survey->parts[TAPE_PART_REST] += recorder - rings;
    survey->swapped = after.swapped;
    survey->drift = MAX_OF(resident_of(&after), planned) - MIN_OF(resident_of(&after), planned);
    plan->done = true;
}

void survey_free(SurveyPlan *plan) {
    free(plan->mappings.items);
    free(plan->modules.items);
    free(plan->blocks.items);
    free(plan->witnesses.items);
}
