// The console's settings outlive this process, so whatever is changed must be put back.
#pragma once

// Undoes os_terminal_prepare. Any thread may call it, and more than once.
void terminal_restore(void);
