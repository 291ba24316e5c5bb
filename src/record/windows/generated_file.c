#include "record/generated.h"

// No runtime writes one on Windows.
int generated_open_file(Generated *code) {
    (void)code;
    return -1;
}
