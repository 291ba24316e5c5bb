#include "cli/top_screen.h"

#include "cli/layout.h"
#include "cli/top_text.h"
#include "os/os.h"
#include "os/screen.h"

enum {
    OUTPUT_DESCRIPTOR = 1,
    NOTES_SHARE = 4,  // of the height
    ROOMY_HEIGHT = 12 // below it, no line is left empty
};

#define BOLD "\033[1m"
#define INVERSE "\033[7m"

// The lines, and which of them stand out.
typedef struct {
    TopText text;
    size_t heading, cursor;
} Picture;

static void put_cursor(TopScreen *screen, const TopFrame *frame, size_t place) {
    screen->cursor = frame->rows.count ? MIN_OF(place, frame->rows.count - 1) : 0;
    screen->chosen = frame->rows.count ? frame->rows.items[screen->cursor].id : 0;
}

void top_screen_adopt(TopScreen *screen, TopFrame *frame) {
    top_frame_sort(frame, screen->sort);
    for (size_t index = 0; index < frame->rows.count; index++) {
        if ((screen->follows || screen->is_expanded) &&
            frame->rows.items[index].id == screen->chosen) {
            screen->cursor = index;
            return;
        }
    }
    screen->is_expanded = false;
    put_cursor(screen, frame, screen->follows ? screen->cursor : 0);
}

static void add_top(Picture *picture, size_t height) {
    TopText *text = &picture->text;
    top_text_summary(text);
    top_text_cut(text, MAX_OF(height / 3, 2));
    size_t most = text->lines.count + MAX_OF(height / NOTES_SHARE, 1);
    top_text_notes(text);
    if (text->lines.count > most && height >= ROOMY_HEIGHT) {
        top_text_cut(text, most - 1);
        top_text_line(text, "(--count 1 prints all of these notes)");
    }
    top_text_cut(text, most);
    if (height >= ROOMY_HEIGHT)
        top_text_line(text, "%s", "");
    picture->heading = text->lines.count;
    top_text_heading(text);
}

static void add_rows(Picture *picture, TopScreen *screen, const TopFrame *frame) {
    size_t count = frame->rows.count, page = screen->page;
    size_t first = MIN_OF(MIN_OF(screen->first_row, screen->cursor), count - MIN_OF(count, page));
    screen->first_row = first = screen->cursor >= first + page ? screen->cursor + 1 - page : first;
    picture->cursor = picture->text.lines.count + screen->cursor - first;
    for (size_t index = first; index < MIN_OF(count, first + page); index++)
        top_text_row(&picture->text, &frame->rows.items[index]);
}

static void add_stack(Picture *picture, TopScreen *screen, const TopRow *row) {
    TopText *text = &picture->text;
    TopText calls = {.frame = text->frame, .query = text->query, .width = text->width};
    picture->cursor = text->lines.count;
    top_text_row(text, row);
    top_text_stack(&calls, row);
    size_t count = calls.lines.count, room = screen->page - 1;
    size_t first = screen->first_call = MIN_OF(screen->first_call, count - MIN_OF(count, room));
    for (size_t index = first; index < MIN_OF(count, first + room); index++) {
        if (index + 1 == first + room && index + 1 < count)
            top_text_line(text, "      (%zu more below)", count - index);
        else
            top_text_line(text, "%s", calls.lines.items[index]);
    }
    top_text_free(&calls);
}

// Each line overwrites the old one, in one write, so nothing flickers. In the last column, the
// code that clears the rest of a line would take its last character too.
static void paint(const Picture *picture) {
    const TopText *text = &picture->text;
    Buffer output = {0};
    buffer_append(&output, "\033[H");
    for (size_t index = 0; index < text->lines.count; index++) {
        const char *line = text->lines.items[index];
        bool is_bold = index == 0 || index == picture->heading;
        buffer_append(&output, index == picture->cursor ? INVERSE : is_bold ? BOLD : "");
        buffer_append(&output, line);
        buffer_append(&output, layout_columns(line) < text->width ? "\033[m\033[K" : "\033[m");
        buffer_append(&output, index + 1 < text->lines.count ? "\r\n" : "");
    }
    os_file_write(OUTPUT_DESCRIPTOR, output.bytes, output.size);
    buffer_free(&output);
}

void top_screen_draw(TopScreen *screen, const TopFrame *frame, const char *status) {
    OsScreenSize size = os_screen_size();
    size_t height = size.rows - 1; // without the keys' line
    Picture picture = {
        {.frame = frame, .query = screen->query, .sort = screen->sort, .width = size.columns},
        0,
        SIZE_MAX};
    TopText *text = &picture.text;
    if (frame) {
        add_top(&picture, size.rows);
        screen->page = height > text->lines.count ? height - text->lines.count : 1;
        if (screen->is_expanded)
            add_stack(&picture, screen, &frame->rows.items[screen->cursor]);
        else if (frame->rows.count > 0)
            add_rows(&picture, screen, frame);
    }
    top_text_cut(text, height);
    picture.cursor = picture.cursor < text->lines.count ? picture.cursor : SIZE_MAX;
    while (text->lines.count < height)
        top_text_line(text, "%s", "");
    status = screen->is_paused ? "Paused" : status;
    top_text_line(text, "%s%sq quit  s sort: %s  p %s  Enter %s  Up/Down %s", status,
                  *status ? ".  " : "", top_column_names[screen->sort],
                  screen->is_paused ? "resume" : "pause", screen->is_expanded ? "back" : "stack",
                  screen->is_expanded ? "scroll" : "choose");
    paint(&picture);
    top_text_free(text);
}

// The result may lie beyond the end.
static size_t place_after(size_t place, size_t page, int key) {
    switch (key) {
    case OS_KEY_UP:
    case 'k':
        return place - MIN_OF(place, 1);
    case OS_KEY_DOWN:
    case 'j':
        return place + 1;
    case OS_KEY_PAGE_UP:
        return place - MIN_OF(place, page);
    case OS_KEY_PAGE_DOWN:
        return place + page;
    case OS_KEY_HOME:
        return 0;
    case OS_KEY_END:
        return UINT32_MAX;
    default:
        return place;
    }
}

static void press_on_frame(TopScreen *screen, TopFrame *frame, int key) {
    if (key == 's') {
        screen->sort = (screen->sort + 1) % TOP_COLUMNS;
        screen->follows = false;
        top_screen_adopt(screen, frame);
    } else if (key == OS_KEY_LEFT || key == OS_KEY_ESCAPE) {
        screen->is_expanded = false;
    } else if (key == OS_KEY_ENTER || key == OS_KEY_RIGHT) {
        screen->is_expanded =
            frame->rows.count > 0 && (key == OS_KEY_RIGHT || !screen->is_expanded);
        screen->first_call = 0;
    } else if (screen->is_expanded) {
        screen->first_call = place_after(screen->first_call, MAX_OF(screen->page, 3) - 2, key);
    } else if (key != OS_KEY_NONE) {
        put_cursor(screen, frame, place_after(screen->cursor, screen->page, key));
        screen->follows = screen->cursor > 0;
    }
}

bool top_screen_press(TopScreen *screen, TopFrame *frame, int key) {
    if (key == 'p' || key == ' ')
        screen->is_paused = !screen->is_paused;
    else if (frame)
        press_on_frame(screen, frame, key);
    return key != 'q' && key != 'Q' && key != OS_KEY_HANGUP;
}
