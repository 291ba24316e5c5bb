// Writes a record's fields to standard output: as a JSON object, as a line of CSV, or as the line
// of names above those. So one function says what a record holds, whatever the format.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    FIELDS_JSON,
    FIELDS_CSV,
    FIELDS_CSV_NAMES // ignores the values
} FieldsFormat;

// Set `format`, and leave the rest zero.
typedef struct {
    FieldsFormat format;
    const char *group;
    bool follows; // another field of this record or group
} Fields;

void fields_begin(Fields *fields);
void fields_end(Fields *fields);

// A group is an object in JSON, and in CSV a prefix of its fields' names. Groups do not nest.
void fields_begin_group(Fields *fields, const char *name);
void fields_end_group(Fields *fields);

// What is not `known`, and a text of NULL, is null in JSON and empty in CSV.
void fields_number(Fields *fields, const char *name, uint64_t value, bool known);
void fields_signed(Fields *fields, const char *name, int64_t value, bool known);
// In CSV it is made printable, and one that a spreadsheet would run gets an apostrophe in front.
void fields_text(Fields *fields, const char *name, const char *text);

// Starts a field whose value the caller prints, if this returns true.
bool fields_name(Fields *fields, const char *name);
