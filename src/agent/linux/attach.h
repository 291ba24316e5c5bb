// The agent's side of wire/linux/attach.h.
#pragma once

// Lets heaptape call from now on.
void attach_allow(void);
