#include "cli/json.h"

#include "base/json.h"

#include <stdio.h>

void json_print_string(const char *text) {
    static Buffer quoted;
    quoted.size = 0;
    json_put_string(&quoted, text);
    fwrite(quoted.bytes, 1, quoted.size, stdout);
}
