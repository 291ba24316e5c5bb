// An input is a minidump.
#include "fuzz.h"

#include "cli/dump_report.h"

void fuzz_one(const uint8_t *bytes, size_t size) {
    fuzz_offer("input", bytes, size);
    if (dump_recognise("input") == DUMP_MINIDUMP)
        fuzz_run(dump_report_run, size % 2 ? "input --format json" : "input");
}
