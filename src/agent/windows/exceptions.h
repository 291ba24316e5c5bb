// Reports the exceptions that end the process, and abort.
#pragma once

// Call it with the loader's lock. Returns NULL, or why crashes cannot be caught.
const char *exceptions_watch(void);
