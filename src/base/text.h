// Makes untrusted bytes safe to show. Names come from the profiled program and may hold anything.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Decodes the UTF-8 character at `text`, and returns its length, or 0 if it is not valid UTF-8.
size_t text_decode(const char *text, uint32_t *character);

// Returns a new string in which control characters, direction overrides and invalid UTF-8 are
// spelled as \xNN. It can neither steer a terminal nor break a line.
char *text_printable(const char *text);

// The part of a path after its last separator, of either system.
const char *text_base_name(const char *path);

// What goes around a path in a suggested command: a quotation mark, or nothing.
const char *text_quote_for(const char *path);

// `compare` is strncmp or strncasecmp.
bool text_begins_with_any(const char *text, const char *const *prefixes, size_t count,
                          int (*compare)(const char *, const char *, size_t));
