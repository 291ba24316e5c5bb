// What the resident size is made of, and the machine's memory: in the summary, and as JSON.
#include "cli/report.h"

#include "cli/fields.h"
#include "cli/layout.h"
#include "query/residence.h"

#include <stdio.h>

enum {
    NOTABLE_SHARE = 100, // a smaller part of the resident size is not worth a line
    DOUBTFUL_SHARE = 20
};

static bool explain(const Report *report, ResidenceMoment *moment) {
    const Window *window = &report->result->tally.window;
    return residence_explain(report->result->catalog, window->from.time, window->to.time, moment);
}

static const TapeMachine *tightest(const Report *report) {
    const Window *window = &report->result->tally.window;
    return residence_tightest(report->result->catalog, window->from.time, window->to.time);
}

static bool has_table(const Report *report, TapeTable table) {
    return report->result->catalog->settings.tables >> table & 1;
}

static bool is_sampled(const Report *report) {
    return report->result->catalog->settings.sample_interval != 0;
}

static bool is_notable(const TapeSurvey *sum, uint64_t bytes) {
    return bytes > 0 && bytes >= tape_survey_resident(sum) / NOTABLE_SHARE;
}

static void print_part(const Report *report, const TapeSurvey *sum, uint64_t bytes,
                       const char *name, const char *remark) {
    char label[80];
    snprintf(label, sizeof label, "  %10s %4s  ", units_size(bytes).text,
             report_percent(bytes, tape_survey_resident(sum)).text);
    layout_paragraph(report->width, label, "%s%s", name, remark);
}

static void print_live(const Report *report, const TapeSurvey *sum) {
    uint64_t live = sum->parts[TAPE_PART_LIVE];
    char remark[128] = "";
    bool differs = sum->requested > live && is_notable(sum, sum->requested - live);
    if (differs && (is_sampled(report) || sum->limits & TAPE_SURVEY_HIDDEN))
        snprintf(remark, sizeof remark, ", of %s requested", units_size(sum->requested).text);
    else if (differs)
        snprintf(remark, sizeof remark, ", of %s requested; the other bytes are untouched%s",
                 units_size(sum->requested).text, sum->swapped ? " or swapped out" : "");
    print_part(report, sum, live, is_sampled(report) ? "live blocks (estimated)" : "live blocks",
               remark);
}

static const char *name_allocator(const Report *report, const TapeSurvey *sum) {
    if (!has_table(report, TAPE_HEAP))
        return "the allocator's memory, in use or free (--no-heap cannot tell which)";
    return sum->limits & TAPE_SURVEY_LATE
               ? "allocator overhead and free space, and blocks from before an attach or a fork"
               : "allocator overhead and free space";
}

static const char *remark_on_allocator(const Report *report, const TapeSurvey *sum) {
    if (is_sampled(report))
        return " (estimated)";
    return sum->limits & TAPE_SURVEY_UNTOUCHED ? "; too low, as untouched small blocks hide some"
                                               : "";
}

static const char *remark_on_rest(const Report *report, const TapeSurvey *sum) {
    if (sum->limits & TAPE_SURVEY_HIDDEN)
        return ", with all anonymous memory of a process whose pages could not be read";
    if (!has_table(report, TAPE_VM))
        return ", with direct mappings and threads' stacks (--no-vm cannot tell which)";
    return sum->limits & TAPE_SURVEY_LATE ? ", with mappings from before an attach or a fork" : "";
}

static void print_parts(const Report *report, const TapeSurvey *sum) {
    static const char *const names[TAPE_PARTS] = {[TAPE_PART_DIRECT] = "direct mappings",
                                                  [TAPE_PART_FILES] = "files, with the code",
                                                  [TAPE_PART_SHARED] = "shared memory",
                                                  [TAPE_PART_STACKS] = "stacks",
                                                  [TAPE_PART_GLOBALS] =
                                                      "global variables and relocations"};
    uint64_t rest = sum->parts[TAPE_PART_REST];
    for (TapePart part = 0; part < TAPE_PART_REST; part++) {
        uint64_t bytes = sum->parts[part];
        bool known = residence_knows(report->result->catalog, sum, part);
        if (known && part == TAPE_PART_LIVE)
            print_live(report, sum);
        else if (known && part == TAPE_PART_ALLOCATOR)
            print_part(report, sum, bytes, name_allocator(report, sum),
                       remark_on_allocator(report, sum));
        else if (known && is_notable(sum, bytes))
            print_part(report, sum, bytes, names[part], "");
        else
            rest += bytes;
    }
    print_part(report, sum, rest, "the rest", remark_on_rest(report, sum));
}

