// The agent's side of wire/linux/attach.h.
#pragma once

// Lets heaptape call from now on.
void attach_allow(void);

// For a new child, which has one thread: finishes the hooks if it was forked during an attach.
void attach_settle_child(void);
