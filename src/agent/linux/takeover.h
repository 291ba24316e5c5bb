// An agent that is loaded into a running program comes last in the search order, so its exports
// catch nothing. This gives them the place that preloading would have: it points the functions that
// they stand for, and every reference that is bound already, at them.
//
// It is never undone. A thread may be inside a hook, or hold its address, at any time.
#pragma once

// Call these from the constructor, where the loader's lock keeps libraries from coming and going:
// the first before redirect_start, and the second after it.
void takeover_functions(void);
void takeover_loader(void);