static void print_title(const Report *report, const ResidenceMoment *moment) {
    const TapeSurvey *sum = &moment->sum;
    uint64_t resident = tape_survey_resident(sum), peak = report->result->resident.peak;
    char processes[96] = "", share[64] = "", drift[96] = "";
    if (report->result->catalog->processes.count > 1)
        snprintf(processes, sizeof processes, " in %s",
                 report_amount(moment->count, "process", "processes").text);
    if (resident < peak - peak / DOUBTFUL_SHARE &&
        report->result->catalog->settings.extent != TAPE_SNAPSHOT)
        snprintf(share, sizeof share, ", %s of the peak", report_percent(resident, peak).text);
    if (sum->drift > resident / DOUBTFUL_SHARE)
        snprintf(drift, sizeof drift, " (it changed by %s meanwhile)", units_size(sum->drift).text);
    layout_paragraph(report->width, "", "Resident at %s: %s%s%s%s%s", units_time(sum->time).text,
                     units_size(resident).text, processes, share, drift,
                     sum->limits & TAPE_SURVEY_PROBED ? "; the parts are estimates" : "");
}

void report_print_resident(const Report *report) {
    ResidenceMoment moment;
    if (!explain(report, &moment))
        return;
    putchar('\n');
    print_title(report, &moment);
    print_parts(report, &moment.sum);
    if (is_notable(&moment.sum, moment.sum.swapped))
        layout_paragraph(report->width, "  ", "Another %s was swapped out.",
                         units_size(moment.sum.swapped).text);
}

void report_print_machine(const Report *report) {
    const TapeMachine *sample = tightest(report);
    if (!sample)
        return;
    bool several = report->result->catalog->machine.count > 1;
    char when[64] = "";
    if (several)
        snprintf(when, sizeof when, ", at %s", units_time(sample->time).text);
    layout_paragraph(report->width, "Machine       ", "%s%s of %s available%s; %s cached, %s free",
                     several ? "at worst " : "", units_size(sample->available).text,
                     units_size(sample->total).text, when, units_size(sample->cached).text,
                     units_size(sample->free).text);
}

static void put_survey(Fields *fields, const Report *report, const TapeSurvey *survey) {
    const TapeCatalog *catalog = report->result->catalog;
    fields_number(fields, "size", tape_survey_resident(survey), true);
    fields_begin_group(fields, "parts");
    for (TapePart part = 0; part < TAPE_PARTS; part++)
        fields_number(fields, residence_part_name(part), survey->parts[part],
                      residence_knows(catalog, survey, part));
    fields_end_group(fields);
    fields_number(fields, "requested", survey->requested, has_table(report, TAPE_HEAP));
    fields_number(fields, "swapped", survey->swapped, true);
    fields_number(fields, "drift", survey->drift, true);
    static const char *const limits[] = {"late", "probed", "untouched", "hidden"};
    const char *separator = "";
    fields_name(fields, "limits");
    putchar('[');
    for (size_t bit = 0; bit < COUNT_OF(limits); bit++) {
        if (survey->limits >> bit & 1) {
            printf("%s\"%s\"", separator, limits[bit]);
            separator = ", ";
        }
    }
    putchar(']');
}

static void put_moment(const Report *report, const ResidenceMoment *moment) {
    Fields fields = {.format = FIELDS_JSON};
    fields_begin(&fields);
    fields_number(&fields, "time_us", moment->sum.time, true);
    put_survey(&fields, report, &moment->sum);
    fields_name(&fields, "processes");
    putchar('[');
    for (size_t index = 0; index < moment->count; index++) {
        const TapeSurvey *survey = &moment->first[index];
        const TapeProcess *process = &report->result->catalog->processes.items[survey->process];
        fputs(index ? ",\n    " : "\n    ", stdout);
        fields_begin(&fields);
        fields_number(&fields, "id", process->pid, true);
        fields_text(&fields, "name", process->name);
        put_survey(&fields, report, survey);
        fields_end(&fields);
    }
    putchar(']');
    fields_end(&fields);
}

static void put_machine(const TapeMachine *sample) {
    Fields fields = {.format = FIELDS_JSON};
    fields_begin(&fields);
    fields_number(&fields, "time_us", sample->time, true);
    fields_number(&fields, "total", sample->total, true);
    fields_number(&fields, "available", sample->available, true);
    fields_number(&fields, "cached", sample->cached, true);
    fields_number(&fields, "free", sample->free, true);
    fields_end(&fields);
}

void report_print_json_resident(const Report *report) {
    ResidenceMoment moment;
    fputs("  \"resident\": ", stdout);
    if (explain(report, &moment))
        put_moment(report, &moment);
    else
        fputs("null", stdout);
    const TapeMachine *sample = tightest(report);
    fputs(",\n  \"machine\": ", stdout);
    if (sample)
        put_machine(sample);
    else
        fputs("null", stdout);
    puts(",");
}
