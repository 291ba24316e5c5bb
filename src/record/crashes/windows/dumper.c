#include "record/crashes/dumper.h"

// Another program does the work already.
bool dumper_write(const DumpRequest *request, int descriptor, Error *error) {
    return dump_write(request, descriptor, &(DumpOutcome){0}, error);
}
