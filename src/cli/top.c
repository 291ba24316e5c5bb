// `heaptape top`: follows a recording, on the whole terminal or in plain frames.
#include "cli/command.h"
#include "cli/console.h"
#include "cli/layout.h"
#include "cli/report.h"
#include "cli/top_options.h"
#include "cli/top_rows.h"
#include "cli/top_screen.h"
#include "cli/top_text.h"
#include "os/os.h"
#include "os/screen.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

// In microseconds.
enum {
    LATE_NOTICE = 2000000, // after a frame was due
    REDRAW_INTERVAL = 1000000
};

// One call of top_source_read.
typedef struct {
    TopSource *source;
    TopNews news;
    TopFrame *frame;
    Error error;

    pthread_t thread;
    bool runs;
    _Atomic bool done;
} Reading;

static void read_now(Reading *reading) {
    reading->news = top_source_read(reading->source, &reading->frame, &reading->error);
}

static bool is_final(const Reading *reading) {
    return reading->frame ? reading->frame->is_last : reading->news != TOP_NO_NEWS;
}

static void print_frame(const TopOptions *options, TopFrame *frame) {
    TopText text = {.frame = frame,
                    .query = options->source.query,
                    .sort = options->sort,
                    .width = layout_output_width()};
    size_t rows = options->top ? MIN_OF(options->top, frame->rows.count) : frame->rows.count;
    top_frame_sort(frame, options->sort);
    top_text_summary(&text);
    top_text_notes(&text);
    if (rows > 0)
        top_text_heading(&text);
    for (size_t index = 0; index < rows; index++) {
        top_text_row(&text, &frame->rows.items[index]);
        if (options->with_stacks)
            top_text_stack(&text, &frame->rows.items[index]);
    }
    if (rows < frame->rows.count)
        top_text_line(&text, "(%s)",
                      report_amount(frame->rows.count - rows, "more row", "more rows").text);
    for (size_t index = 0; index < text.lines.count; index++)
        puts(text.lines.items[index]);
    putchar('\n');
    top_text_free(&text);
}

// After the last reading. Returns the exit status.
static int conclude(const Reading *reading) {
    const TopSource *source = reading->source;
    if (reading->news == TOP_FAILED)
        console_say("%s", reading->error.message);
    else if (reading->news == TOP_ENDED && source->path)
        console_say("the recording has stopped, and %s holds nothing newer.", source->path);
    else if (reading->news == TOP_ENDED)
        console_say("the recording of %u has ended.", source->pid);
    return reading->news == TOP_FAILED ? STATUS_ERROR : 0;
}

static int print_frames(const TopOptions *options, Reading *reading) {
    TopRows rows = {0};
    for (uint64_t printed = 0;; read_now(reading)) {
        bool ends = is_final(reading);
        if (reading->frame) {
            if (options->rows)
                top_rows_print(&rows, options, reading->frame);
            else
                print_frame(options, reading->frame);
            top_frame_free(reading->frame);
            ends |= ++printed == options->count;
        }
        if (!console_finish_output())
            return STATUS_ERROR;
        if (ends)
            return conclude(reading);
        for (uint64_t now; (now = os_monotonic_time()) < reading->source->due;)
            os_sleep(reading->source->due - now);
    }
}

static void *read_and_wake(void *argument) {
    Reading *reading = argument;
    read_now(reading);
    reading->done = true;
    os_screen_wake();
    return NULL;
}

// A recording may be slow to answer, or stopped, and the keys must work meanwhile.
static void read_in_background(Reading *reading) {
    reading->runs = pthread_create(&reading->thread, NULL, read_and_wake, reading) == 0;
    if (!reading->runs)
        read_and_wake(reading);
}

// Returns false if the user has quit. `*frame` is the latest, or NULL.
static bool follow_on_screen(TopScreen *screen, Reading *reading, TopFrame **frame) {
    uint64_t due = 0, last_news = 0;
    for (reading->done = true;;) {
        uint64_t now = os_monotonic_time();
        if (reading->done && !screen->is_paused) {
            if (reading->runs)
                pthread_join(reading->thread, NULL);
            reading->runs = false;
            reading->done = false;
            due = reading->source->due;
            if (reading->frame) {
                top_frame_free(*frame);
                top_screen_adopt(screen, *frame = reading->frame);
                last_news = due;
            }
            if (is_final(reading))
                return true;
        }
        if (screen->is_paused)
            last_news = MAX_OF(last_news, now);
        else if (!reading->runs && now >= due)
            read_in_background(reading);
        bool is_late = !*frame || now > last_news + LATE_NOTICE;
        top_screen_draw(screen, *frame, is_late ? "Waiting for news" : "");
        uint64_t wait = now < due ? MIN_OF(due - now, REDRAW_INTERVAL) : REDRAW_INTERVAL;
        if (!top_screen_press(screen, *frame, os_screen_read_key(wait)))
            return false;
    }
}

// The last frame of a recording that ends is printed, so that it stays in view.
static int show_frames(TopOptions *options, Reading *reading) {
    TopScreen screen = {.query = options->source.query, .sort = options->sort};
    TopFrame *frame = NULL;
    bool ended = follow_on_screen(&screen, reading, &frame);
    os_screen_close();
    if (reading->runs) // its answer may never come
        _Exit(0);
    options->sort = screen.sort;
    if (ended && frame)
        print_frame(options, frame);
    top_frame_free(frame);
    if (!console_finish_output())
        return STATUS_ERROR;
    return ended ? conclude(reading) : 0;
}

static int watch(TopOptions *options) {
    Reading reading = {.source = &options->source};
    read_now(&reading);
    // Of a finished tape, the growth in its last moments says less than what it holds.
    if (is_final(&reading) && !options->sorted && !options->source.from)
        options->sort = TOP_SIZE;
    else if (!options->sorted && !options->source.from &&
             tape_table_has_spans(options->source.query->filter.table))
        options->sort = TOP_RATE;
    return !options->plain && !is_final(&reading) && os_screen_open()
               ? show_frames(options, &reading)
               : print_frames(options, &reading);
}

static int run(char **arguments) {
    TopOptions options;
    Error error;
    int status = STATUS_ERROR;
    if (!top_options_read(&options, arguments, &error))
        console_say("%s", error.message);
    else if (!options.helped)
        status = watch(&options);
    else if (console_finish_output())
        status = 0;
    top_options_free(&options);
    return status;
}

const Command top_command = {&top_options_table,
                             "Watch the live bytes and growing stacks of a recording.",
                             STATUS_ERROR, run};
