// The slow unwinder, for stacks that cached rules cannot describe: signal frames, realigned
// stacks, hand-written assembly, and anything unreadable. It costs about 200 ns a frame.
#pragma once

#include "agent/unwind/unwind.h"

// Walks from its own frame, so the agent's frames come first, and fills `unwinder->steps`, with a
// marker last if the stack ends early. Returns their number. An interrupted frame gets its address
// plus one, so that it reads like a return address.
uint32_t full_unwind(Unwinder *unwinder);
