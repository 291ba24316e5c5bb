// Fits text to a terminal. Widths are in columns, and a width of LAYOUT_UNLIMITED never cuts.
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    LAYOUT_UNLIMITED = 1 << 24
};

// The width of standard output: its terminal's, or else $COLUMNS, or else LAYOUT_UNLIMITED.
size_t layout_output_width(void);
// Whether the locale promises that block characters will show.
bool layout_has_unicode(void);

// `text` must be printable (see base/text.h).
size_t layout_columns(const char *text);
// The end of its longest start that fits; and the same at a space, where there is one.
const char *layout_end_of_fit(const char *text, size_t width);
const char *layout_end_of_line(const char *text, size_t width);

// Makes untrusted text printable and, if it is too wide, puts "..." for its middle. The end keeps
// the larger share, since that is where a name or a path says most. Returns a new string.
char *layout_fit(const char *text, size_t width);

// Prints the fitted text, and returns its columns.
size_t layout_print(const char *text, size_t width);

// Prints `label` and then the message, made printable and wrapped at spaces under its own start.
void layout_paragraph(size_t width, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);

// What is left of `width` after `used`, but never too little to show anything.
static inline size_t layout_rest(size_t width, size_t used) {
    return width > used + 8 ? width - used : 8;
}
