#include "export/replay.h"

void replay_selected(Export *export, const Replay *replay) {
    const Selection *selection = &export->result->selection;
    uint64_t limit = MIN_OF(replay->limit, tape_end(export->tape).event);
    TapeBatch batch;
    for (size_t number = 0; !export->output.failure; number++) {
        if (!tape_read_batch(export->tape, number, &batch) || batch.outline->first_event >= limit)
            return;
        uint64_t first = batch.outline->first_event;
        progress_report(&export->progress, (double)first / (double)limit);
        for (size_t index = 0; index < MIN_OF(batch.count, limit - first); index++) {
            const TapeEvent *event = &batch.events[index];
            if (event->kind != TAPE_UNKNOWN_FREE && event->block < selection->window.to.block &&
                selection_has(selection, event))
                replay->visit(replay->context, event, first + index);
        }
    }
}
