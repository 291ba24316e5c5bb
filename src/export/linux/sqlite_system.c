#include "export/sqlite_system.h"

// Any open file can be removed.
void sqlite_system_prepare(void) {}
