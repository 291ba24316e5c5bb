// Writes JSON values to standard output.
#pragma once

#include <stdbool.h>

static inline const char *json_boolean(bool value) {
    return value ? "true" : "false";
}

// As json_put_string does.
void json_print_string(const char *text);
