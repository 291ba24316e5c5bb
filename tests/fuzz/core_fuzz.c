// An input is a core file.
#include "fuzz.h"

#include "cli/dump_report.h"

void fuzz_one(const uint8_t *bytes, size_t size) {
    fuzz_offer("input", bytes, size);
    if (dump_recognise("input") == DUMP_CORE)
        fuzz_run(dump_report_run, size % 2 ? "input --format json" : "input");
}
