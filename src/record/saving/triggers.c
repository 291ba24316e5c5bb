#include "record/saving/triggers.h"

#include "base/memory.h"
#include "base/units.h"

#include <string.h>

// In microseconds.
enum {
    LEAST_QUIET = 1000000,
    START_UP = 1000000, // every program is small at first
    PROBE_INTERVAL = 500000
};

enum {
    SHELL_CANNOT_RUN = 126,
    SHELL_NOT_FOUND = 127
};

#define COMMAND_PREFIX "run:"

bool triggers_parse(const char *text, RecordCondition *condition, Error *error) {
    static const char *const names[RECORD_COMMAND] = {"rss", "private", "heap"};
    if (strncmp(text, COMMAND_PREFIX, strlen(COMMAND_PREFIX)) == 0) {
        *condition = (RecordCondition){
            .text = text, .measure = RECORD_COMMAND, .command = text + strlen(COMMAND_PREFIX)};
        return *condition->command ||
               error_set(error, "--save-when run: needs a command after the colon.");
    }
    size_t length = strcspn(text, " <>+"), place = length + strspn(text + length, " ");
    for (RecordMeasure measure = 0;
         text[place] && strchr("<>+", text[place]) && measure < RECORD_COMMAND; measure++) {
        if (strlen(names[measure]) != length || strncmp(text, names[measure], length) != 0)
            continue;
        *condition = (RecordCondition){.text = text, .measure = measure, .relation = text[place]};
        const char *size = text + place + 1;
        return units_parse_size(size + strspn(size, " "), &condition->size, error) &&
               (condition->size > 0 || condition->relation == '>' ||
                error_set(error, "the size in '%s' must be more than zero.", text));
    }
    return error_set(error,
                     "'%s' is not a condition. Write rss, private or heap, then >, < or +, then a "
                     "size, all in quotes: 'rss>2G'. Or write run:COMMAND.",
                     text);
}

void triggers_init(Triggers *triggers, const RecordOptions *options,
                   void (*say)(const char *news)) {
    *triggers = (Triggers){.options = options,
                           .say = say,
                           .each = memory_zeroed(options->condition_count, sizeof(Trigger)),
                           .first_time = UINT64_MAX};
    for (size_t index = 0; index < options->condition_count; index++)
        triggers->each[index].lowest = UINT64_MAX;
}

void triggers_free(Triggers *triggers) {
    for (size_t index = 0; index < triggers->options->condition_count; index++)
        probe_stop(&triggers->each[index].probe);
    free(triggers->each);
}

static void follow_command(const Triggers *triggers, Trigger *trigger,
                           const RecordCondition *condition, const TriggerReading *reading) {
    int status = 0;
    if (probe_poll(&trigger->probe, &status)) {
        trigger->holds = status == 0;
        trigger->next_probe = reading->time + PROBE_INTERVAL;
    } else if (trigger->probe.process == 0 && reading->time >= trigger->next_probe) {
        status =
            probe_start(&trigger->probe, condition->command, reading->pid) ? 0 : SHELL_CANNOT_RUN;
        trigger->next_probe = reading->time + PROBE_INTERVAL;
    }
    if ((status == SHELL_CANNOT_RUN || status == SHELL_NOT_FOUND) && !trigger->has_complained) {
        char *news = memory_format("the command of '%s' cannot be run, so it does not fire.",
                                   condition->text);
        triggers->say(news);
        free(news);
        trigger->has_complained = true;
    }
}

static void follow_size(const Triggers *triggers, Trigger *trigger,
                        const RecordCondition *condition, const TriggerReading *reading) {
    uint64_t now = reading->now[condition->measure], highest = reading->highest[condition->measure];
    if (condition->relation == '>') {
        trigger->holds = highest > condition->size;
    } else if (condition->relation == '<') {
        trigger->was_above |= highest >= condition->size;
        trigger->holds = now < condition->size &&
                         (trigger->was_above || reading->time >= triggers->first_time + START_UP);
    } else {
        trigger->holds = highest >= trigger->lowest && highest - trigger->lowest >= condition->size;
        trigger->lowest = MIN_OF(trigger->lowest, now);
    }
}

static void spend(Trigger *trigger, const RecordCondition *condition, const TriggerReading *reading,
                  bool by_time) {
    trigger->fired = !by_time && condition->relation != '+';
    if (condition->relation == '+')
        trigger->lowest = reading->now[condition->measure];
    if (condition->measure == RECORD_COMMAND && by_time)
        trigger->holds = false;
}

const char *triggers_check(Triggers *triggers, const TriggerReading *reading) {
    const RecordOptions *options = triggers->options;
    bool quiet = reading->time < triggers->quiet_until, by_time = options->rearm_time != 0;
    triggers->first_time = MIN_OF(triggers->first_time, reading->time);
    for (size_t index = 0; index < options->condition_count; index++) {
        const RecordCondition *condition = &options->conditions[index];
        Trigger *trigger = &triggers->each[index];
        (condition->measure == RECORD_COMMAND ? follow_command : follow_size)(triggers, trigger,
                                                                              condition, reading);
        trigger->fired &= trigger->holds;
        if (trigger->holds && !trigger->fired && !(quiet && by_time)) {
            spend(trigger, condition, reading, by_time);
            triggers->waiting = triggers->waiting ? triggers->waiting : condition->text;
        }
    }
    const char *cause = quiet ? NULL : triggers->waiting;
    if (cause) {
        triggers->waiting = NULL;
        triggers->quiet_until = reading->time + (by_time ? options->rearm_time : LEAST_QUIET);
    }
    return cause;
}
