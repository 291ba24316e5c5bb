// The part of the manual page that describes the commands and their options.
#pragma once

// Prints it as roff, on standard output.
void manual_print(void);
