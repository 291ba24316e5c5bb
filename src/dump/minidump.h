// Reads the minidumps of Windows, on either system.
#pragma once

#include "dump/dump.h"

// A dump names its tape in a comment that starts with this.
#define MINIDUMP_TAPE_COMMENT "heaptape was recording to "

bool minidump_read(const DumpInput *input, Dump *dump, Error *error);
