// dump_write, in a way that is safe within the recorder.
#pragma once

#include "dump/dump.h"

// Call it on a thread that may wait.
bool dumper_write(const DumpRequest *request, int descriptor, Error *error);
