#include "cli/fields.h"

#include "base/text.h"
#include "cli/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fields_begin(Fields *fields) {
    fields->follows = false;
    if (fields->format == FIELDS_JSON)
        putchar('{');
}

void fields_end(Fields *fields) {
    fputs(fields->format == FIELDS_JSON ? "}" : "\r\n", stdout);
}

bool fields_name(Fields *fields, const char *name) {
    if (fields->follows)
        fputs(fields->format == FIELDS_JSON ? ", " : ",", stdout);
    fields->follows = true;
    if (fields->format == FIELDS_JSON)
        printf("\"%s\": ", name);
    else if (fields->format == FIELDS_CSV_NAMES)
        printf("%s%s%s", fields->group ? fields->group : "", fields->group ? "_" : "", name);
    return fields->format != FIELDS_CSV_NAMES;
}

void fields_begin_group(Fields *fields, const char *name) {
    if (fields->format == FIELDS_JSON) {
        fields_name(fields, name);
        fields_begin(fields);
    }
    fields->group = name;
}

void fields_end_group(Fields *fields) {
    if (fields->format == FIELDS_JSON)
        fields_end(fields);
    fields->group = NULL;
}

// Returns whether the value is still to be printed.
static bool begin_value(Fields *fields, const char *name, bool known) {
    bool wanted = fields_name(fields, name);
    if (!known && fields->format == FIELDS_JSON)
        fputs("null", stdout);
    return wanted && known;
}

void fields_number(Fields *fields, const char *name, uint64_t value, bool known) {
    if (begin_value(fields, name, known))
        printf("%" PRIu64, value);
}

void fields_signed(Fields *fields, const char *name, int64_t value, bool known) {
    if (begin_value(fields, name, known))
        printf("%" PRId64, value);
}

// Some spreadsheets split at semicolons, and would find a formula after one that is not quoted.
static void print_csv_text(const char *text) {
    char *printable = text_printable(text);
    char first = printable[strspn(printable, " ")];
    bool is_formula = first && strchr("=+-@", first), quoted = strpbrk(printable, ",;\"");
    fputs(quoted ? "\"" : "", stdout);
    fputs(is_formula ? "'" : "", stdout);
    for (const char *rest = printable; *rest;) {
        size_t plain = strcspn(rest, "\"");
        fwrite(rest, 1, plain, stdout);
        rest += plain;
        if (*rest == '"') {
            fputs("\"\"", stdout);
            rest++;
        }
    }
    fputs(quoted ? "\"" : "", stdout);
    free(printable);
}

void fields_text(Fields *fields, const char *name, const char *text) {
    if (!begin_value(fields, name, text != NULL))
        return;
    if (fields->format == FIELDS_JSON)
        json_print_string(text);
    else
        print_csv_text(text);
}
