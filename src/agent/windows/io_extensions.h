// Warns of Winsock's extensions that move data round the hooks. A program gets them as pointers,
// and many ask for all without using any. So it gets stand-ins, which warn when they are called.
#pragma once

#include "agent/target.h"

// Call it after a successful WSAIoctl, with its arguments.
void io_extensions_watch(DWORD code, const void *input, void *output);
